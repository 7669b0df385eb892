"""Prints the API reference: python scripts/make_api_reference.py > docs/api.md"""

import ast
import enum
import functools
import inspect
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any

import tensor_stream as tf
import ts_opencl
import ts_reference
from tensor_stream import ruby
from tensor_stream.backend import Kernel, OpDef
from tensor_stream.ops.definition import DEFINITIONS

# The topics of `tf` itself, each with the modules that define its names. Names from any other module go under OTHER.
TOPICS = {
    "Graphs and tensors": "graph operation tensor indexed_slices scopes sources",
    "Dtypes and static shapes": "dtypes graph.shapes",
    "Sessions": "session defaults eager",
    "Variables": "variables variable_scopes scattering",
    "Initializers": "initializers",
    "Elementwise maths": "elementwise arithmetic trigonometry activations logic casts",
    "Reductions and products": "reductions cumulative extremes matmul norms sorting",
    "Arrays": "filling ranges ops.shapes joining splitting slicing padding gathering selecting",
    "Random numbers": "random",
    "Gradients and control flow": "autodiff conditionals control",
    "Debugging": "debugging assertions formulas",
}
RUBY, OTHER = "Spellings of the Ruby gem", "Other"
NAMESPACES = (tf.nn, tf.train, tf.image, tf.datasets, tf.testing, tf.errors)
OPS = "Op types by evaluator"

INTRODUCTION = """\
# API reference

Every public name, after `import tensor_stream as tf`. This page is generated from the docstrings:
`python scripts/make_api_reference.py > docs/api.md`."""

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
    if name in vars(ruby) and (item.__module__ == ruby.__name__ or item.__name__ != name):
        return RUBY
    for topic, modules in TOPICS.items():
        if item.__module__.endswith(tuple(f".{module}" for module in modules.split())):
            return topic
    return OTHER


def public(module: ModuleType) -> Entries:
    """A module's names as users write them, without its submodules."""
    prefix, items = module.__name__.replace(tf.__name__, "tf"), vars(module)
    names = sorted(module.__all__, key=lambda name: (not inspect.isclass(items[name]), name.lower(), name))
    return {f"{prefix}.{name}": items[name] for name in names if not inspect.ismodule(items[name])}


def signature(function: Any, is_method: bool = False) -> str:
    parameters = list(inspect.signature(function).parameters.values())[is_method:]
    return str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))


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
            text = docstring(item).replace("\n", "\n  ").replace("\n  \n", "\n\n")
            lines.append(f"- `{name}{call}`" + (f": {text}" if text else ""))
        else:
            attributes.add(name)
    if attributes:
        yield f"Attributes: {code(sorted(attributes))}."
    if lines:
        yield "\n".join(lines)


def entry(name: str, item: Any, names: dict[int, str]) -> Iterator[str]:
    yield f"### {name}"
    if names[id(item)] != name:
        yield f"The same as `{names[id(item)]}`."
    elif callable(item):
        yield f"`{name}{signature(item)}`"
        yield docstring(item)
        if inspect.isclass(item):
            yield from members(item, names)
    elif isinstance(item, enum.Enum):
        yield docstring(type(item)) or "A constant."
    else:
        yield docstring(item)
        yield from members(type(item), names)


def section(entries: Entries, names: dict[int, str]) -> Iterator[str]:
    dtypes = [name for name, item in entries.items() if isinstance(item, tf.DType)]
    if dtypes:
        yield f"The dtypes are {code(dtypes)}."
    for name, item in entries.items():
        if name not in dtypes:
            yield from entry(name, item, names)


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
    )
    return "\n".join(["| Op type | reference | opencl |", "|---|---|---|", *rows])


def reference() -> str:
    topics: dict[str, Entries] = {topic: {} for topic in (*TOPICS, OTHER, RUBY)}
    for name, item in public(tf).items():
        topics[topic_of(name.removeprefix("tf."), item)][name] = item
    introductions = {module.__name__.replace(tf.__name__, "tf"): docstring(module) for module in NAMESPACES}
    topics |= {title: public(module) for title, module in zip(introductions, NAMESPACES)}

    # What has several names is described once: under the name it was defined with, or else under its first.
    everything = [pair for entries in topics.values() for pair in entries.items()]
    everything.sort(key=lambda pair: not pair[0].endswith(f".{getattr(pair[1], '__name__', '')}"))
    names = {id(item): name for name, item in reversed(everything)}

    titles = [title for title, entries in topics.items() if entries]
    links = (f"- [{title}](#{title.lower().replace(' ', '-').replace('.', '')})" for title in (*titles, OPS))
    blocks = [INTRODUCTION, "\n".join(links)]
    for title in titles:
        blocks += [f"## {title}", introductions.get(title, ""), *section(topics[title], names)]
    blocks += [f"## {OPS}", LEGEND, op_table()]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
