// The products of a work-item's own two rows with its others.
#pragma unroll 2
for (int k = 0; k < $length; k += 4) {
    local const float *const lefts = own_$which + own_row * ($length + PADDING) + k;
    const float4 upper = *(local const float4 *)lefts, lower = *(local const float4 *)(lefts + 8 * ($length + PADDING));
#pragma unroll
    for (int at = 0; at < SCORES; at++) {
        const float4 a = at / 2 % 2 ? lower : upper;
        const float4 b = *(local const float4 *)(other_$which + (at / 4 * 8 + lane % 4 * 2 + at % 2) * ($length + PADDING) + k);
        $sums[at] = $sums[at] + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
    }
}
