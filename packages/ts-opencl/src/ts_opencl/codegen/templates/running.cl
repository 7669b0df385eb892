// The running total along one span of a line of [outer, count, inner]. Blocks are totalled apart, for accuracy.
const int line = item / $inner, begin = line % $spans * $span, end = min(begin + $span, $count);
const int start = line / $spans * $count * $inner + item % $inner;
$T earlier = 0;
for (int first = begin; first < end; first += 1024) {
    $T part = 0, total = 0;
    for (int at = first; at < min(end, first + 1024); at++) {
        const $T element = $source[start + at * $inner];
        part = at == first ? element : part $operator element;
        total = first == begin ? part : earlier $operator part;
        $result[start + at * $inner] = total;
    }
    earlier = total;
}
