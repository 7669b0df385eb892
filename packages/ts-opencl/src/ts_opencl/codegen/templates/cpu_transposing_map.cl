// Elementwise work that reads a view down the columns. A tile of the view is first copied in the order of its memory.
enum { SIDE = $side, LINE = SIDE + 16 };
local $T *const staged = (local $T *)scratch;
$uniform
for (int tile = first_tile; tile < last_tile; tile++) {
    const int across = ($columns + SIDE - 1) / SIDE, down = ($run + SIDE - 1) / SIDE;
    const int begin = tile % across * SIDE, end = min(begin + SIDE, $columns);
    const int first_row = tile / across / down * $run + tile / across % down * SIDE;
    const int rows = min($run - tile / across % down * SIDE, (int)SIDE);
    for (int column = begin; column < end; column++) {
        global const $T *const from = $source + ($address);
        local $T *const to = staged + (column - begin) * LINE;
        int row = 0;
        for (; row + 8 <= rows; row += 8)
            vstore8(vload8(0, from + row), 0, to + row);
        for (; row < rows; row++)
            to[row] = from[row];
    }
    for (int row = first_row; row < first_row + rows; row++)
        $loops
}
