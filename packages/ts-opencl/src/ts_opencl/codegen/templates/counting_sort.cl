// Groups entries by their ids. The result holds where each segment starts, one spare element, and then the order.
global int *const starts = $result, *const order = $result + $segments + 2;
for (int at = 0; at < $segments + 2; at++)
    starts[at] = 0;
for (int at = 0; at < $entries; at++)
    if ($ids[at] >= 0)
        starts[$ids[at] + 2]++;
for (int at = 0; at < $segments; at++)
    starts[at + 2] += starts[at + 1];
for (int at = 0; at < $entries; at++)
    if ($ids[at] >= 0)
        order[starts[$ids[at] + 1]++] = at;
