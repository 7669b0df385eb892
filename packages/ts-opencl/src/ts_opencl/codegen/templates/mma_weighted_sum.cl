// Adds the other rows, under some weights, to a warp's sums. Each lane already has the weights that it must give.
#pragma unroll
for (int k = 0; k < OTHER; k += 16) {
    uint a[4], b[4];
#pragma unroll
    for (int at = 0; at < 4; at++)
        a[at] = as_uint($to((float2)($weights[k / 2 + 2 * at], $weights[k / 2 + 2 * at + 1])));
#pragma unroll
    for (int j = 0; j < $length; j += 16) {
        load_columns(b, other_$which + (k + lane % 16) * ($length + PADDING) + j + lane / 16 * 8);
        add_product_${kind}_$depth_at_once($sums + j / 2, a, b);
        add_product_${kind}_$depth_at_once($sums + j / 2 + 4, a, b + 2);
    }
}
