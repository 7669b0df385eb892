// An infinity meets the zeros of the other factor's lesser planes, so a sum that is NaN is done again the plain way.
if ($is_spoilt) {
    const int first = column;
#pragma unroll 1
    for (int column = first; column < first + $lanes; column++) {
        float sum = 0;
#pragma unroll 1
        for (int k = k_begin; k < k_end; k++)
            sum += ($exists ? $left : 0) * ($right);
        total = $shifted;
    }
}
