"""C for a stencil's loops over the taps of a window."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from tensor_stream.backend import Sweep

from ..ir.sizes import ceil_div, is_open
from ..ir.stencils import Stencil
from ..ir.terms import Term
from .type_names import mask_type, register_type

if TYPE_CHECKING:
    from .scope import Scope

_MOST_UNROLLED = 5  # taps along one axis


def stencil_loops(
    stencil: Stencil, scope: Scope, start: str, column: str, width: int, load: Callable[[Term, str], str]
) -> str:
    """Writes the loops over the taps, and gives the name of their result."""
    window, channels = stencil.window, scope.size(stencil.run)
    rows, columns = _Axis("y", window.rows, stencil.backward), _Axis("x", window.columns, stencil.backward)
    dtype, result = stencil.images[0].dtype, f"v{next(scope.function.counter)}"
    names = {"T": register_type(dtype, width), "S": register_type(dtype), "I": mask_type(dtype, width)}
    names |= {"tap": f"(y_tap * {scope.size(columns.sweep.taps)} + x_tap)"}
    names |= {"count": f"({rows.count(scope)} * {columns.count(scope)})"}
    pixel = f"(image * {scope.size(rows.other_size)} + y_other) * {scope.size(columns.other_size)} + x_other"
    other_end = f"({pixel}) * {channels} + channel"
    # The position comes before the block, whose names may hide those of the enclosing loops.
    position, offset = scope.let("int", start), scope.let("int", column)
    scope.lines += [
        f"{register_type(stencil.dtype, width)} {result};\n{{",
        f"const uint pixel = {position} / {channels}, line = pixel / {scope.size(columns.own_size)};",
        f"const int channel = {position} % {channels} + {offset}, image = line / {scope.size(rows.own_size)};",
        f"const int y = line % {scope.size(rows.own_size)}, x = pixel % {scope.size(columns.own_size)};",
        stencil.fold.start.format(**names),
        rows.loop(scope),
        columns.loop(scope),
    ]
    for name, images in zip("xy", stencil.images):
        names[name] = scope.let(register_type(images.dtype, width), load(images, other_end))
    if stencil.filter:
        names["weight"] = scope.let(names["T"], load(stencil.filter, f"{names['tap']} * {channels} + channel"))
    scope.lines += [stencil.fold.step.format(**names), "}}", f"{result} = {stencil.fold.result.format(**names)};\n}}"]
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
