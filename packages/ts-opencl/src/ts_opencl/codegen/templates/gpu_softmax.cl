// Scores become weights, relative to each query's greatest score so far. Its earlier sums are rescaled to that.
float most[2] = {greatests[0], greatests[1]}, shifts[2], rescalings[2];
#pragma unroll
for (int at = 0; at < SCORES; at++) {
    const int i = min(first_own + (int)own_row + at / 2 % 2 * 8, own_count - 1);
    const int wanted = first_other + at / 4 * 8 + lane % 4 * 2 + at % 2, column = $may_overhang ? min(wanted, other_count - 1) : wanted;
    $scoring
    scores[at] = column == wanted ? scores[at] : -INFINITY;
    most[at / 2 % 2] = fmax(most[at / 2 % 2], scores[at]);
}
exchange[own_row * 4 + lane % 4] = most[0], exchange[(own_row + 8) * 4 + lane % 4] = most[1];
barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
for (int lower = 0; lower < 2; lower++) {
    const float4 four = ((local float4 *)exchange)[own_row + 8 * lower];
    const float greatest = fmax(fmax(four.x, four.y), fmax(four.z, four.w));
    shifts[lower] = greatest == -INFINITY ? 0 : greatest;
    float power = greatests[lower] - shifts[lower];
    $exponential
    rescalings[lower] = power, denominators[lower] *= power, greatests[lower] = greatest;
}
#pragma unroll
for (int at = 0; at < $value_depth / 2; at++)
    result_sums[at] *= rescalings[at / ($is_on_matrices ? 2 : 4) % 2];
#pragma unroll
for (int at = 0; at < SCORES; at++) {
    const int i = min(first_own + (int)own_row + at / 2 % 2 * 8, own_count - 1);
    const int wanted = first_other + at / 4 * 8 + lane % 4 * 2 + at % 2, column = $may_overhang ? min(wanted, other_count - 1) : wanted;
    float power = scores[at] - shifts[at / 2 % 2];
    $exponential
    denominators[at / 2 % 2] += scores[at] = power;
    $weighting
}
