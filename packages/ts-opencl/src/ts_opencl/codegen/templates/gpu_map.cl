// Elementwise work. Neighbouring work-items take neighbouring elements.
#pragma unroll
for (int repeat = 0; repeat < $repeats; repeat++) {
    const int at = (tile * $repeats + repeat) * 256 + get_local_id(0);
    if (at < $size) {
        $uniform
        $work
    }
}
