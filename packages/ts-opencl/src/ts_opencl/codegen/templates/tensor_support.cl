// A warp adds the product of a 16 by 8 tile and an 8 by 8 one to `sum`, seeing only 11 bits of each factor. Lane 4g + t
// gives rows g and g + 8 of the left (a0, a1), column g of the right (b0), at depth t and then t + 4 (a2, a3, b1). It
// holds columns 2t and 2t + 1 of those two rows of the sum.
#define add_tile_product(sum, a0, a1, a2, a3, b0, b1) \
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3]) \
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))

// Four floats as their leading 11 bits, rounded to nearest, and what that leaves.
__attribute__((always_inline)) void split_four(local const float *address, uint parts[2][4]) {
    const float4 whole = *(local const float4 *)address;
    const uint4 lead = as_uint4(whole) + 0x1000 & 0xffffe000, rest = as_uint4(whole - as_float4(lead));
    parts[0][0] = lead.x, parts[0][1] = lead.y, parts[0][2] = lead.z, parts[0][3] = lead.w;
    parts[1][0] = rest.x, parts[1][1] = rest.y, parts[1][2] = rest.z, parts[1][3] = rest.w;
}
