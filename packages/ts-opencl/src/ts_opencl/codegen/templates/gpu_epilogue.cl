// As many columns of sums as fit are staged at once. Within a strip of those, a work-item keeps its column, and so is a
// member of that column's team if the epilogue reduces it.
enum { SPACING = $strip / $lanes };
local $T *const staged = (local $T *)scratch;
const int member = item / SPACING, line = first_row / $height, last_row = min(first_row + $height, $rows);
$uniform
for (int part = 0; part < $width / $staged; part++) {
    barrier(CLK_LOCAL_MEM_FENCE);
    $stage
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
    for (int strip = 0; strip < $staged; strip += $strip) {
        const int offset = strip + item % SPACING * $lanes, wanted = first_column + part * $staged + offset;
        const bool is_real = wanted < $columns;
        const int column = min(wanted, $columns - $lanes);
        $work
    }
}
#ifdef POCL_DEVICE_ADDRESS_BITS
barrier(CLK_LOCAL_MEM_FENCE);  // or PoCL sends the whole group the way that its first work-item takes
#endif
