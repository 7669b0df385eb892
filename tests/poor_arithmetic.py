"""Makes float arithmetic on PoCL as poor as OpenCL C allows. Give it to pytest with `-p`, or import it first.

Each quotient is off by up to 2.5 ulp and each square root by up to 3, up or down as the operands' bits decide.
Subnormals are flushed already, as on every CPU device.
"""

import atexit
import os
import re
import shutil
import tempfile

from ts_opencl import discovery
from ts_opencl.runtime.building import KernelBuilder

_OTHER_TYPES = [f"{sign}{name}" for name in ("char", "short", "int", "long") for sign in ("", "u")] + ["double"]

_FOR_FLOATS = """
int$ direction$(float$ x, float$ y) { return as_int$((as_uint$(x) * 3u + as_uint$(y)) * 0x9E3779B9u) >> 31 | 1; }
float$ moved$(float$ x, int$ ulps) {
    const float$ result = as_float$(as_int$(x) + ulps);
    return isnormal(x) && isnormal(result) ? result : x;
}
__attribute__((overloadable)) float$ spoilt(float$ quotient, float$ divisor) {
    return moved$(quotient, 2 * direction$(quotient, divisor));
}
__attribute__((overloadable)) float$ poor_sqrt(float$ x) {
    const float$ root = sqrt(x);
    const int$ way = direction$(x, root);
    return moved$(root, fma(root, root, -x) * convert_float$(way) > 0 ? 2 * way : 3 * way);
}
__attribute__((overloadable)) double$ poor_sqrt(double$ x) { return sqrt(x); }
"""
_FOR_OTHERS = "".join(
    f"__attribute__((overloadable)) {T}$ spoilt({T}$ x, {T}$ y) {{ return x; }}\n" for T in _OTHER_TYPES
)
_SUPPORT = "#define poor_divide(x, y) spoilt((x) / (y), (__typeof__((x) / (y)))(y))\n" + "".join(
    (_FOR_FLOATS + _FOR_OTHERS).replace("$", width) for width in ("", "2", "4", "8", "16")
)


def _end_of_operand(code, at, step, is_end):
    """Where an operand ends, going one way from `at`. `is_end` is asked outside brackets."""
    depth = 0
    while (depth := depth + step * ((code[at] in "([") - (code[at] in ")]"))) >= 0 and (depth or not is_end(at)):
        at += step
    return at


def _with_poor_divisions(code):
    def ends_dividend(at):
        return code[at] in ",;{}\n" or re.search(r"( [-+?:<>&|^]+|=|return) $", code[max(at - 6, 0) : at + 1])

    def ends_divisor(at):
        return code[at] in " ,;\n"

    at = 0
    while (at := code.find(" / ", at)) >= 0:
        start = _end_of_operand(code, at - 1, -1, ends_dividend) + 1
        stop = _end_of_operand(code, at + 3, 1, ends_divisor)
        if re.search("[a-z]", divisor := code[at + 3 : stop]):  # the others are integer constants
            code = f"{code[:start]}poor_divide({code[start:at]}, {divisor}){code[stop:]}"
        else:
            at += 3
    return code


def _spoilt(kernel):
    first, *parts = kernel.parts
    parts = [_with_poor_divisions(re.sub(r"\bsqrt\(", "poor_sqrt(", part)) for part in parts]
    return kernel._replace(parts=(first, _SUPPORT, *parts))


_programs_for = KernelBuilder.programs_for
KernelBuilder.programs_for = lambda builder, kernels: _programs_for(builder, [*map(_spoilt, kernels)])
discovery._rounds_correctly = lambda device: False

# These kernels have the names of sound ones, so no other process may find them.
os.environ["TS_OPENCL_CACHE"] = tempfile.mkdtemp()
atexit.register(shutil.rmtree, os.environ["TS_OPENCL_CACHE"])
