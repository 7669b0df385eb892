// A work-item's sums, for the epilogue.
#pragma unroll
for (int at = 0; at < WARP_ROWS * WARP_COLUMNS / 32; at += 2) {
    const uint row = warp_row + at / (WARP_COLUMNS / 2) * 16 + at / 2 % 2 * 8 + lane / 4;
    const uint block = warp_column + at % (WARP_COLUMNS / 2) / 4 * 8;
    if (block / $staged == part)
        *(local float2 *)(staged + row * $line + block % $staged + lane % 4 * 2) = (float2)(sums[at], sums[at + 1]);
}
