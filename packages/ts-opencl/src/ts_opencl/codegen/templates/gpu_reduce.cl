// Reductions over one extent, and the elementwise work around them. A team of work-items shares each vector of results.
// Teams past the end shadow the last real one, so that every work-item reaches every barrier.
enum { TEAMS = $group / $team, SPACING = $members_are_neighbours ? 1 : TEAMS };
const int item = get_local_id(0);
const int member = item / SPACING % $team;
const int wanted = tile * TEAMS + ($members_are_neighbours ? item / $team : item % TEAMS);
const bool is_real = wanted < $results;
const int result = min(wanted, $results - 1), line = result / $across, column = result % $across * $lanes;
$bounds
$uniform
$work
// The whole team may have read what its first member now overwrites.
barrier(CLK_GLOBAL_MEM_FENCE);
if (is_real && member == 0) {
    $stores
}
#ifdef POCL_DEVICE_ADDRESS_BITS
barrier(CLK_LOCAL_MEM_FENCE);  // or PoCL sends the whole group the way that its first work-item takes
#endif
