// A step of 16 on tensor cores, in which each warp has 64 rows and 32 columns. Each factor is split in two, and three
// products of the parts keep float32's accuracy. The cores add without rounding to nearest, so each step starts from
// zero. Rows, columns and depths may go to the lanes in any order: this one reads in fours, and from distinct banks.
local const float *const lefts = stashed + item % 4 * 2 * LEFT_LINE + down * 4;
local const float *const rights = stashed + 16 * LEFT_LINE + item % 4 * 2 * RIGHT_LINE + across / 4 * 32 + down % 8 * 4;
uint a[4][2][4], b[4][2][4];  // by depth, part, and row or column
#pragma unroll
for (int k = 0; k < 4; k++)
    split_four(rights + (k / 2 * 8 + k % 2) * RIGHT_LINE, b[k]);
#pragma unroll
for (int i = 0; i < 8; i += 2) {
#pragma unroll
    for (int k = 0; k < (i % 4 ? 0 : 4); k++)
        split_four(lefts + (k / 2 * 8 + k % 2) * LEFT_LINE + i * DOWN, a[k]);
    float tiles[4][4] = {0};
    // The two small products come first, and neighbouring instructions do not wait for each other.
#pragma unroll
    for (int at = 0; at < 3 * 2 * 4; at++) {
        const int p = at / 8 == 0, q = at / 8 == 1, k = at / 4 % 2 * 2, j = at % 4, r = i % 4;
        add_tile_product(
            tiles[j], a[k][p][r], a[k][p][r + 1], a[k + 1][p][r], a[k + 1][p][r + 1], b[k][q][j], b[k + 1][q][j]);
    }
#pragma unroll
    for (int at = 0; at < 16; at++)
        sums[i + at / 8][at % 8] += tiles[at % 4][at / 4];
}
