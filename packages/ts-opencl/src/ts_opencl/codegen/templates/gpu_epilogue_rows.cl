// A work-item's rows of a strip. The slices of a small tile are added up here.
for (int row = first_row + member; is_real && row < last_row; row += $group / SPACING)
    if ($result_exists) {
        const int result_row = $result_row;
        local const $T *const place = staged + (row - first_row) * $line + offset;
        $V total = *(local const $V *)place;
#pragma unroll
        for (int other = 1; other < $slices; other++)
            total += *(local const $V *)(place + other * $height * $line);
        $repair
        $work
    }
