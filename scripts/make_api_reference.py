"""Prints the API reference: python scripts/make_api_reference.py > docs/api.md"""

import ast
import enum
import functools
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any

import tensor_stream as tf
import ts_opencl
import ts_reference
from tensor_stream._src.ir.op_def import DEFINITIONS
from tensor_stream._src.library import ruby_spellings
from tensor_stream.backend import Kernel, OpDef

# The topics of `tf` itself, each with the modules or packages that define its names. The first that fits is taken, and
# names from anywhere else go under OTHER.
TOPICS = {
    "Dtypes and static shapes": "graph.dtypes graph.shapes",
    "Sessions": "runtime graph.defaults",
    "Graphs and tensors": "graph ops.linalg.sparse ops.basic.sources ops.basic.static_values",
    "Variables": "ops.state variable_scopes",
    "Initializers": "initializers",
    "Gradients and control flow": "autodiff ops.flow ops.basic.control ops.basic.callbacks",
    "Debugging": "ops.io.printing ops.basic.assertions ops.basic.checks library.drawing",
    "Arrays": "ops.array ops.basic.filling ops.basic.shapes ops.convolution ops.io",
    "Linear algebra": "ops.linalg",
    "Maths and reductions": "ops.basic ops.math ops.nn",
    "Random numbers": "ops.random",
}
RUBY, OTHER = "Spellings of the Ruby gem", "Graph files and the rest"
OPS = "Op types by evaluator"
LEFT_OUT = ("tf.compat.v1", "tf.backend", "tf.extend")  # a second name for `tf`, and those with pages of their own

INTRODUCTION = """\
# API reference

Every public name, after `import tensor_stream as tf`. This page is generated from the docstrings:
`python scripts/make_api_reference.py > docs/api.md`. For other packages there are also
[`tensor_stream.extend`](extending.md) and [`tensor_stream.backend`](plugins.md#the-backend-api)."""

LEGEND = """\
| Entry | Meaning |
|---|---|
| kernel | The evaluator has its own kernel. |
| composite | Planning replaces the op with simpler ones or with a constant. It runs wherever its parts do. |
| host | It falls back to the reference evaluator. |
| planner | The planner handles it, and no evaluator sees it. |

The image decoders are made of `ImageShape` and `ImagePixels`, and printing of `Callback`, so they run on the host.
So does any op on strings, or on float64 where the device lacks it. `session.explain` shows the placement of a run."""

Entries = dict[str, Any]


def topic_of(name: str, item: Any) -> str:
    if item is tf.to_math:
        return "Debugging"
    if name in vars(ruby_spellings) and (item.__module__ == ruby_spellings.__name__ or item.__name__ != name):
        return RUBY
    for topic, modules in TOPICS.items():
        home = f"{getattr(item, '__module__', '')}."
        if home.startswith(tuple(f"tensor_stream._src.{module}." for module in modules.split())):
            return topic
    return OTHER


def public(module: ModuleType, prefix: str) -> Entries:
    """A module's names as users write them, with those that load on first use."""
    lazy = getattr(vars(module).get("__getattr__"), "names", ())
    items = {name: getattr(module, name) for name in (*module.__all__, *lazy)}
    names = sorted(items, key=lambda name: (inspect.isclass(items[name]), name.lower(), name))
    return {f"{prefix}.{name}": items[name] for name in names}


def namespaces() -> dict[str, ModuleType]:
    """Each of our public modules under its shortest name."""
    found, pending = {}, [("tf", tf)]
    while pending:
        prefix, module = pending.pop(0)
        if module not in found.values() and is_ours(module) and "__all__" in vars(module) and prefix not in LEFT_OUT:
            found[prefix] = module
            pending += [(name, item) for name, item in public(module, prefix).items() if inspect.ismodule(item)]
    return dict(sorted(found.items()))


def is_ours(item: Any) -> bool:
    home = item.__name__ if inspect.ismodule(item) else getattr(item, "__module__", None) or ""
    return home.startswith(tf.__name__) and not (inspect.isclass(item) and hasattr(item, "DESCRIPTOR"))  # protobuf's


def signature(function: Any, is_method: bool = False) -> str:
    parameters = list(inspect.signature(function).parameters.values())[is_method:]
    text = str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))
    text = re.sub(r"<class 'tensor_stream[\w.]*\.(\w+)'>", r"tf.\1", text)
    return re.sub(r"<[^<>]* at 0x\w+>", "...", text)  # an address differs in each run


def docstring(item: Any) -> str:
    """What the author wrote, which leaves out the signature that a dataclass or a named tuple is given instead."""
    text = inspect.cleandoc(item.__doc__ or "")
    return "" if inspect.isclass(item) and text.startswith(f"{item.__name__}(") else text


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def instance_attributes(cls: type) -> set[str]:
    """The public names that a class's own methods assign to `self`."""
    nodes = (node for node in ast.walk(ast.parse(inspect.getsource(cls))) if isinstance(node, ast.Attribute))
    assigned = (node.attr for node in nodes if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self")
    return {name for name in assigned if not name.startswith("_")}


def members(cls: type, names: dict[int, str]) -> Iterator[str]:
    """A class's public members. Those of a public base class are left to that class's entry."""
    bases = [base for base in cls.__mro__[1:] if id(base) in names]
    if bases:
        yield f"A subclass of `{names[id(bases[0])]}`."
    owners = [each for each in cls.__mro__ if each.__module__.startswith(tf.__name__)]
    owners = [each for each in owners if not any(issubclass(base, each) for base in bases)]
    found = {name: item for each in reversed(owners) for name, item in vars(each).items() if not name.startswith("_")}
    attributes, lines = {name for each in owners for name in instance_attributes(each)}, []
    for name, item in sorted(found.items()):
        if inspect.isfunction(item) or (isinstance(item, property | functools.cached_property) and item.__doc__):
            call = signature(item, is_method=True) if inspect.isfunction(item) else ""
            lines.append(bullet(name + call, item))
        else:
            attributes.add(name)
    if attributes:
        yield f"Attributes: {code(sorted(attributes))}."
    if lines:
        yield "\n".join(lines)


def bullet(head: str, item: Any) -> str:
    text = docstring(item).replace("\n", "\n  ").replace("\n  \n", "\n\n")
    return f"- `{head}`" + (f": {text}" if text else "")


def section(entries: Entries, names: dict[int, str]) -> Iterator[str]:
    """What is only named comes first, then the functions as a list, and then the classes."""
    entries = {name: item for name, item in entries.items() if not inspect.ismodule(item)}
    described = {name: item for name, item in entries.items() if callable(item) and is_ours(item)}
    if plain := [name for name in entries if name not in described]:
        yield f"Constants, and what comes from other packages: {code(plain)}."
    if aliases := {name: names[id(item)] for name, item in described.items() if names[id(item)] != name}:
        pairs = (f"`{name}`" + f" (`{own}`)" * (last_part(own) != last_part(name)) for name, own in aliases.items())
        yield f"Described under another name: {', '.join(pairs)}."
    own = {name: item for name, item in described.items() if name not in aliases}
    yield "\n".join(bullet(name + signature(item), item) for name, item in own.items() if not inspect.isclass(item))
    for name, item in own.items():
        if inspect.isclass(item):
            call = "" if issubclass(item, enum.Enum) else f"`{name}{signature(item)}`"
            yield from (f"### {name}", call, docstring(item), *members(item, names))


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def support(definition: OpDef, kernels: Sequence[Kernel], host_kernels: Sequence[Kernel]) -> str:
    """How an evaluator with these kernels runs an op type."""
    own = [kernel for kernel in kernels if kernel.op_type == definition.type]
    if definition._decomposition:
        otherwise = "composite"
    elif any(kernel.op_type == definition.type for kernel in host_kernels):
        otherwise = "host"
    else:
        otherwise = "composite" if definition._rewrite else "planner"
    if not own:
        return otherwise
    if all(kernel.accepts for kernel in own):
        return f"kernel in some cases, else {otherwise}"
    lacking = set(definition.dtypes).difference(*(kernel.dtypes for kernel in own), [tf.string])
    if definition._rewrite:  # it is there to express the dtypes that kernels need not supply
        otherwise = "composite"
    return f"kernel; {otherwise} for {', '.join(sorted(dtype.name for dtype in lacking))}" if lacking else "kernel"


def op_table() -> str:
    host, opencl = list(ts_reference.ts_kernels()), list(ts_opencl.ts_kernels())
    rows = (
        f"| `{op_type}` | {support(definition, host, host)} | {support(definition, opencl, host)} |"
        for op_type, definition in sorted(DEFINITIONS.items())
        if not getattr(definition._infer, "__module__", "").startswith("ts_onnx")  # these have no public function
    )
    return "\n".join(["| Op type | reference | opencl |", "|---|---|---|", *rows])


def reference() -> str:
    topics: dict[str, Entries] = {topic: {} for topic in (*TOPICS, OTHER, RUBY)}
    for name, item in public(tf, "tf").items():
        topics[topic_of(name.removeprefix("tf."), item)][name] = item
    modules = {title: module for title, module in namespaces().items() if module is not tf}
    introductions = {title: docstring(module) for title, module in modules.items()}
    topics |= {title: public(module, title) for title, module in modules.items()}

    # What has several names is described once: under the name it was defined with, or else under its first.
    everything = [pair for entries in topics.values() for pair in entries.items()]
    everything.sort(key=lambda pair: (last_part(pair[0]) != getattr(pair[1], "__name__", ""), ".contrib." in pair[0]))
    names = {id(item): name for name, item in reversed(everything)}

    titles = [title for title, entries in topics.items() if entries]
    links = (f"[{title}](#{title.lower().replace(' ', '-').replace('.', '')})" for title in (*titles, OPS))
    blocks = [INTRODUCTION, " ·\n".join(links)]
    for title in titles:
        blocks += [f"## {title}", introductions.get(title, ""), *section(topics[title], names)]
    blocks += [f"## {OPS}", LEGEND, op_table()]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
