"""Attention on a GPU. Each warp owns 16 rows of the scores, or of their transpose, a block at a time."""

from tensor_stream.backend import dtypes

from ...ir.attention import AttentionPass
from ...ir.matrices import Matrices
from ...ir.sizes import ceil_div, is_open, lanes_within
from ..attention import Scores, attention_fields, is_needed, output_row, row_of
from ..function import Function, fill
from ..schedule import Limits
from ..scope import Scope
from ..type_names import memory_type, register_type
from .matrix_gemm import use_instruction


def _padded(stack: Matrices) -> int:
    return ceil_div(stack.columns.size, 16) * 16


def write_attention(function: Function, attention: AttentionPass, limits: Limits) -> None:
    stacks, is_forward, owns_keys = attention.stacks, attention.role == "result", attention.role == "keys"
    dtype, depth, value_depth = stacks["query"].source.dtype, _padded(stacks["key"]), _padded(stacks["value"])
    is_uniform = all(stack.source.dtype is dtype for stack in stacks.values()) and dtype in dtypes.HALVES
    instruction = next((x for x in limits.instructions if is_uniform and x.family == "mma" and dtype in x.dtypes), None)
    item = 2 if instruction else 4
    own, other = min(64, limits.group_size // 2), 64 if depth + value_depth <= 128 and instruction else 32

    def local_bytes() -> int:
        key_line, value_line = depth * item + 16, value_depth * item + 16
        owned = key_line + value_line * (not is_forward) + (16 if instruction else 4 * other + 32)
        return own * owned + other * (key_line + value_line)

    while local_bytes() > limits.local_bytes and own * other > 16 * 8:
        own, other = (own // 2, other) if own > other or other == (16 if instruction else 8) else (own, other // 2)
    function.group_size, function.is_heavy, function.local_bytes = 2 * own, True, local_bytes()
    owned = ceil_div(attention.keys if owns_keys else attention.queries, own)
    function.tiles, uniform = attention.batches * owned, Scope(function)

    fields = attention_fields(function, attention) | {
        "depth": depth,
        "value_depth": value_depth,
        "own": own,
        "other": other,
    }
    fields |= {"Element": "ushort" if instruction else "float", "is_on_matrices": int(bool(instruction))}
    fields["may_overhang"] = int(any(is_open(n) or n % 64 != 0 for n in (attention.queries, attention.keys)))
    if instruction:
        fields |= use_instruction(function, instruction, dtype, 0)
        fields["to"] = function.conversion("to", dtype, 2)
    family = "mma" if instruction else "gpu"

    def scores(sums: str, which: str, length: int) -> str:
        return fill(f"{family}_scores", **fields, sums=sums, which=which, length=length)

    def weighted(sums: str, weights: str, which: str, length: int) -> str:
        return fill(f"{family}_weighted_sum", **fields, sums=sums, weights=weights, which=which, length=length)

    def loads(side: str, names: tuple[str, ...]) -> str:
        return "\n".join(_load(function, stacks[x], side, which, item) for x, which in zip(names, ("key", "value")))

    if is_forward:
        products, sums = scores("scores", "key", depth), weighted("result_sums", "scores", "value", value_depth)
        work = _softmax(function, attention, uniform, fields)
    else:
        products = scores("scores", "key", depth) + "\n" + scores("grads", "value", value_depth)
        sums = weighted("result_sums", "grads", "key", depth)
        sums += "\n" + weighted("second_sums", "scores", "value", value_depth) if owns_keys else ""
        scope = Scores(function, uniform)
        weight, grad = scope.gradient(attention, "scores[at]", "grads[at]")
        work = fill("gpu_softmax_grad", **fields, steps=scope, weight=weight, grad=grad)
    of_queries, of_keys = ("query",) if is_forward else ("query", "grad"), ("key", "value")
    outputs = {"result": stacks["value" if is_forward else "key"], "second": stacks["value"]}
    function.body = fill(
        "gpu_attention",
        **fields,
        owned=function.size(owned),
        own_loads=loads("own", of_keys if owns_keys else of_queries),
        other_loads=loads("other", of_queries if owns_keys else of_keys),
        products=products,
        work=work,
        sums=sums,
        stores="\n".join(_stores(function, attention, *each, bool(instruction)) for each in outputs.items()),
        uniform=uniform,
    )


def _softmax(function: Function, attention: AttentionPass, uniform: Scope, fields: dict[str, object]) -> str:
    def through(name: str, x: str) -> str:
        scope = Scores(function, uniform)
        result = scope.through(getattr(attention.steps, name), x)
        return f"{scope}\n{x} = {result};"

    return fill(
        "gpu_softmax",
        **fields,
        scoring=through("score", "scores[at]"),
        weighting=through("weight", "scores[at]"),
        exponential=through("exponential", "power"),
    )


def _load(function: Function, stack: Matrices, side: str, which: str, item: int) -> str:
    """Statements that bring a block of rows into local memory, with zeros after them."""
    piece, dtype = min(stack.piece, 16 // item), stack.source.dtype
    return fill(
        "gpu_load_block",
        side=side,
        SIDE=side.upper(),
        which=which,
        length=stack.columns.size,
        padded=_padded(stack),
        piece=piece,
        row=row_of(function, stack, f"first_{side} + row"),
        Stored=memory_type(dtype, piece),
        Piece=memory_type(dtype, piece) if item == 2 else register_type(dtype, piece),
        widened="" if item == 2 else function.conversion("from", dtype, piece),
    )


def _stores(function: Function, attention: AttentionPass, name: str, like: Matrices, is_on_matrices: bool) -> str:
    if not is_needed(function, attention, name):
        return ""
    length, dtype = like.columns.size, attention.outputs[name].dtype
    lanes = lanes_within(2, length)
    return fill(
        "gpu_store_block",
        sums=f"{name}_sums",
        length=length,
        padded=_padded(like),
        lanes=lanes,
        is_on_matrices=int(is_on_matrices),
        row=output_row(function, attention, name, "first_own + row", length),
        Stored=memory_type(dtype, lanes),
        to=function.conversion("to", dtype, lanes),
    )
