// Some columns of one segment's sum. Blocks of entries are summed apart, so that a long segment keeps its accuracy.
const int segment = item / $blocks, column = item % $blocks * vec_step($V), end = $starts[segment + 1];
$V total = 0;
for (int first = $starts[segment]; first < end; first += 1024) {
    $V part = 0;
    for (int at = first; at < min(end, first + 1024); at++) {
        const int entry = $order[$order_start + at];
#if $is_weighted
        part += $weights[entry] * *(global const $V *)($rows + $sources[entry] * $inner + column);
#else
        part += *(global const $V *)($rows + entry * $inner + column);
#endif
    }
    total += part;
}
*(global $V *)($result + segment * $inner + column) = total;
