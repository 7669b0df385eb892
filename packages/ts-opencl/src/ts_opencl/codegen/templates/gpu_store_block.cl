// A work-item's sums. Without matrix instructions, they lie in fours.
#pragma unroll
for (int at = 0; at < $padded / 2; at += $lanes) {
    const int lower = at / ($is_on_matrices ? 2 : 4) % 2, row = own_row + 8 * lower;
    const int column = $is_on_matrices ? at / 4 * 8 + lane % 4 * 2 + at % 2 : at / 8 * 16 + lane % 4 * 4 + at % 4;
    if (first_own + row < own_count && column < $length)
#if $lanes == 2
        *(global $Stored *)($row + column) = $to((float2)($sums[at], $sums[at + 1]) * factors[lower]);
#else
        $row[column] = $to($sums[at] * factors[lower]);
#endif
}
