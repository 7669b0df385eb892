"""Makes the imports of a TensorFlow program resolve to TensorStream's modules."""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from ..namespaces import missing, public_spelling

_V1 = "tensor_stream.compat.v1"
_INNER = "tensor_stream._src.tf1.inner"

# What serves for each module that is not simply an attribute of its parent: "module" or "module:attribute". Programs
# import TensorFlow's inner modules for functions that are public too, so a public namespace serves for most of them.
_SOURCES = {
    f"tensorflow.{package}.{module}": source
    for package, modules, source in [
        ("contrib.crf.python.ops", "crf", f"{_V1}:contrib.crf"),
        ("contrib.eager.python", "tfe", f"{_V1}:contrib.eager"),
        ("contrib.framework.python", "framework ops", f"{_INNER}.framework"),
        ("contrib.framework.python.ops", "variables", f"{_V1}:contrib.framework"),
        ("contrib.layers.python", "layers", f"{_INNER}.layers"),
        ("contrib.layers.python.layers", "initializers layers normalization regularizers", f"{_V1}:contrib.layers"),
        ("contrib.layers.python.layers", "optimizers summaries", f"{_V1}:contrib.layers"),
        ("contrib.learn.python.learn", "preprocessing", f"{_V1}:contrib.learn.preprocessing"),
        (
            "contrib.learn.python.learn.preprocessing",
            "categorical_vocabulary text",
            f"{_V1}:contrib.learn.preprocessing",
        ),
        ("contrib.legacy_seq2seq.python.ops", "seq2seq", f"{_V1}:contrib.legacy_seq2seq"),
        ("contrib.losses.python.losses", "loss_ops", f"{_V1}:contrib.losses"),
        ("contrib.learn.python.learn.datasets", "base mnist", "tensor_stream.datasets"),
        ("contrib.rnn.python.ops", "core_rnn core_rnn_cell rnn rnn_cell", f"{_INNER}.rnn"),
        ("contrib.rnn.python.ops", "fused_rnn_cell gru_ops lstm_ops", f"{_INNER}.rnn"),
        ("contrib.seq2seq.python.ops", "attention_wrapper basic_decoder beam_search_decoder", f"{_V1}:contrib.seq2seq"),
        ("contrib.seq2seq.python.ops", "beam_search_ops decoder helper loss", f"{_V1}:contrib.seq2seq"),
        ("contrib.slim.python", "slim", f"{_V1}:contrib.slim"),
        ("contrib.training.python.training", "evaluation hparam training", f"{_V1}:contrib.training"),
        ("contrib.tensorboard.plugins", "projector", "tensorboard.plugins.projector"),
        ("core.framework", "graph_pb2 node_def_pb2 summary_pb2", "tensor_stream._src.formats.graphdef.messages"),
        ("core.protobuf", "config_pb2", _V1),
        ("core.protobuf", "meta_graph_pb2", "tensor_stream._src.formats.graphdef.messages"),
        ("contrib.tpu.python.tpu", "tpu_config tpu_estimator tpu_optimizer", f"{_V1}:estimator.tpu"),
        ("examples.tutorials.mnist", "input_data", "tensor_stream.datasets"),
        ("python", "pywrap_tensorflow", f"{_INNER}.pywrap_tensorflow"),
        ("python.tools", "freeze_graph", f"{_INNER}.freeze_graph"),
        ("python.data.util", "nest", f"{_V1}:nest"),
        ("python.feature_column", "feature_column feature_column_lib feature_column_v2", f"{_V1}:feature_column"),
        ("python.ops", "ctc_ops", f"{_V1}:nn"),
        ("python.ops", "gen_audio_ops", f"{_V1}:audio"),
        ("contrib.framework.python.ops", "audio_ops", f"{_V1}:audio"),
        ("core.util", "event_pb2", "tensor_stream._src.formats.graphdef.messages"),
        ("python.tpu", "tpu_function", f"{_INNER}.tpu_function"),
        ("contrib.tpu.python.tpu", "tpu_function", f"{_INNER}.tpu_function"),
        ("python.client", "device_lib", f"{_INNER}.device_lib"),
        ("python.client", "timeline", f"{_INNER}.timeline"),
        ("python", "saved_model", f"{_V1}:saved_model"),
        ("python.client", "session", _V1),
        ("python.estimator", "estimator model_fn run_config training", f"{_V1}:estimator"),
        ("python.framework", "constant_op dtypes importer ops random_seed", _V1),
        ("python.framework", "function", f"{_INNER}.function"),
        ("python.framework", "tensor_shape", f"{_INNER}.tensor_shape"),
        ("python.eager", "backprop", "tensor_stream._src.tf1.eager"),
        ("python.eager", "context", f"{_INNER}.context"),
        ("python.framework", "smart_cond", f"{_INNER}.smart_cond"),
        ("python.framework", "sparse_tensor", _V1),
        ("python.framework", "tensor_util", f"{_INNER}.tensor_util"),
        ("python.framework", "errors errors_impl", f"{_V1}:errors"),
        ("python.framework", "graph_util graph_util_impl", f"{_V1}:graph_util"),
        ("python.framework", "graph_io", f"{_V1}:train"),
        ("python.layers", "base convolutional core layers normalization pooling", f"{_V1}:layers"),
        ("python.layers", "utils", f"{_V1}:contrib.layers.utils"),
        ("python.ops", "array_ops check_ops clip_ops functional_ops gradients gradients_impl", _V1),
        ("python.ops", "init_ops linalg_ops math_ops random_ops state_ops variable_scope", _V1),
        ("python.ops", "control_flow_ops", f"{_INNER}.control_flow_ops"),
        ("core.example", "example_pb2 feature_pb2", "tensor_stream._src.formats.examples"),
        ("python.lib.io", "python_io tf_record", f"{_V1}:python_io"),
        ("python.data.ops", "dataset_ops iterator_ops readers", f"{_V1}:data"),
        ("python.ops", "lookup_ops", f"{_V1}:contrib.lookup"),
        ("python.ops", "data_flow_ops io_ops", _V1),
        ("python.ops", "gen_string_ops parsing_ops string_ops", f"{_INNER}.input_ops"),
        ("python.training", "coordinator input queue_runner queue_runner_impl", f"{_V1}:train"),
        ("python.ops", "custom_gradient gen_array_ops gen_math_ops logging_ops manip_ops script_ops sort_ops", _V1),
        ("python.ops", "partitioned_variables sparse_ops special_math_ops standard_ops template tensor_array_ops", _V1),
        ("python.ops", "embedding_ops nn nn_impl nn_ops", f"{_V1}:nn"),
        ("python.ops", "gen_image_ops image_ops image_ops_impl", f"{_V1}:image"),
        ("python.ops", "gen_nn_ops", f"{_INNER}.gen_nn_ops"),
        ("python.ops", "metrics metrics_impl", f"{_INNER}.metrics_impl"),
        ("python.ops", "nccl_ops", f"{_V1}:contrib.nccl"),
        ("python.ops", "resource_variable_ops variables", f"{_INNER}.variables"),
        ("python.ops", "rnn rnn_cell rnn_cell_impl", f"{_INNER}.rnn"),
        ("python.ops.losses", "losses losses_impl", f"{_V1}:losses"),
        ("python.platform", "googletest test", f"{_V1}:test"),
        ("python.platform", "app", f"{_V1}:app"),
        ("python.platform", "flags", f"{_V1}:flags"),
        ("python.platform", "gfile", f"{_V1}:gfile"),
        ("python.platform", "tf_logging", f"{_V1}:logging"),
        ("python.training", "moving_averages", "tensor_stream._src.library.train.moving_averages"),
        ("python.training", "optimizer saver training training_util", f"{_V1}:train"),
        ("python.training", "adam adagrad gradient_descent learning_rate_decay momentum rmsprop", f"{_V1}:train"),
        ("python.summary", "summary", f"{_V1}:summary"),
        ("python.training", "basic_session_run_hooks monitored_session", f"{_V1}:train"),
        ("python.training", "session_manager session_run_hook supervisor warm_starting_util", f"{_V1}:train"),
        ("python.util", "compat", f"{_V1}:compat"),
        ("python.util", "deprecation", f"{_INNER}.deprecation"),
        ("python.util", "nest", f"{_V1}:nest"),
    ]
    for module in modules.split()
} | {"tensorflow": _V1, "tf_slim": f"{_V1}:contrib.slim", "input_data": "tensor_stream.datasets"}

# Programs import these at their top, for a debugger or for hardware that a flag turns on. They are here, but empty.
_EMPTY = {
    f"tensorflow.{package}.{module}"
    for package, modules in [
        ("compat", "v2"),
        ("compiler.tf2xla.python", "xla"),
        ("contrib", "cluster_resolver cudnn_rnn distribute ffmpeg graph_editor memory_stats quantize signal tfprof"),
        ("contrib.compiler", "jit xla"),
        ("contrib.cudnn_rnn.python.layers", "cudnn_rnn"),
        ("contrib.cudnn_rnn.python.ops", "cudnn_rnn_ops"),
        ("contrib.metrics.python.ops", "set_ops"),
        ("contrib.tpu.python.ops", "tpu_ops"),
        ("contrib.tpu.python.tpu", "bfloat16 tpu tpu_feed training_loop"),
        ("core.protobuf", "rewriter_config_pb2"),
        ("python", "debug"),
        ("python.profiler", "model_analyzer option_builder"),
        ("python.tools", "inspect_checkpoint optimize_for_inference_lib"),
        ("python.training", "server_lib"),
    ]
    for module in modules.split()
}

# TensorBoard uses whatever `import tensorflow` gives, unless this module exists. It needs more than we have.
_NO_TENSORFLOW = "tensorboard.compat.notf"


def stand_in_for_tensorflow() -> None:
    """From now on, in this process, `tensorflow` and its modules are ours, even if TensorFlow is installed."""
    sys.meta_path.insert(0, _Importer())


class _Importer(MetaPathFinder, Loader):
    """Gives our modules a second name. Each is still loaded once, under its own."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top == "tensor_stream" and PathFinder.find_spec(name, path) is None:
            return ModuleSpec(name, self, loader_state=_under_its_other_name(name), is_package=True)
        is_ours = top in ("tensorflow", "tf_slim") or name == _NO_TENSORFLOW
        if is_ours or (name == "input_data" and PathFinder.find_spec(name) is None):  # a program's own copy comes first
            return ModuleSpec(name, self, loader_state=_module_for(name), is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        if (ours := module.__spec__.loader_state) is None:
            vars(module)["__getattr__"] = functools.partial(_submodule, module.__name__)
        else:
            vars(ours).setdefault("__path__", [])  # Python looks for submodules only in a package
            sys.modules[module.__name__] = ours


def _module_for(name: str) -> ModuleType | None:
    """Our module for a name, or None for a package that only leads to others, such as `tensorflow.python`."""
    parent, _, child = name.rpartition(".")
    found = None
    with suppress(AttributeError):
        if name in _SOURCES:
            module, _, attribute = _SOURCES[name].partition(":")
            found = pkgutil.resolve_name(f"{module}:{attribute}")  # without the colon, it hides an ImportError
        elif not _only_leads_on(sys.modules[parent]):
            found = getattr(sys.modules[parent], child)
    if isinstance(found, ModuleType):
        return found
    if name == _NO_TENSORFLOW or _is_known(name):
        return None
    raise _lacking(name)


def _under_its_other_name(name: str) -> ModuleType:
    """Python looks for `from tensorflow.contrib import tensorboard` under the name of our own `contrib`."""
    parent, _, child = name.rpartition(".")
    modules = sys.modules.copy()
    aliases = [f"{key}.{child}" for key in modules if key in _SOURCES and modules[key] is modules[parent]]
    spellings = [*aliases, public_spelling(name, "tensorflow")]
    if known := next(filter(_is_known, spellings), None):
        return importlib.import_module(known)
    raise _lacking(aliases[-1] if aliases and parent.startswith(_INNER) else spellings[-1])


def _is_known(name: str) -> bool:
    return any(f"{known}.".startswith(f"{name}.") for known in (*_SOURCES, *_EMPTY))


def _lacking(name: str) -> ModuleNotFoundError:
    # Given the error's `name`, a `from` import would replace the message with Python's own.
    return ModuleNotFoundError(missing(name))


def _only_leads_on(module: ModuleType) -> bool:
    return module.__name__.startswith("tensorflow.")


def _submodule(package: str, name: str) -> ModuleType:
    try:
        return importlib.import_module(f"{package}.{name}")
    except ModuleNotFoundError as error:
        raise AttributeError(error.msg) from None
