// One element. In the last row of a run of equal keys, it adds up its column of the run, from the first row on.
const int row = item / $inner, key = $keys[row];
$T total = 0;
if (row + 1 == $count || $keys[row + 1] != key) {
    int first = row;
    while (first > 0 && $keys[first - 1] == key)
        first--;
    // Blocks of rows are summed apart, so that a long run keeps its accuracy.
    for (; first <= row; first += 1024) {
        $T part = 0;
        for (int at = first; at <= min(row, first + 1023); at++)
            part += $rows[at * $inner + item % $inner];
        total += part;
    }
}
$result[item] = total;
