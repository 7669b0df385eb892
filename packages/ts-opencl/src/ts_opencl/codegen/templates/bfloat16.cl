// A bfloat16 is the upper half of a float, rounded to nearest with ties to even.
__attribute__((always_inline)) float$width from_bfloat16_$lanes(ushort$width bits) {
    return as_float$width(convert_uint$width(bits) << 16);
}
__attribute__((always_inline)) ushort$width to_bfloat16_$lanes(float$width x) {
#if defined(round_pair) && $lanes > 1
    union { float$width whole; float lanes[$lanes]; } floats = {x};
    union { ushort$width whole; uint pairs[$lanes / 2]; } rounded;
#pragma unroll
    for (int at = 0; at < $lanes / 2; at++)
        round_pair(rounded.pairs[at], floats.lanes[2 * at], floats.lanes[2 * at + 1]);
    return rounded.whole;
#else
    const uint$width bits = as_uint$width(x);
    return convert_ushort$width(select((uint$width)0x7fc0, bits + 0x7fff + (bits >> 16 & 1) >> 16, x == x));
#endif
}
