// Adds the other rows, under some weights, to a work-item's sums. The weights pass through local memory.
barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
for (int at = 0; at < SCORES; at += 2)
    *(local float2 *)(all_weights + (own_row + at / 2 % 2 * 8) * WEIGHT_LINE + at / 4 * 8 + lane % 4 * 2) =
        (float2)($weights[at], $weights[at + 1]);
barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
for (int k = 0; k < OTHER; k++) {
    const float upper = all_weights[own_row * WEIGHT_LINE + k], lower = all_weights[(own_row + 8) * WEIGHT_LINE + k];
#pragma unroll
    for (int at = 0; at < $length / 2; at += 4) {
        const float4 row = *(local const float4 *)(other_$which + k * ($length + PADDING) + at / 8 * 16 + lane % 4 * 4);
        const float weight = at / 4 % 2 ? lower : upper;
        $sums[at] += weight * row.x, $sums[at + 1] += weight * row.y;
        $sums[at + 2] += weight * row.z, $sums[at + 3] += weight * row.w;
    }
}
