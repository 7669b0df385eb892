// A product on a GPU. While a group multiplies one step of both factors out of local memory, it fetches the next
// into registers. A work-item's rows and columns come in fours, spaced so that neighbours read neighbouring vectors.
// GpuTiles explains the constants.
enum {
    ACROSS = $width / $item_columns, DOWN = $height / $item_rows,
    LEFT_LINE = $height + 4, RIGHT_LINE = $width + 4, SIDE = $step * (LEFT_LINE + RIGHT_LINE),
};
local $T *const shared = (local $T *)scratch;
const uint item = get_local_id(0), slice = item / (ACROSS * DOWN);
// Where it can, a warp of 32 takes a block of 4 by 8, which reads the fewest distinct vectors.
enum { IN_BLOCKS = ACROSS == 16 && DOWN >= 4 };
const uint across = IN_BLOCKS ? item / 2 % 8 + item / 32 % 2 * 8 : item % ACROSS;
const uint down = (IN_BLOCKS ? item % 2 + item / 16 % 2 * 2 + item / 64 * 4 : item / ACROSS) % DOWN;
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

$epilogue
