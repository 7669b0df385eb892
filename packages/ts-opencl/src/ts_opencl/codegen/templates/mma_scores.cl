// The products of a warp's own rows with the others.
#pragma unroll
for (int k = 0; k < $length; k += 16) {
    uint a[4], b[4];
    load_rows(a, own_$which + (item / 32 * 16 + lane % 16) * ($length + PADDING) + k + lane / 16 * 8);
#pragma unroll
    for (int j = 0; j < OTHER; j += 16) {
        load_rows(b, other_$which + (j + lane / 16 * 8 + lane % 8) * ($length + PADDING) + k + lane / 8 % 2 * 8);
        add_product_${kind}_$depth_at_once($sums + j / 2, a, b);
        add_product_${kind}_$depth_at_once($sums + j / 2 + 4, a, b + 2);
    }
}
