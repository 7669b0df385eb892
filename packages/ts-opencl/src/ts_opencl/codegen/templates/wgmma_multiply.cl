// Starts one step of a product. Each four warps have 64 rows of it.
begin_products();
#pragma unroll
for (int at = PAIRS * $step - 16; at >= 0; at -= 16) {
    const int pair = at / $step, k = at % $step;
    local uchar *const lefts = current + left_planes[pair] * $plane_bytes + item / 128 * 128 * $step;
    local uchar *const rights = current + right_planes[pair] * $plane_bytes + 2 * $height * $step;
    const ulong left = tile_descriptor(lefts + 2 * k * ($left_along_k ? 1 : $left_line), $left_line, $step);
    const ulong right = tile_descriptor(rights + 2 * k * ($right_along_k ? 1 : $right_line), $right_line, $step);
    if ($planes > 1 && at == PAIRS * $step - 16)
        start_product_${kind}_$width($target, left, right, 0, !$left_along_k, !$right_along_k);
    else
        start_product_${kind}_$width($target, left, right, 1, !$left_along_k, !$right_along_k);
}
end_products();
