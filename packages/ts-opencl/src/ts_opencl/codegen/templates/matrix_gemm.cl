// A product on matrix instructions. While they work on one stage of local memory, later steps are being copied into the
// others. A warp's sums come in blocks of 16 by 8: lane 4g + t has columns 2t and 2t + 1 of rows g and g + 8.
// Of the nine pairs of three planes, six matter to a float32. The instructions round towards zero, so each step starts
// afresh with the least of those, and is then added to the sums. MatrixTiles explains the constants.
enum { AHEAD = $stages - 1 - $overlaps, WARP_ROWS = 16 * $warps_across, WARP_COLUMNS = $width / $warps_across };
enum { SUMS = WARP_ROWS * WARP_COLUMNS / 32, PAIRS = $planes > 1 ? 6 : 1 };
const int left_planes[] = {0, 0, 1, 1, 0, 2}, right_planes[] = {0, 1, 0, 1, 2, 0};
local uchar *const shared = (local uchar *)scratch + ($is_wgmma ? -local_address(scratch) % 1024 : 0);
const uint item = get_local_id(0), lane = item % 32;
const uint warp_row = item / 32 / $warps_across * WARP_ROWS, warp_column = item / 32 % $warps_across * WARP_COLUMNS;
const int tiles_across = ($columns + $width - 1) / $width, tiles_down = ($rows + $height - 1) / $height;
const int first_column = tile % tiles_across * $width, first_row = tile / tiles_across % tiles_down * $height;
const int batch = tile / tiles_across / tiles_down;
$setup
const int k_begin = $k_begin, k_end = $k_end;
float sums[SUMS] = {0}, step_sums[SUMS] = {0};

#pragma unroll 1
for (int stage = 0; stage < AHEAD; stage++) {
    local uchar *const next = shared + stage * $stage_bytes;
    const int first_k = k_begin + stage * $step;
    if (first_k < k_end) {
        $copies
    }
#if $copies_async
    end_copies();
#endif
}
#pragma unroll 1
for (int first_k = k_begin + AHEAD * $step, stage = 0; first_k < k_end + AHEAD * $step; first_k += $step) {
    local uchar *const current = shared + stage * $stage_bytes;
    local uchar *const next = shared + (stage + AHEAD < $stages ? stage + AHEAD : stage + AHEAD - $stages) * $stage_bytes;
    stage = stage + 1 < $stages ? stage + 1 : 0;
#if $copies_async
    await_copies(AHEAD - 1);
#endif
#if $is_wgmma
    publish_copies();
    barrier(CLK_LOCAL_MEM_FENCE);
    $multiply
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (first_k < k_end) {
        $copies
    }
#if $copies_async
    end_copies();
#endif
#if $is_wgmma
    await_products($overlaps);
#else
    $multiply
#endif
#pragma unroll
    for (int at = 0; at < ($planes > 1 ? SUMS : 0); at++) {
        read_after_products(step_sums[at]);
        sums[at] += step_sums[at];
    }
}
#if $overlaps
await_products(0);
#endif
#pragma unroll
for (int at = 0; at < SUMS; at++)
    read_after_products(sums[at]);

$epilogue
