// Adds a product to `sums`, or sets them to it. All are in local memory, and the left factor may lie either way round.
// Rows come `lines` at a time, and those past the last repeat it.
__attribute__((always_inline)) void block_product_$lines(
    local float *sums, bool adds, local const float *left, int row_step, int depth_step, local const float *right,
    int line, int rows, int columns, int depth) {
    for (int column = 0; column < columns; column += 16)
        for (int first = 0; first < rows; first += $lines) {
            float16 totals[$lines];
            local const float *lefts[$lines];
#pragma unroll
            for (int at = 0; at < $lines; at++)
                totals[at] = 0, lefts[at] = left + min(first + at, rows - 1) * row_step;
#pragma unroll 2
            for (int k = 0; k < depth; k++) {
                const float16 factor = *(local const float16 *)(right + k * line + column);
#pragma unroll
                for (int at = 0; at < $lines; at++)
                    totals[at] += lefts[at][k * depth_step] * factor;
            }
#pragma unroll
            for (int at = 0; at < $lines; at++) {
                local float16 *const sum = (local float16 *)(sums + (first + at) * line + column);
                if (first + at < rows)
                    *sum = adds ? *sum + totals[at] : totals[at];
            }
        }
}
