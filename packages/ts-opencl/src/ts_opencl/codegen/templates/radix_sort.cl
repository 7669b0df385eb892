// Sorts one row of unsigned keys, a byte at a time. Bytes in which all keys agree are skipped. The order is the first
// half of the row's result, and the second half is working space.
global const $K *const keys = $keys + item * $count;
global int *const order = $result + item * 2 * $count;
global int *from = order, *to = order + $count;
$K varying = 0;
for (int at = 0; at < $count; at++)
    varying |= keys[at] ^ keys[0], order[at] = at;
for (int shift = 0; shift < 8 * sizeof($K); shift += 8) {
    if (!(varying >> shift & 255))
        continue;
    int starts[257] = {0};
    for (int at = 0; at < $count; at++)
        starts[(keys[at] >> shift & 255) + 1]++;
    for (int digit = 0; digit < 256; digit++)
        starts[digit + 1] += starts[digit];
    for (int at = 0; at < $count; at++)
        to[starts[keys[from[at]] >> shift & 255]++] = from[at];
    global int *const sorted = to;
    to = from, from = sorted;
}
for (int at = 0; at < (from == order ? 0 : $count); at++)
    order[at] = from[at];
