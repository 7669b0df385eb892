// One step of a product, out of local memory.
local const $T *const lefts = stashed + slice * LEFT_LINE + down * 4;
local const $T *const rights = stashed + $step * LEFT_LINE + slice * RIGHT_LINE + across * 4;
#pragma unroll
for (int k = 0; k < $step; k += $slices) {
    $T a[$item_rows], b[$item_columns];
#pragma unroll
    for (int i = 0; i < $item_rows; i += 4) {
        const ${T}4 four = *(local const ${T}4 *)(lefts + k * LEFT_LINE + i * DOWN);
        a[i] = four.x, a[i + 1] = four.y, a[i + 2] = four.z, a[i + 3] = four.w;
    }
#pragma unroll
    for (int j = 0; j < $item_columns; j += 4) {
        const ${T}4 four = *(local const ${T}4 *)(rights + k * RIGHT_LINE + j * ACROSS);
        b[j] = four.x, b[j + 1] = four.y, b[j + 2] = four.z, b[j + 3] = four.w;
    }
#pragma unroll
    for (int at = 0; at < $item_rows * $item_columns; at++)
        sums[at / $item_columns][at % $item_columns] += a[at / $item_columns] * b[at % $item_columns];
}
