// Elementwise work that reads a view down the columns. A tile of the view is first turned round into local memory,
// four rows by eight columns at a time. Tiles follow the source.
local $T *const staged = (local $T *)scratch;
$uniform
for (int tile = first_tile; tile < last_tile; tile++) {
    const int across = ($columns + $width - 1) / $width, down = ($run + $height - 1) / $height;
    const int begin = tile / down % across * $width, end = min(begin + $width, $columns);
    const int first_row = tile / down / across * $run + tile % down * $height;
    const int rows = min($run - tile % down * $height, $height);
    for (int first = begin; first < end; first += 8) {
        global const $T *from[8];
#pragma unroll
        for (int lane = 0; lane < 8; lane++) {
            const int column = min(first + lane, end - 1);
            from[lane] = $source + ($address);
        }
        int row = 0;
        for (; row + 4 <= rows; row += 4) {
            $transposed_fours
            local ${T}8 *const to = (local ${T}8 *)(staged + row * $line + first - begin);
            to[0] = transposed0, to[$line / 8] = transposed1, to[2 * $line / 8] = transposed2, to[3 * $line / 8] = transposed3;
        }
        for (; row < rows; row++)
#pragma unroll
            for (int lane = 0; lane < 8; lane++)
                staged[row * $line + first - begin + lane] = from[lane][row];
    }
    for (int row = first_row; row < first_row + rows; row++)
        $loops
}
