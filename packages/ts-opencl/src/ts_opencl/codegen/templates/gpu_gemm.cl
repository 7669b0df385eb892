// A product on a GPU. While a group multiplies one step of both factors out of local memory, it fetches the next
// into registers. A work-item's rows and columns come in fours, spaced so that neighbours read neighbouring vectors.
// GpuTiles explains the constants.
enum {
    ACROSS = $width / $item_columns, DOWN = $height / $item_rows,
    LEFT_LINE = $height + 4, RIGHT_LINE = $width + 4, SIDE = $step * (LEFT_LINE + RIGHT_LINE),
};
local $T *const shared = (local $T *)scratch;
const uint item = get_local_id(0), slice = item / (ACROSS * DOWN);
#if $on_tensor_cores
const uint across = item % 4 + item / 32 % 4 * 4, down = item / 4 % 8 + item / 128 * 8;
#else
// Where it can, a warp of 32 takes a block of 4 by 8, which reads the fewest distinct vectors.
enum { IN_BLOCKS = ACROSS == 16 && DOWN >= 4 };
const uint across = IN_BLOCKS ? item / 2 % 8 + item / 32 % 2 * 8 : item % ACROSS;
const uint down = (IN_BLOCKS ? item % 2 + item / 16 % 2 * 2 + item / 64 * 4 : item / ACROSS) % DOWN;
#endif
const int tiles_across = ($columns + $width - 1) / $width, tiles_down = ($rows + $height - 1) / $height;
const int first_column = tile % tiles_across * $width, first_row = tile / tiles_across % tiles_down * $height;
const int batch = tile / tiles_across / tiles_down;
$setup
const int k_begin = $k_begin, k_end = $k_end;

$T sums[$item_rows][$item_columns];
#pragma unroll
for (int at = 0; at < $item_rows * $item_columns; at++)
    sums[at / $item_columns][at % $item_columns] = 0;

for (int first_k = k_begin, side = 0; first_k < k_end + $step; first_k += $step, side = SIDE - side) {
    $fetch_left
    $fetch_right

    if (first_k > k_begin) {
        local const $T *const stashed = shared + SIDE - side;
        $multiply
    }

    $stash_left
    $stash_right
    barrier(CLK_LOCAL_MEM_FENCE);
}

// The sums pass through local memory, where the slices are added up, so that the epilogue reads and writes whole rows.
enum { STAGED = DOWN * $round_rows * $width };
for (int first = 0; first < $item_rows; first += $round_rows) {
#pragma unroll
    for (int i = 0; i < $item_rows; i++)
        if (i / $round_rows * $round_rows == first) {
            local $T *const line = shared + slice * STAGED + (down * $round_rows + i % $round_rows) * $width;
#pragma unroll
            for (int j = 0; j < $item_columns; j += 4)
                *(local ${T}4 *)(line + ($on_tensor_cores ? across * 8 + j : across * 4 + j * ACROSS)) =
                    (${T}4)(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = item * $lanes; at < STAGED; at += 256 * $lanes) {
        const int i = first + at / $width % $round_rows;
        const int row = first_row + i / 4 * 4 * DOWN + at / ($width * $round_rows) * 4 + i % 4;
        const int column = first_column + at % $width;
        if (row < $rows && column < $columns && ($result_exists)) {
            const int result_row = $result_row;
            $V total = *(local const $V *)(shared + at);
#pragma unroll
            for (int other = 1; other < $slices; other++)
                total += *(local const $V *)(shared + other * STAGED + at);
            $repair
            $uniform
            $epilogue
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
