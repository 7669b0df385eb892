// Fetches a work-item's share of one step of a factor that is `size` wide. Neighbours read neighbouring addresses.
$Stored next_$name[$loads];
#pragma unroll
for (int n = 0; n < $loads; n++) {
    const int $index = first_$index + $across, k = first_k + $down;
    next_$name[n] = $is_inside && k < k_end && ($exists) ? *(global const $Stored *)($pointer + ($address)) : ($Stored)0;
}
