// One element of one row. It is copied as bits, which serves every dtype.
const int row = $indices[item / $inner];
if (row >= 0)
    ((global $bits *)$result)[row * $inner + item % $inner] = ((global const $bits *)$rows)[item];
