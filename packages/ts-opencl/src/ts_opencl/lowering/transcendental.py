"""Exponential and trigonometric functions.

A CPU driver's are calls, which spill every vector register and cannot overlap. So on a CPU the commonest have float32
versions of their own, within the error that OpenCL allows the driver's. The polynomials are minimax fits.
"""

from tensor_stream.backend import Kernel, dtypes

from .elementwise import SINGLE, elementwise, replaced_where

# Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
_NEAREST = "as_int$width({} + 0x1.8p23f) - 0x4b400000"

# e^x = 2^power * (1 + excess). The product with the first part of ln 2 is exact.
_SPLIT_EXPONENTIAL = f"""
    const int$width power = {_NEAREST.format("x * 1.442695f")};
    const $T whole = convert_$T(power), r = x - whole * 0x1.62e4p-1f - whole * 1.4286068e-6f;
    const $T tail = (((0.0013882518f * r + 0.008366538f) * r + 0.0416672f) * r + 0.16666543f) * r + 0.49999997f;
    const $T excess = tail * (r * r) + r;"""

# The power is applied in halves, so that the result overflows and underflows by itself.
OWN_EXP = f"""
__attribute__((always_inline)) $T own_exp_$T($T x) {{
    x = x > 89.f ? ($T)89 : x;
    x = x < -104.f ? ($T)-104 : x;{_SPLIT_EXPONENTIAL}
    const $T first = as_$T((power >> 1) + 127 << 23), second = as_$T(power - (power >> 1) + 127 << 23);
    return (excess * first + first) * second;
}}"""

_TANH = f"""
__attribute__((always_inline)) $T own_tanh_$T($T angle) {{
    $T x = 2 * fabs(angle);
    x = x > 20.f ? ($T)20 : x;{_SPLIT_EXPONENTIAL}
    const $T scale = as_$T(power + 127 << 23), expm1 = excess * scale + (scale - 1);
    return as_$T(as_int$width(expm1 / (expm1 + 2)) | as_int$width(angle) & INT_MIN);
}}"""

# erfc(a) = e^(-a^2) t P(t), where t = 2 / (2 + a). `fma` recovers what rounding the square lost.
_TAIL = f"""
    $T a = fabs(argument);
    a = a > 9.2f ? ($T)9.2f : a;
    const $T x = -(a * a), t = 2 / (2 + a), u = t - 0.5f;{_SPLIT_EXPONENTIAL}
    const $T high = (((-0.059096474f * u + 0.04832419f) * u + 0.09532844f) * u - 0.103000455f) * u - 0.17186804f;
    const $T ratio = ((((high * u + 0.1457409f) * u + 0.5589392f) * u + 0.68716097f) * u + 0.51079136f) * t;
    const $T scale = as_$T(power + 127 << 23), bell = excess * scale + scale;
    const $T beyond = a == 9.2f ? ($T)0 : bell * (ratio - ratio * fma(a, a, x));"""

_ERFC = f"""
__attribute__((always_inline)) $T own_erfc_$T($T argument) {{{_TAIL}
    return argument < 0.f ? 2 - beyond : argument == 0.f ? ($T)1 : beyond;
}}"""

_ERF = f"""
__attribute__((always_inline)) $T own_erf_$T($T argument) {{{_TAIL}
    const $T near = ((((0.0006749455f * x + 0.005114338f) * x + 0.02683462f) * x + 0.11283377f) * x + 0.3761262f) * x;
    const $T size = a < 0.75f ? (near + 1.1283791f) * a : 1 - beyond;
    return as_$T(as_int$width(size) | as_int$width(argument) & INT_MIN);
}}"""

# The first four parts of pi / 2 have nine bits, so their products are exact for angles up to 2^15. Those beyond go to
# the driver, alone, so that they do not change their neighbours' results.
_SINE_OR_COSINE = f"""
__attribute__((always_inline)) $T own_$f_$T($T angle) {{
    const $T x = fabs(angle);
    const int$width quarters = {_NEAREST.format("x * 0.63661975f")}, quadrant = quarters + $is_cosine;
    const $T n = convert_$T(quarters);
    const $T r = x - n * 0x1.92p0f - n * 0x1.fbp-12f - n * 0x1.51p-22f - n * 0x1.0bp-34f - n * 0x1.184698p-44f;
    const $T square = r * r;
    const $T sine = ((-0.00019511458f * square + 0.008332133f) * square - 0.16666654f) * (square * r) + r;
    const $T cosine = (((2.4428786e-5f * square - 0.0013887278f) * square + 0.041666646f) * square - 0.5f) * square + 1;
    const int$width sign = (quadrant << 30 ^ ($is_cosine ? 0 : as_int$width(angle))) & INT_MIN;
    const $T near = as_$T(as_int$width((quadrant & 1) != 0 ? cosine : sine) ^ sign);
    if (!any(as_int$width(0x1p15f - x)))
        return near;
    return x > 0x1p15f ? $f(x > 0x1p15f ? angle : ($T)0x1p15f) : near;
}}"""

# In a vector of floats, one huge lane makes PoCL get the small ones wrong. `any` of a scalar comparison is false.
_HUGE_LANES_APART = """
$T $f_$T($T x) {
    if (!any(fabs(x) >= 0x1p23f))
        return $f(x);
    return fabs(x) >= 0x1p23f ? $f(x) : $f(fabs(x) >= 0x1p23f ? ($T)0 : x);
}"""


def _with_own_version(drivers: Kernel, code: str) -> Kernel:
    own = f"own_{drivers.op_type.lower()}_{{T}}({{x}})"
    return replaced_where(lambda schedule: schedule.has_own_functions, drivers, own, code)


def _periodic(op_type: str) -> Kernel:
    name = op_type.lower()
    return elementwise(op_type, name + "_{T}({x})", SINGLE, _HUGE_LANES_APART.replace("$f", name))


KERNELS = [
    *(
        elementwise(name, name.lower() + "({x})", {dtypes.float64})
        for name in ("Exp", "Erf", "Erfc", "Tanh", "Sin", "Cos", "Tan")
    ),
    _with_own_version(elementwise("Erf", "erf({x})", SINGLE), _ERF),
    _with_own_version(elementwise("Erfc", "erfc({x})", SINGLE), _ERFC),
    _with_own_version(elementwise("Exp", "exp({x})", SINGLE), OWN_EXP),
    # PoCL's never reaches 1.
    _with_own_version(elementwise("Tanh", "fabs({x}) > 9.1f ? sign({x}) : tanh({x})", SINGLE), _TANH),
    _with_own_version(_periodic("Sin"), _SINE_OR_COSINE.replace("$f", "sin").replace("$is_cosine", "0")),
    _with_own_version(_periodic("Cos"), _SINE_OR_COSINE.replace("$f", "cos").replace("$is_cosine", "1")),
    _periodic("Tan"),
]
