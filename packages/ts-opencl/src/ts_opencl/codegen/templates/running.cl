// The running total along one line of [outer, count, inner]. Blocks are totalled apart, which keeps long lines accurate.
const int start = item / $inner * $count * $inner + item % $inner;
$T earlier = 0;
for (int first = 0; first < $count; first += 1024) {
    $T part = 0, total = 0;
    for (int at = first; at < min($count, first + 1024); at++) {
        const $T element = $source[start + at * $inner];
        part = at == first ? element : part $operator element;
        total = first == 0 ? part : earlier $operator part;
        $result[start + at * $inner] = total;
    }
    earlier = total;
}
