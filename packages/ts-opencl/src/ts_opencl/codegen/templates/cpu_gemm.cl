// A product on a CPU. For each block of depth, a tile packs its panels of the right factor, and then sweeps its rows
// over them, a few at a time, with the sums in registers. The left factor is read where it lies, through a table of
// offsets if it is an image; a half type is first widened, a sweep at a time.
// Each of the last block's sweeps ends with the epilogue, whose memory it has asked for
// meanwhile. Factors are asked for some steps ahead, as a prefetcher cannot follow rows that lie pages apart.
// An epilogue that reduces columns waits for a unit of rows. CpuTiles explains the constants.
enum { PANEL = $vectors * $width, ROW_VECTORS = $max_panels * $vectors, AHEAD = 6, CHUNK_ROWS = $unit };
typedef $V Vector;
local $V *const packed = (local $V *)scratch;
local $V *const sums = packed + $max_depth * ROW_VECTORS;
local int *const offsets = (local int *)(sums + $max_rows * ROW_VECTORS);
local $T *const packed_left = (local $T *)(offsets + $max_depth);
$uniform

for (int tile = first_tile; tile < last_tile; tile++) {
    const int column_block = tile % $column_blocks, row_block = tile / $column_blocks % $row_blocks;
    const int batch = tile / $column_blocks / $row_blocks;
    const int all_panels = ($columns + PANEL - 1) / PANEL, all_units = ($rows + $unit - 1) / $unit;
    const int first_panel = share(column_block, $column_blocks, all_panels);
    const int panels = share(column_block + 1, $column_blocks, all_panels) - first_panel;
    const int first_column = first_panel * PANEL, last_column = min(first_column + panels * PANEL, $columns);
    const int first_row = share(row_block, $row_blocks, all_units) * $unit;
    const int last_row = min(share(row_block + 1, $row_blocks, all_units) * $unit, $rows);
    $setup
    const int k_begin = $k_begin, k_end = $k_end;

    int first_k = k_begin;
    do {
        const int steps = min(k_end - first_k, $max_depth);
        const bool is_last = first_k + $max_depth >= k_end;

#if $right_is_row_major
        for (int step = 0; step < steps; step++) {
            int k = first_k + step;
            global const $Right *const from = $right + ($right_depth);
            k += AHEAD;
            for (int panel = 0; panel < panels; panel++)
#pragma unroll
                for (int v = 0; v < $vectors; v++) {
                    const int column = first_column + panel * PANEL + v * $width;
                    if ($fetches_right && v * sizeof($V) % 64 == 0)
                        prefetch_line($right + ($right_depth) + column);
                    packed[(panel * $max_depth + step) * $vectors + v] = $from_right($right_vector);
                }
        }
#elif $right_in_fours
        // Four steps of each column are loaded at once, and dealt out to four vectors.
        for (int vector = 0; vector < panels * $vectors; vector++)
            for (int step = 0; step < steps; step += 4) {
                const int k = first_k + step, column = first_column + vector * $width;
                global const $Right *const from = $right + ($right_depth);
                $right_fours
                local $V *const to = packed + (vector / $vectors * $max_depth + step) * $vectors + vector % $vectors;
                to[0] = $from_right(transposed0), to[$vectors] = $from_right(transposed1);
                to[2 * $vectors] = $from_right(transposed2), to[3 * $vectors] = $from_right(transposed3);
            }
#else
        for (int vector = 0; vector < panels * $vectors; vector++)
            for (int step = 0; step < steps; step++) {
                const int k = first_k + step, column = first_column + vector * $width;
                global const $Right *const from = $right + ($right_depth);
                packed[(vector / $vectors * $max_depth + step) * $vectors + vector % $vectors] = $from_right($right_vector);
            }
#endif
#if !$left_is_linear
        for (int step = 0; step < steps; step++) {
            const int k = first_k + step;
            offsets[step] = $left_depth;
        }
#endif

        for (int sweep = first_row; sweep < last_row; sweep += $lines) {
            global const $Left *lines[$lines];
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
                int k = first_k + step;
                const int offset = $left_is_linear ? $left_depth : offsets[step];
                k += AHEAD;
                for (int later = 0; later < sweeps; later++)
#pragma unroll
                    for (int line = 0; line < $lines; line += $piece) {
                        const int row = min(sweep + later * $lines + line, $rows - $piece);
                        if ($left_is_linear && line == 0)
                            prefetch_line($left + ($left_row) + ($left_depth));
                        *(local $Piece *)(packed_left + (later * $max_depth + step) * $lines + line) =
                            $from_left(*(global const $LeftPiece *)($left + ($left_row) + offset));
                    }
            }
#elif $widens_left
            for (int step = 0; step < steps; step += $piece) {
                const int k = first_k + step, offset = $left_is_linear ? $left_depth : offsets[step];
#pragma unroll
                for (int line = 0; line < $lines; line++)
                    *(local $Piece *)(packed_left + line * $max_depth + step) =
                        $from_left(*(global const $LeftPiece *)(lines[line] + offset));
            }
#endif
            local $V *const swept = sums + (k_end - k_begin > $max_depth ? sweep - first_row : (sweep - first_row) % $unit) * ROW_VECTORS;
            for (int panel = 0; panel < panels; panel++) {
#if $fetches_epilogue
                for (int row = sweep; row < (is_last ? sweep + $lines : 0); row++)
#pragma unroll
                    for (int part = 0; part < PANEL; part += 64 / sizeof($T)) {
                        const int result_row = $result_row, column = first_column + panel * PANEL + part;
                        $epilogue_fetches
                    }
#endif
                local const $V *const factors = packed + panel * $max_depth * $vectors;
                $V totals[$lines][$vectors];
#pragma unroll
                for (int at = 0; at < $lines * $vectors; at++)
                    totals[at / $vectors][at % $vectors] = ($V)0;
#pragma unroll $unrolled
                for (int step = 0; step < steps; step++) {
                    const int k = first_k + step, offset = $left_is_linear ? $left_depth : offsets[step];
#pragma unroll
                    for (int line = 0; line < $lines; line++) {
#if $packs_left
                        const $V factor = ($V)lefts[step * $lines + line];
#elif $widens_left
                        const $V factor = ($V)packed_left[line * $max_depth + step];
#else
                        const $V factor = ($V)lines[line][offset];
#endif
#pragma unroll
                        for (int v = 0; v < $vectors; v++)
                            totals[line][v] += factor * factors[step * $vectors + v];
                    }
                }
                local $V *const to = swept + panel * $vectors;
#pragma unroll
                for (int at = 0; at < $lines * $vectors; at++) {
                    local $V *const sum = to + at / $vectors * ROW_VECTORS + at % $vectors;
                    const $V total = totals[at / $vectors][at % $vectors];
                    *sum = first_k == k_begin ? total : *sum + total;
                }
            }
#if $reduces
            const int end = min(sweep + $lines, last_row), line = sweep / $unit;
            if (is_last && (end % $unit == 0 || end == last_row))
                $epilogue
#else
            for (int row = sweep; row < (is_last ? min(sweep + $lines, last_row) : 0); row++) {
                if (!($result_exists))
                    continue;
                const int result_row = $result_row;
                local const $V *const totals = swept + (row - sweep) * ROW_VECTORS;
                $epilogue
            }
#endif
        }
        first_k += $max_depth;
    } while (first_k < k_end);
}
