// Reductions over one extent, and the elementwise work around them. A tile is a block of one line's columns.
$uniform
for (int tile = first_tile; tile < last_tile; tile++) {
    const int line = tile / $blocks;
    $bounds
    $work
}
