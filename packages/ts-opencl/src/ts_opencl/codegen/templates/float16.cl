// Left to see the conversions, LLVM moves comparisons and selections into half, which x86 does lane by lane.
__attribute__((always_inline)) float$width opaque_$lanes(float$width x) {
#if defined(__F16C__) && ($lanes == 4 || $lanes == 8 || ($lanes == 16 && defined(__AVX512F__)))
    __asm__("" : "+v"(x));
#endif
    return x;
}
// These need no cl_khr_fp16. They go through private memory, as PoCL's vector loads of half crash unless aligned.
__attribute__((always_inline)) float$width from_float16_$lanes(ushort$width bits) {
    return opaque_$lanes(vload_half$width(0, (const private half *)&bits));
}
__attribute__((always_inline)) ushort$width to_float16_$lanes(float$width x) {
    ushort$width bits;
    vstore_half${width}_rte(opaque_$lanes(x), 0, (private half *)&bits);
    return bits;
}
