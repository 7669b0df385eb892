// A work-item's pieces of one step of a factor. Those outside the matrix, or in a convolution's padding, are zeros.
#pragma unroll 8
for (int n = 0; n < $copies; n++) {
    const uint within = item % $per_line * $piece, line = item / $per_line + n * $lines_at_once;
#if $along_k
    const int $index = first_$index + line, k = first_k + within;
#else
    const int $index = first_$index + line / $step * $line + within;
    const int k = first_k + (item / $per_line + n * $lines_at_once % $step) % $step;
#endif
    if ($has_spare_items && line * $line >= $size * $step)
        break;
    const bool exists = $is_inside && k < k_end && ($exists);
    global const ushort *const planes[] = {$each_plane};
#pragma unroll
    for (int plane = 0; plane < $planes; plane++) {
        local uchar *const to = next + plane * $plane_bytes + $start + swizzled(2 * (line * $line + within), $line);
        global const ushort *const from = planes[plane] + (exists ? $address : 0);
#if !$is_async
        *(local $Piece *)to = exists ? *(global const $Piece *)from : ($Piece)0;
#elif $piece == 8
        start_copy_in("cg", to, from, 16, exists);
#else
        start_copy_in("ca", to, from, 2 * $piece, exists);
#endif
    }
}
