// Elementwise work that reads down the columns and writes along the rows. A tile is 32 by 32, and a warp takes 4 rows
// of 8 columns at a time, so that neither its loads nor its stores touch many lines.
const int tiles_across = ($columns + 31) / 32;
#pragma unroll 4
for (int repeat = 0; repeat < 1024 / $group; repeat++) {
    const uint item = repeat * $group + get_local_id(0);
    const int column = tile % tiles_across * 32 + item / 32 % 4 * 8 + item % 8;
    const int row = tile / tiles_across * 32 + item / 128 * 4 + item / 8 % 4;
    if (row < $rows && column < $columns) {
        const int at = row * $columns + column;
        $uniform
        $work
    }
}
