"""`fit`, `evaluate`, `predict` and their kin."""

import functools
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
from keras.src import callbacks as callbacks_module
from keras.src import tree
from keras.src.backend import config
from keras.src.backend.common import KerasTensor
from keras.src.trainers.data_adapters import array_slicing, data_adapter_utils
from keras.src.trainers.trainer import BaseTrainer
from keras.src.utils import traceback_utils
from keras.src.utils.python_utils import pythonify_logs

from .batch_logs import batch_end
from .conversion import convert_to_numpy, convert_to_tensor, default_dtype, shape
from .datasets import epoch_iterator
from .differentiation import variable_gradients
from .onnx import export_onnx
from .shape_inference import compute_output_spec
from .steps import Step, run_eagerly

unpack = data_adapter_utils.unpack_x_y_sample_weight


class Trainer(BaseTrainer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.train_function: Any = None
        self.test_function: Any = None
        self.predict_function: Any = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """`Model.export` asks no outside backend for ONNX, so it is wrapped."""
        super().__init_subclass__(**kwargs)
        if Trainer in cls.__bases__ and (keras_export := vars(cls).get("export")):

            @functools.wraps(keras_export)
            def export(self: Any, filepath: Any, format: str = "tf_saved_model", *args: Any, **kwargs: Any) -> Any:
                if format == "onnx":
                    return export_onnx(self, filepath, *args, **kwargs)
                return keras_export(self, filepath, format, *args, **kwargs)

            cls.export = export

    def train_step(self, data: Any) -> Any:
        x, y, sample_weight = unpack(data)
        y_pred, loss = self._forward(x, y, sample_weight, training=True)
        if weights := self.trainable_weights:
            self.optimizer.apply(variable_gradients(self.optimizer.scale_loss(loss), weights), weights)
        else:
            warnings.warn("The model does not have any trainable weights.", stacklevel=2)
        return self.compute_metrics(x, y, y_pred, sample_weight=sample_weight)

    def test_step(self, data: Any) -> Any:
        x, y, sample_weight = unpack(data)
        y_pred, _ = self._forward(x, y, sample_weight, training=False)
        return self.compute_metrics(x, y, y_pred, sample_weight=sample_weight)

    def predict_step(self, data: Any) -> Any:
        return self._call_model(unpack(data)[0], training=False)

    def _call_model(self, x: Any, training: bool) -> Any:
        return self(x, training=training) if self._call_has_training_arg else self(x)

    def _forward(self, x: Any, y: Any, sample_weight: Any, training: bool) -> tuple[Any, Any]:
        y_pred = self._call_model(x, training)
        loss = self._compute_loss(x=x, y=y, y_pred=y_pred, sample_weight=sample_weight, training=training)
        first = next(leaf for leaf in tree.flatten(x) if leaf is not None)
        self._loss_tracker.update_state(loss, sample_weight=shape(first)[0])
        return y_pred, loss

    def _runner(self, step: Callable[[Any], Any]) -> Callable[[Sequence[Any]], list[Any]]:
        """A function that takes some batches, and gives the result of `step` on each."""

        def traced(batch: Any) -> Any:
            try:
                return step(batch)
            finally:
                self._clear_losses()  # they have no values outside the trace

        def eager(batch: Any) -> Any:
            return run_eagerly(lambda _: step(tree.map_structure(_tensor_or_none, batch)))

        inputs = tree.flatten(getattr(self, "inputs", None) or []) if self.built else []
        compiled = Step(traced, [x.shape for x in inputs if isinstance(x, KerasTensor)])
        return lambda batches: list(map(eager if self.run_eagerly else compiled, batches))

    def make_train_function(self, force: bool = False) -> Any:
        if force or self.train_function is None:
            run = self._runner(self.train_step)
            self.train_function = lambda batches: run(batches)[-1]
        return self.train_function

    def make_test_function(self, force: bool = False) -> Any:
        if force or self.test_function is None:
            run = self._runner(self.test_step)
            self.test_function = lambda batches: run(batches)[-1]
        return self.test_function

    def make_predict_function(self, force: bool = False) -> Any:
        if force or self.predict_function is None:
            run = self._runner(self.predict_step)
            self.predict_function = lambda batches: _joined(run(batches))
        return self.predict_function

    def _build_for(self, batch: Any, is_predicting: bool = False) -> None:
        """Make the variables before a step is traced. A model with no `call` makes its own, in its steps."""
        if self.call.__qualname__ in ("Model.call", "Layer.call"):
            return
        # Eager code may need values, which are missing here. Its first step then does the building.
        with suppress(Exception) if self.run_eagerly else nullcontext():
            if is_predicting and not all(layer.built for layer in self._flatten_layers()):
                compute_output_spec(self.predict_step, tree.map_structure(_spec_or_none, batch))
            elif not is_predicting and any(self._get_unbuilt_components()):
                self._symbolic_build(data_batch=tree.map_structure(_spec_or_none, batch))

    def _callback_list(self, callbacks: Any, verbose: Any, **params: Any) -> Any:
        if isinstance(callbacks, callbacks_module.CallbackList):
            return callbacks
        return callbacks_module.CallbackList(callbacks, add_progbar=verbose != 0, verbose=verbose, model=self, **params)

    @traceback_utils.filter_traceback  # type: ignore[untyped-decorator]
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: Any = 1,
    ) -> Any:
        self._assert_compile_called("fit")
        if (limit := config.max_epochs()) and limit < epochs:
            warnings.warn(f"Limiting epochs to {limit}", stacklevel=2)
            epochs = limit
        if validation_split and validation_data is None:
            (x, y, sample_weight), validation_data = array_slicing.train_validation_split(
                (x, y, sample_weight), validation_split=validation_split
            )
        batches = self._epoch_iterator(
            x, y, sample_weight, batch_size, steps_per_epoch, shuffle=shuffle, class_weight=class_weight
        )
        if validation_data is not None:
            val_x, val_y, val_weight = unpack(validation_data)
            validation = {"x": val_x, "y": val_y, "sample_weight": val_weight, "steps": validation_steps}
            validation["batch_size"] = validation_batch_size or batch_size
            validation["_batches"] = self._epoch_iterator(**validation)
        self._build_from(batches)
        callbacks = self._callback_list(callbacks, verbose, add_history=True, epochs=epochs, steps=batches.num_batches)
        self.stop_training, logs = False, dict[str, Any]()
        self.make_train_function()
        callbacks.on_train_begin()
        for epoch in range(self._initial_epoch or initial_epoch, epochs):  # BackupAndRestore sets the former
            self.reset_metrics()
            callbacks.on_epoch_begin(epoch)
            logs, end_batch = {}, batch_end(callbacks, "train")
            for first, last, group in batches:
                callbacks.on_train_batch_begin(first)
                logs = self.train_function(group)
                end_batch(last, logs)
                if self.stop_training:
                    break
            logs = dict(self._get_metrics_result_or_logs(logs))
            if validation_data is not None and self._should_eval(epoch, validation_freq):
                results = self.evaluate(**validation, callbacks=callbacks, return_dict=True)
                logs |= {f"val_{name}": value for name, value in results.items()}
                if validation_steps:  # every epoch is judged on the same batches
                    validation["_batches"].reset()
            callbacks.on_epoch_end(epoch, logs)
            if self.stop_training:
                break
        if self.optimizer is not None and self.optimizer.built and epochs > 0:
            self.optimizer.finalize_variable_values(self.trainable_weights)
        callbacks.on_train_end(logs=logs)
        return self.history

    def _build_from(self, batches: Any) -> None:
        """Callbacks may need the weights before the first step, so look at a batch, if anything is unbuilt."""
        if any(self._get_unbuilt_components()):
            for _, _, group in batches:
                self._build_for(group[0])
                break
            batches.reset()

    def _epoch_iterator(self, x: Any, y: Any, sample_weight: Any, batch_size: Any, steps: Any, **options: Any) -> Any:
        options |= {"batch_size": batch_size, "steps_per_epoch": steps, "steps_per_execution": self.steps_per_execution}
        return epoch_iterator(x, y, sample_weight, **options)

    @traceback_utils.filter_traceback  # type: ignore[untyped-decorator]
    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        **kwargs: Any,
    ) -> Any:
        self._assert_compile_called("evaluate")
        batches = kwargs.pop("_batches", None) or self._epoch_iterator(x, y, sample_weight, batch_size, steps)
        if kwargs:
            raise ValueError(f"Arguments not recognized: {kwargs}")
        self._build_from(batches)
        callbacks = self._callback_list(callbacks, verbose, epochs=1, steps=batches.num_batches)
        self.stop_evaluating, logs = False, {}
        self.make_test_function()
        callbacks.on_test_begin()
        self.reset_metrics()
        end_batch = batch_end(callbacks, "test")
        for first, last, group in batches:
            callbacks.on_test_batch_begin(first)
            logs = self.test_function(group)
            end_batch(last, logs)
            if self.stop_evaluating:
                break
        logs = pythonify_logs(self._get_metrics_result_or_logs(logs))
        callbacks.on_test_end(logs)
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    @traceback_utils.filter_traceback  # type: ignore[untyped-decorator]
    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> Any:
        batches = self._epoch_iterator(x, None, None, batch_size, steps)
        callbacks = self._callback_list(callbacks, verbose, epochs=1, steps=batches.num_batches)
        self.stop_predicting, outputs = False, list[Any]()
        callbacks.on_predict_begin()
        for first, last, group in batches:
            callbacks.on_predict_batch_begin(first)
            if not outputs:
                self._build_for(group[0], is_predicting=True)
            outputs.append(self.make_predict_function()(group))
            callbacks.on_predict_batch_end(last, {"outputs": outputs[-1]})
            if self.stop_predicting:
                break
        callbacks.on_predict_end()
        if not outputs:
            raise ValueError("there is nothing to predict: `x` gave no batches")
        return _joined(outputs)

    def train_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, class_weight: Any = None, return_dict: bool = False
    ) -> Any:
        self._assert_compile_called("train_on_batch")
        if class_weight is not None:
            if sample_weight is not None:
                raise ValueError("Arguments `sample_weight` and `class_weight` cannot be specified at the same time.")
            sample_weight = data_adapter_utils.class_weight_to_sample_weights(y, class_weight)
        return self._on_batch(self.make_train_function, (x, y, sample_weight), return_dict)

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        self._assert_compile_called("test_on_batch")
        return self._on_batch(self.make_test_function, (x, y, sample_weight), return_dict)

    def _on_batch(self, make_function: Callable[[], Any], batch: Any, return_dict: bool) -> Any:
        self._build_for(batch)
        self.reset_metrics()
        logs = pythonify_logs(make_function()([batch]))
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    def predict_on_batch(self, x: Any) -> Any:
        if self.predict_function is None:
            self._build_for((x,), is_predicting=True)
        return self.make_predict_function()([(x,)])


def _tensor_or_none(x: Any) -> Any:
    return None if x is None else convert_to_tensor(x)


def _spec_or_none(x: Any) -> Any:
    if x is None:
        return None
    x = x if isinstance(x, np.ndarray) else convert_to_tensor(x)
    return KerasTensor(x.shape, default_dtype(x.dtype))


def _joined(outputs: Sequence[Any]) -> Any:
    """The batches' outputs, as NumPy arrays that are joined along the first axis."""

    def join(*parts: Any) -> Any:
        if parts[0] is None:
            return None
        arrays = [part if isinstance(part, np.ndarray) else convert_to_numpy(part) for part in parts]
        return arrays[0] if len(arrays) == 1 else np.concatenate(list(map(np.atleast_1d, arrays)))

    return tree.map_structure(join, *outputs)
