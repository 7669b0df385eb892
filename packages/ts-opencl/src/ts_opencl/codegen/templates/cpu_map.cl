// Elementwise work. A tile is a piece of one row.
$uniform
for (int tile = first_tile; tile < last_tile; tile++) {
    const int row = tile / $pieces, begin = tile % $pieces * $piece, end = min(begin + $piece, $length);
    $loops
}
