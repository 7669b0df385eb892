// A pass of attention. A tile owns a block of queries, or of keys, and sweeps over the blocks of the others.
enum { QUERIES = $query_block, KEYS = $key_block, DEPTH = $depth, VALUE_DEPTH = $value_depth };
enum { OWN = $owns_keys ? KEYS : QUERIES, OTHER = $owns_keys ? QUERIES : KEYS };
local float *const query_rows = (local float *)scratch, *const grad_rows = query_rows + QUERIES * DEPTH;
local float *const key_columns = grad_rows + QUERIES * VALUE_DEPTH, *const key_rows = key_columns + DEPTH * KEYS;
local float *const value_columns = key_rows + KEYS * DEPTH, *const value_rows = value_columns;
local float *const all_scores = value_columns + VALUE_DEPTH * KEYS, *const all_grads = all_scores + QUERIES * KEYS;
local float *const result_sums = all_grads + QUERIES * KEYS, *const second_sums = result_sums + OWN * DEPTH;
local float16 *const denominators = (local float16 *)(second_sums + OWN * VALUE_DEPTH);
local float *const greatests = (local float *)(denominators + QUERIES);
$uniform

for (int tile = first_tile; tile < last_tile; tile++) {
    const int batch = tile / $owned, first_own = tile % $owned * OWN;
    const int owned = min(($owns_keys ? $keys : $queries) - first_own, (int)OWN);
    for (int first_other = 0; first_other < ($owns_keys ? $queries : $keys); first_other += OTHER) {
        const bool is_first = first_other == 0;
        const int first_query = $owns_keys ? first_other : first_own, last_query = min(first_query + QUERIES, $queries);
        const int first_key = $owns_keys ? first_own : first_other, last_key = min(first_key + KEYS, $keys);
        const int rows = last_query - first_query, count = last_key - first_key;
        if ($owns_keys || is_first) {
            $query
            $grad
        }
        if (!$owns_keys || is_first) {
            $transposed_key
#if $is_forward
            $value
#else
            $transposed_value
#endif
#if !$is_forward && !$owns_keys
            $key
#endif
        }

        block_product_$lines(all_scores, false, query_rows, DEPTH, 1, key_columns, KEYS, rows, count, DEPTH);
#if !$is_forward
        block_product_$lines(all_grads, false, grad_rows, VALUE_DEPTH, 1, value_columns, KEYS, rows, count, VALUE_DEPTH);
#endif
        for (int own = 0; own < rows; own++) {
            const int i = first_query + own;
            local float *const scores = all_scores + own * KEYS, *const grads = all_grads + own * KEYS;
            $work
        }
#if $is_forward
        block_product_$lines(result_sums, !is_first, all_scores, KEYS, 1, value_rows, VALUE_DEPTH, rows, VALUE_DEPTH, count);
#elif $owns_keys
        block_product_$lines(result_sums, !is_first, all_grads, 1, KEYS, query_rows, DEPTH, count, DEPTH, rows);
        block_product_$lines(second_sums, !is_first, all_scores, 1, KEYS, grad_rows, VALUE_DEPTH, count, VALUE_DEPTH, rows);
#else
        block_product_$lines(result_sums, !is_first, all_grads, KEYS, 1, key_rows, DEPTH, rows, DEPTH, count);
#endif
    }

    for (int own = 0; own < owned; own++) {
        float factor = 1, unused;
#if $is_forward
        const int i = first_own + own;
        const float8 eight = denominators[own].lo + denominators[own].hi;
        $greatest = greatests[own], $share = factor = 1 / dot(eight.lo + eight.hi, (float4)1);
#endif
        $stores
    }
}
