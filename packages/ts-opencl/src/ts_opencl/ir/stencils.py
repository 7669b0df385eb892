"""The term beneath pooling and depthwise convolution: a loop over a window's taps, in each channel alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tensor_stream.backend import DType, Sweep, Window

from ..codegen.type_names import mask_type, register_type
from .sizes import ceil_div, is_open
from .terms import Lookup, Term

if TYPE_CHECKING:
    from ..codegen.scope import Scope

_MOST_UNROLLED = 5  # taps along one axis


class Fold(NamedTuple):
    """C statements that run before the taps and for each of them, and the expression for the result.

    `{x}` and `{y}` are the images at the tap's other end, `{weight}` is the filter's element, and `{tap}` its number.
    `{count}` is how many pixels the window holds. `{T}` is the type of `{x}`, `{S}` that of one of its lanes, and `{I}`
    that of a comparison.
    """

    start: str
    step: str
    result: str = "total"


class Stencil(Lookup):
    """A fold over the taps of each output pixel or, if `backward`, over the taps that read each input pixel.

    Both directions only gather, so neither needs atomics. Taps that fall in the padding are skipped.
    """

    def __init__(
        self,
        dtype: DType,
        fold: Fold,
        window: Window,
        images: Sequence[Term],
        filter: Term | None = None,
        backward: bool = False,
    ) -> None:
        self.fold, self.images, self.filter, self.backward = fold, images, filter, backward
        self.rows, self.columns = _Axis("y", window.rows, backward), _Axis("x", window.columns, backward)
        self.run = window.channels
        size = window.batch * self.rows.own_size * self.columns.own_size * self.run
        super().__init__(dtype, size, [*images, *([filter] if filter else [])])
        self.cost = 12 + sum(map(is_open, [*vars(window.rows).values(), *vars(window.columns).values()]))

    def element(self, scope: Scope, position: str) -> str:
        return self._loops(scope, position, "0", 1, scope.element)

    def vector(self, scope: Scope) -> str:
        return self._loops(scope, scope.row_start, scope.column, scope.width, scope.load_in_row)

    def _loops(self, scope: Scope, start: str, column: str, width: int, load: Callable[[Term, str], str]) -> str:
        rows, columns, channels = self.rows, self.columns, scope.size(self.run)
        dtype, result = self.images[0].dtype, f"v{next(scope.function.counter)}"
        names = {"T": register_type(dtype, width), "S": register_type(dtype), "I": mask_type(dtype, width)}
        names |= {"tap": f"(y_tap * {scope.size(columns.sweep.taps)} + x_tap)"}
        names |= {"count": f"({rows.count(scope)} * {columns.count(scope)})"}
        pixel = f"(image * {scope.size(rows.other_size)} + y_other) * {scope.size(columns.other_size)} + x_other"
        other_end = f"({pixel}) * {channels} + channel"
        # The position comes before the block, whose names may hide those of the enclosing loops.
        position, offset = scope.let("int", start), scope.let("int", column)
        scope.lines += [
            f"{register_type(self.dtype, width)} {result};\n{{",
            f"const uint pixel = {position} / {channels}, line = pixel / {scope.size(columns.own_size)};",
            f"const int channel = {position} % {channels} + {offset}, image = line / {scope.size(rows.own_size)};",
            f"const int y = line % {scope.size(rows.own_size)}, x = pixel % {scope.size(columns.own_size)};",
            self.fold.start.format(**names),
            rows.loop(scope),
            columns.loop(scope),
        ]
        for name, images in zip("xy", self.images):
            names[name] = scope.let(register_type(images.dtype, width), load(images, other_end))
        if self.filter:
            names["weight"] = scope.let(names["T"], load(self.filter, f"{names['tap']} * {channels} + channel"))
        scope.lines += [self.fold.step.format(**names), "}}", f"{result} = {self.fold.result.format(**names)};\n}}"]
        return result


class _Axis:
    """From a pixel's coordinate `y`, the taps `y_tap` that touch it, and their other ends `y_other`."""

    def __init__(self, name: str, sweep: Sweep, backward: bool) -> None:
        self.name, self.sweep, self.backward = name, sweep, backward
        self.own_size, self.other_size = (sweep.size, sweep.outputs) if backward else (sweep.outputs, sweep.size)
        self._is_padded = is_open(sweep.size) or is_open(sweep.taps) or sweep.padded > sweep.size

    def loop(self, scope: Scope) -> str:
        """The head of a loop, with its brace left open."""
        sweep, at = self.sweep, self.name
        stride, dilation, before = sweep.stride, sweep.dilation, scope.size(sweep.before)
        steps, tap, tests = sweep.taps, "step", [f"(uint){at}_other < {scope.size(self.other_size)}"]
        if not self.backward:
            other, tests = f"{at} * {stride} - {before} + step * {dilation}", tests if self._is_padded else ["1"]
        elif 1 in (stride, dilation):  # only every stride-th tap can reach this pixel
            steps, tap = ceil_div(sweep.taps, stride), f"(uint)({at} + {before}) % {stride} + step * {stride}"
            other = f"(uint)({at} + {before}) / {stride} - step * {dilation}"
            tests.append(f"{at}_tap < {scope.size(sweep.taps)}")
        else:
            other = f"({at} + {before} - step * {dilation}) / {stride}"
            tests.append(f"({at} + {before} - step * {dilation}) % {stride} == 0")
        unroll = "#pragma unroll" if not is_open(steps) and steps <= _MOST_UNROLLED else ""
        return f"""{unroll}
for (int step = 0; step < {scope.size(steps)}; step++) {{
const int {at}_tap = {tap}, {at}_other = {other};
if (!({" && ".join(tests)})) continue;"""

    def count(self, scope: Scope) -> str:
        """How many of an undilated window's taps lie within the image."""
        sweep, taps = self.sweep, scope.size(self.sweep.taps)
        first = f"{self.name}{'_other' * self.backward} * {sweep.stride} - {scope.size(sweep.before)}"
        return f"(min({first} + {taps}, {scope.size(sweep.size)}) - max({first}, 0))" if self._is_padded else taps
