// A block of a matrix, as floats. Zeros fill its last vectors.
#if $is_transposed
for (int column = 0; column < $padded; column++)
    *(local float16 *)($to + column * KEYS + ($last - $first - 1 & -16)) = 0;
for (int row = $first; row < $last; row++)
    for (int column = 0; column < $length; column++)
        $to[column * KEYS + row - $first] = $from_element($row[column]);
for (int column = $length; column < $padded; column++)
    for (int row = 0; row < $last - $first; row += 16)
        *(local float16 *)($to + column * KEYS + row) = 0;
#else
for (int row = $first; row < $last; row++) {
    local float *const to = $to + (row - $first) * $padded;
    for (int column = 0; column + 16 <= $length; column += 16)
        *(local float16 *)(to + column) = $from_vector(vload16(0, $row + column));
    for (int column = $length / 16 * 16; column < $padded; column++)
        to[column] = column < $length ? $from_element($row[column]) : 0;
}
#endif
