// Some columns of one segment's sum. Blocks of entries are summed apart, so that a long segment keeps its accuracy.
// With `sums_blocks`, an item has one block instead, if it lies within a segment. `has_blocks` then takes those sums.
const int segment = item / $blocks, column = item % $blocks * vec_step($V);
#if $sums_blocks
const int begin = segment * 1024, last = min(begin + 1023, $entries - 1);
const int id = $ids[$order[$order_start + begin]], end = id == $ids[$order[$order_start + last]] ? last + 1 : begin;
#else
const int begin = $starts[segment], end = $starts[segment + 1];
#endif
$V total = 0;
for (int first = begin; first < end; first = (first | 1023) + 1) {
    const int stop = min(end, (first | 1023) + 1);
    $V part = 0;
#if $has_blocks
    if (stop - first == 1024) {
        total += *(global const $V *)($block_sums + first / 1024 * $inner + column);
        continue;
    }
#endif
    for (int at = first; at < stop; at++) {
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
