// An infinity cannot be split into parts, so a sum that is not finite is done again the plain way.
if (isnan(dot(total, ($V)0))) {
    total = 0;
#pragma unroll 1
    for (int k = k_begin; k < k_end; k++) {
        global const float *const from = $right + ($right_depth) + column * $right_step;
        total += ($left_exists ? $left[($left_row) + ($left_depth)] : 0) * ($V)($right_lanes);
    }
}
