// One pass of a merge sort. Each run covers `span` keys of a row, and lists the first `kept` of them in `order`. An item
// is one entry: its place in the merged run is its place in its own, plus the entries that precede it in the others.
const int runs = ($count + $span - 1) / $span;
const int entry = item % $kept, run = item / $kept % runs, row = item / $kept / runs;
if (entry < min($span, $count - run * $span)) {
    const int position = $is_first ? run : (int)$order[item], first_run = run / $ways * $ways;
    const $K key = $keys[row * $count + position];
    int place = entry;
    for (int other = first_run; other < min(first_run + $ways, runs) && place < $merged; other++) {
        int low = 0, high = other == run ? 0 : min(min($kept, $span), $count - other * $span);
        while (low < high) {
            const int middle = (low + high) / 2;
            const $K rival = $keys[row * $count + ($is_first ? other : (int)$order[(row * runs + other) * $kept + middle])];
            const bool is_less = rival < key || (key != key && rival == rival);
            const bool is_greater = key < rival || (rival != rival && key == key);
            const bool precedes = is_less || is_greater ? is_greater == $descending : other < run;
            low = precedes ? middle + 1 : low;
            high = precedes ? high : middle;
        }
        place += low;
    }
    if (place < $merged)
        $result[(row * ((runs + $ways - 1) / $ways) + run / $ways) * $merged + place] = position;
}
