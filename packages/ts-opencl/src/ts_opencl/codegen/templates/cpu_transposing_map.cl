// Elementwise work that reads a view down the columns. A tile of the view is first turned round into local memory,
// four rows by eight columns at a time, by shuffles that stay within each half of a vector. Tiles follow the source.
#define FIRST_PAIRS(a, b) (${T}8)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5)
#define LAST_PAIRS(a, b) (${T}8)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7)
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
            ${T}8 v[4];
#pragma unroll
            for (int lane = 0; lane < 4; lane++)
                v[lane] = (${T}8)(vload4(0, from[lane] + row), vload4(0, from[lane + 4] + row));
            const ${T}8 a = FIRST_PAIRS(v[0], v[2]), b = FIRST_PAIRS(v[1], v[3]);
            const ${T}8 c = LAST_PAIRS(v[0], v[2]), d = LAST_PAIRS(v[1], v[3]);
            local ${T}8 *const to = (local ${T}8 *)(staged + row * $line + first - begin);
            to[0] = FIRST_PAIRS(a, b), to[$line / 8] = LAST_PAIRS(a, b);
            to[2 * $line / 8] = FIRST_PAIRS(c, d), to[3 * $line / 8] = LAST_PAIRS(c, d);
        }
        for (; row < rows; row++)
#pragma unroll
            for (int lane = 0; lane < 8; lane++)
                staged[row * $line + first - begin + lane] = from[lane][row];
    }
    for (int row = first_row; row < first_row + rows; row++)
        $loops
}
