// Where one segment starts among the sorted entries.
int low = 0, high = $entries;
while (low < high) {
    const int middle = low + (high - low) / 2;
    const bool is_before = $ids[$order[middle]] < item;
    low = is_before ? middle + 1 : low;
    high = is_before ? high : middle;
}
$result[item] = low;
