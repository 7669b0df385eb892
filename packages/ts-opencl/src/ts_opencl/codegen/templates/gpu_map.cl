// Elementwise work. Neighbouring work-items take neighbouring vectors, in each of a few rows that lie `stride` apart.
const uint item = tile * $group + get_local_id(0);
const int first_row = item / $across, column = item % $across * $lanes;
if (first_row < $stride) {
    $uniform
#pragma unroll
    for (int repeat = 0; repeat < $repeats; repeat++) {
        const int row = first_row + repeat * $stride;
        if (repeat && row >= $rows)
            break;
        $work
    }
}
