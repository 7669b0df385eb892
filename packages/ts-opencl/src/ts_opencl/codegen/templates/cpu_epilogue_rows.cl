// Down one vector of the columns of a unit of rows.
for (int result_row = line * CHUNK_ROWS; result_row < end; result_row++) {
    local const Vector *const totals = swept + (result_row - sweep) * ROW_VECTORS;
    $work
}
