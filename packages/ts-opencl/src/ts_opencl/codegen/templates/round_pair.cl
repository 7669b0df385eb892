// Two floats as bfloat16, in one instruction. It comes with the matrix instructions for that type.
#define round_pair(pair, low, high) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low))
