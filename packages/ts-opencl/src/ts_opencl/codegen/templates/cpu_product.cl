// A product on a CPU. For each block of depth, a tile packs its panels of the right factor, and then sweeps its rows
// over them, a few at a time, with the sums in registers. The left factor is read where it lies, through a table of
// offsets if it is an image. CpuTiles explains the constants.
enum { PANEL = $vectors * $width, ROW_VECTORS = $max_panels * $vectors };
local $V *const packed = (local $V *)scratch;
local $V *const sums = packed + $max_depth * ROW_VECTORS;
local int *const offsets = (local int *)(sums + $max_rows * ROW_VECTORS);
local $T *const packed_left = (local $T *)(offsets + $max_depth);
$uniform

for (int tile = first_tile; tile < last_tile; tile++) {
    const int column_block = tile % $column_blocks, row_block = tile / $column_blocks % $row_blocks;
    const int batch = tile / $column_blocks / $row_blocks;
    const int all_panels = ($columns + PANEL - 1) / PANEL, all_sweeps = ($rows + $lines - 1) / $lines;
    const int first_panel = share(column_block, $column_blocks, all_panels);
    const int panels = share(column_block + 1, $column_blocks, all_panels) - first_panel;
    const int first_column = first_panel * PANEL, last_column = min(first_column + panels * PANEL, $columns);
    const int first_row = share(row_block, $row_blocks, all_sweeps) * $lines;
    const int last_row = min(share(row_block + 1, $row_blocks, all_sweeps) * $lines, $rows);
    $setup
    const int k_begin = $k_begin, k_end = $k_end;

    int first_k = k_begin;
    do {
        const int steps = min(k_end - first_k, $max_depth);

#if $right_is_row_major
        for (int step = 0; step < steps; step++)
            for (int vector = 0; vector < panels * $vectors; vector++) {
#else
        for (int vector = 0; vector < panels * $vectors; vector++)
            for (int step = 0; step < steps; step++) {
#endif
                const int k = first_k + step, column = first_column + vector * $width;
                global const $T *const from = $right + ($right_depth);
                packed[(vector / $vectors * $max_depth + step) * $vectors + vector % $vectors] =
                    column + $width <= $columns ? $whole_vector : column < $columns ? $last_vector : ($V)0;
            }
#if !$left_is_linear
        for (int step = 0; step < steps; step++) {
            const int k = first_k + step;
            offsets[step] = $left_depth;
        }
#endif

        for (int sweep = first_row; sweep < last_row; sweep += $lines) {
            global const $T *lines[$lines];
#pragma unroll
            for (int line = 0; line < $lines; line++) {
                const int row = min(sweep + line, $rows - 1);
                lines[line] = $left + ($left_row);
            }
#if $packs_left
            // Several sweeps are packed at once, so that each cache line is fetched once.
            const int turn = (sweep - first_row) / $lines % $packed_sweeps;
            local const $T *const lefts = packed_left + turn * $max_depth * $lines;
            const int sweeps = turn ? 0 : min((last_row - sweep + $lines - 1) / $lines, $packed_sweeps);
            for (int step = 0; step < (turn ? 0 : steps); step++) {
                const int k = first_k + step, offset = $left_is_linear ? $left_depth : offsets[step];
                for (int later = 0; later < sweeps; later++)
#pragma unroll
                    for (int line = 0; line < $lines; line += $piece) {
                        const int row = min(sweep + later * $lines + line, $rows - $piece);
                        *(local $Piece *)(packed_left + (later * $max_depth + step) * $lines + line) =
                            *(global const $Piece *)($left + ($left_row) + offset);
                    }
            }
#endif
            for (int panel = 0; panel < panels; panel++) {
                local const $V *const factors = packed + panel * $max_depth * $vectors;
                $V totals[$lines][$vectors];
#pragma unroll
                for (int at = 0; at < $lines * $vectors; at++)
                    totals[at / $vectors][at % $vectors] = ($V)0;
                for (int step = 0; step < steps; step++) {
                    const int k = first_k + step, offset = $left_is_linear ? $left_depth : offsets[step];
#pragma unroll
                    for (int line = 0; line < $lines; line++) {
#if $packs_left
                        const $V factor = ($V)lefts[step * $lines + line];
#else
                        const $V factor = ($V)lines[line][offset];
#endif
#pragma unroll
                        for (int v = 0; v < $vectors; v++)
                            totals[line][v] += factor * factors[step * $vectors + v];
                    }
                }
                local $V *const to = sums + (sweep - first_row) * ROW_VECTORS + panel * $vectors;
#pragma unroll
                for (int at = 0; at < $lines * $vectors; at++) {
                    local $V *const sum = to + at / $vectors * ROW_VECTORS + at % $vectors;
                    const $V total = totals[at / $vectors][at % $vectors];
                    *sum = first_k == k_begin ? total : *sum + total;
                }
            }
        }
        first_k += $max_depth;
    } while (first_k < k_end);

    for (int row = first_row; row < last_row; row++) {
        if (!($result_exists))
            continue;
        const int result_row = $result_row;
        local const $V *const totals = sums + (row - first_row) * ROW_VECTORS;
        $epilogue
    }
}
