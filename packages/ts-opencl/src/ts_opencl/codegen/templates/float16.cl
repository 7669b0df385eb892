// These need no cl_khr_fp16. They go through private memory, as PoCL's vector loads of half crash unless aligned.
__attribute__((always_inline)) float$width from_float16_$lanes(ushort$width bits) {
    return vload_half$width(0, (const private half *)&bits);
}
__attribute__((always_inline)) ushort$width to_float16_$lanes(float$width x) {
    ushort$width bits;
    vstore_half${width}_rte(x, 0, (private half *)&bits);
    return bits;
}
