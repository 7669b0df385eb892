// One query's scores become weights, relative to its greatest score so far. Its earlier sums are rescaled to that.
$scoring
for (int at = count; at % 16; at++)
    scores[at] = -INFINITY;
float16 most = is_first ? -INFINITY : greatests[own];
for (int at = 0; at < count; at += 16) {
    const float16 next = *(local float16 *)(scores + at);
    most = next > most ? next : most;
}
const float8 eight = most.lo > most.hi ? most.lo : most.hi;
const float4 four = eight.lo > eight.hi ? eight.lo : eight.hi;
const float greatest = max(max(four.x, four.y), max(four.z, four.w)), shift = greatest == -INFINITY ? 0 : greatest;
float16 sum = 0;
for (int at = 0; at < count; at += 16) {
    float16 power = *(local float16 *)(scores + at) - shift;
    $exponential
    sum += *(local float16 *)(scores + at) = power;
}
if (!is_first) {
    float rescaling = greatests[own] - shift;
    $rescaling
    sum += denominators[own] * rescaling;
    for (int at = 0; at < VALUE_DEPTH; at += 16)
        *(local float16 *)(result_sums + own * VALUE_DEPTH + at) *= rescaling;
}
greatests[own] = greatest, denominators[own] = sum;
$weighting
