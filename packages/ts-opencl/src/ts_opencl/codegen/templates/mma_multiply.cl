// One step of a product, out of local memory.
#pragma unroll
for (int at = 0; at < SUMS; at++)
    step_sums[at] = 0;
#pragma unroll
for (int turn = PAIRS * $step - 16; turn >= 0; turn -= 16) {
    const int pair = turn / $step, k = turn % $step;
    local uchar *const lefts = current + left_planes[pair] * $plane_bytes;
    local uchar *const rights = current + right_planes[pair] * $plane_bytes + 2 * $height * $step;
    const uint within = lane % 8, second = lane / 8 % 2 * 8, third = lane / 16 * 8;
    uint a[WARP_ROWS / 16][4], b[4];
#pragma unroll
    for (int i = 0; i < WARP_ROWS / 16; i++) {
        const uint row = warp_row + 16 * i + second + $left_along_k * within;
        load_$left_form(a[i], lefts + tile_offset(row, k + third + !$left_along_k * within, $left_along_k, $left_line, $step));
    }
#pragma unroll
    for (int j = 0; j < WARP_COLUMNS; j += 16) {
        const uint column = warp_column + j + third + $right_along_k * within;
        load_$right_form(b, rights + tile_offset(column, k + second + !$right_along_k * within, $right_along_k, $right_line, $step));
#pragma unroll
        for (int at = 0; at < WARP_ROWS / 8; at++)
            add_product_${kind}_$depth_at_once($target + at / 2 * (WARP_COLUMNS / 2) + j / 2 + at % 2 * 4, a[at / 2], b + at % 2 * 2);
    }
}
