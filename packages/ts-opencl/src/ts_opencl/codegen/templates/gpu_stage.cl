// A work-item's sums, for the epilogue.
#pragma unroll
for (int at = 0; at < $item_rows * $item_columns; at += 4) {
    const int i = at / $item_columns, j = at % $item_columns;
    const uint row = i / 4 * 4 * DOWN + down * 4 + i % 4, column = across * 4 + j * ACROSS;
    if (column / $staged == part)
        *(local ${T}4 *)(staged + (slice * $height + row) * $line + column % $staged) =
            (${T}4)(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
}
