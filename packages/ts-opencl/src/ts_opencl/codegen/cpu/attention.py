"""Attention on a CPU: small products between blocks that stay in the cache."""

from collections.abc import Callable

from ...ir.attention import AttentionPass
from ...ir.sizes import ceil_div
from ..attention import Scores, attention_fields, is_needed, output_row, row_of
from ..function import Function, block, fill
from ..schedule import Limits
from ..scope import Scope
from ..type_names import suffix
from .loops import along_row

_WIDTH = 16  # of a vector, which may be two registers
_QUERIES, _KEYS = 192, 128  # the most in a block


def _padded(length: int) -> int:
    return ceil_div(length, _WIDTH) * _WIDTH


def write_attention(function: Function, attention: AttentionPass, limits: Limits) -> None:
    stacks, is_forward, lines = attention.stacks, attention.role == "result", 8 if limits.floats >= 16 else 6
    depth, value_depth = (_padded(stacks[name].columns.size) for name in ("key", "value"))
    queries, keys = _QUERIES, _KEYS

    def local_bytes() -> int:
        own, both = keys if attention.role == "keys" else queries, depth + value_depth
        return 4 * (both * (queries + keys + own) + depth * keys + (2 * keys + _WIDTH + 1) * queries)

    while local_bytes() > limits.local_bytes - 64 and queries > 1:
        queries, keys = queries // 2, max(keys // 2, _WIDTH)
    uniform = Scope(function)

    def sweep(statements: Callable[[Scores, str, str], str]) -> str:
        def body(width: int, lanes: int) -> str:
            scope, vector = Scores(function, uniform, width, lanes), f"*(local float{suffix(width)} *)"
            last = statements(scope, *(f"({vector}({name} + column - first_key))" for name in ("scores", "grads")))
            return f"{scope}\n{last}"

        return along_row(attention.keys, _WIDTH, "first_key", "last_key", body)

    def gradient(scope: Scores, scores: str, grads: str) -> str:
        return "{0} = {2}, {1} = {3};".format(scores, grads, *scope.gradient(attention, scores, grads))

    def exponential(x: str, width: int) -> str:
        scope = Scores(function, uniform, width)
        result = scope.through(attention.steps.exponential, x)
        return f"{scope}\n{x} = {result};"

    fields = attention_fields(function, attention)
    if is_forward:
        work = fill(
            "cpu_softmax",
            scoring=sweep(lambda scope, x, _: f"{x} = {scope.through(attention.steps.score, x)};"),
            weighting=sweep(lambda scope, x, _: f"{x} = {scope.through(attention.steps.weight, x)};"),
            exponential=exponential("power", _WIDTH),
            rescaling=exponential("rescaling", 1),
        )
    else:
        work = "const float greatest = {greatest}, share = {share}, total = {total};\n".format(**fields) + sweep(
            gradient
        )
    owned = ceil_div(attention.keys, keys) if attention.role == "keys" else ceil_div(attention.queries, queries)
    function.tiles, function.local_bytes = attention.batches * owned, local_bytes()
    function.support[fill("cpu_block_product", lines=lines)] = None
    function.body = fill(
        "cpu_attention",
        **fields,
        **{name: _packing(function, attention, name, False) for name in ("query", "key", "value", "grad")},
        **{f"transposed_{name}": _packing(function, attention, name, True) for name in ("key", "value")},
        lines=lines,
        query_block=queries,
        key_block=keys,
        owned=function.size(owned),
        depth=depth,
        value_depth=value_depth,
        work=work,
        stores=_stores(function, attention, "result", "value" if is_forward else "key")
        + _stores(function, attention, "second", "value"),
        uniform=uniform,
    )


def _packing(function: Function, attention: AttentionPass, name: str, is_transposed: bool) -> str:
    """Statements that copy a block of a matrix to local memory, as floats with zeros after them."""
    if (stack := attention.stacks.get(name)) is None:
        return ""
    axis, length = "key" if name in ("key", "value") else "query", stack.columns.size
    return fill(
        "cpu_pack_block",
        first=f"first_{axis}",
        last=f"last_{axis}",
        length=length,
        padded=_padded(length),
        row=row_of(function, stack, "row"),
        to=f"{name}_{'columns' if is_transposed else 'rows'}",
        is_transposed=int(is_transposed),
        from_vector=function.conversion("from", stack.source.dtype, _WIDTH),
        from_element=function.conversion("from", stack.source.dtype),
    )


def _stores(function: Function, attention: AttentionPass, name: str, like: str) -> str:
    if not is_needed(function, attention, name):
        return ""
    length, dtype = attention.stacks[like].columns.size, attention.outputs[name].dtype
    bits = f"{function.conversion('to', dtype)}({name}_sums[own * {_padded(length)} + column] * factor)"
    row = output_row(function, attention, name, "first_own + own", length)
    return block(f"for (int column = 0; column < {length}; column++)", f"{row}[column] = {bits};")
