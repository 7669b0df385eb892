// Combines a team's totals as a tree, and gives the result to every member.
{
    local $T *const totals = (local $T *)scratch;
    totals[item] = $total;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int reach = $team / 2; reach > 0; reach /= 2) {
        if (member < reach) {
            const $T other = totals[item + reach * SPACING];
            $combine
            totals[item] = $total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    $total = totals[item - member * SPACING];
    barrier(CLK_LOCAL_MEM_FENCE);
}
