// Combines a team's totals as a tree with eight branches, and gives the result to every member.
{
    local $T *const totals = (local $T *)(scratch + $start);
    totals[item] = $total;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int left = $team; left > 1; left = (left + 7) / 8) {
        const int reach = (left + 7) / 8;
        if (member < reach) {
#pragma unroll
            for (int step = reach; step < left; step += reach) {
                const $T other = totals[item + step * SPACING];
                $combine
            }
            totals[item] = $total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    $total = totals[item - member * SPACING];
    barrier(CLK_LOCAL_MEM_FENCE);
}
