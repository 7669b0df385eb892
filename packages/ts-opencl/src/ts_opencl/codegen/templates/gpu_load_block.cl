// A block of a matrix's rows. Zeros fill what lies outside it.
#pragma unroll 4
for (uint at = item * $piece; at < $SIDE * $padded; at += 2 * OWN * $piece) {
    const int row = at / $padded, column = at % $padded;
    const bool exists = first_$side + row < ${side}_count && column < $length;
    *(local $Piece *)(${side}_$which + row * ($padded + PADDING) + column) =
        $widened(exists ? *(global const $Stored *)($row + column) : ($Stored)0);
}
