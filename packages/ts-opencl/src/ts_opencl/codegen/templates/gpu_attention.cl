// A pass of attention. A group owns a block of queries, or of keys, and sweeps over the blocks of the others.
// Of each 8 others, lane 4g + t of a warp has the scores of 2t and 2t + 1 with its own rows g and g + 8.
enum { OWN = $own, OTHER = $other, PADDING = 16 / sizeof($Element), SCORES = OTHER / 2 };
enum { KEY_LINE = $depth + PADDING, VALUE_LINE = $value_depth + PADDING, WEIGHT_LINE = OTHER + 4 };
local $Element *const own_key = (local $Element *)scratch, *const own_value = own_key + OWN * KEY_LINE;
local $Element *const other_key = own_value + !$is_forward * OWN * VALUE_LINE, *const other_value = other_key + OTHER * KEY_LINE;
local float *const exchange = (local float *)(other_value + OTHER * VALUE_LINE), *const all_weights = exchange + 4 * OWN;
const uint item = get_local_id(0), lane = item % 32, own_row = item / 32 * 16 + lane / 4;
const int batch = tile / $owned, first_own = tile % $owned * OWN;
const int own_count = $owns_keys ? $keys : $queries, other_count = $owns_keys ? $queries : $keys;
$uniform
$own_loads

float result_sums[($is_forward ? $value_depth : $depth) / 2] = {0}, second_sums[$value_depth / 2] = {0};
float greatests[2] = {-INFINITY, -INFINITY}, denominators[2] = {0}, factors[2] = {1, 1}, unused;
#pragma unroll 1
for (int first_other = 0; first_other < other_count; first_other += OTHER) {
    barrier(CLK_LOCAL_MEM_FENCE);
    $other_loads
    barrier(CLK_LOCAL_MEM_FENCE);
    float scores[SCORES] = {0}, grads[SCORES] = {0};
    $products
    $work
    $sums
}

#if $is_forward
barrier(CLK_LOCAL_MEM_FENCE);
exchange[own_row * 4 + lane % 4] = denominators[0], exchange[(own_row + 8) * 4 + lane % 4] = denominators[1];
barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
for (int lower = 0; lower < 2; lower++) {
    const int i = first_own + own_row + 8 * lower;
    factors[lower] = 1 / dot(((local float4 *)exchange)[own_row + 8 * lower], (float4)1);
    if (i < own_count && lane % 4 == 0)
        $greatest = greatests[lower], $share = factors[lower];
}
#endif
$stores
