// Puts what was fetched into local memory, where each k is one line.
#pragma unroll
for (int n = 0; n < $loads; n++)
    if ($size * $step >= $group * $lanes || item < $size * $step / $lanes) {
        local $T *const to = shared + side + $start + ($down) * ($size + 4) + $across;
#if $along_k && $lanes > 1
        const $V vector = $widened(next_$name[n]);
        to[0] = vector.x, to[$size + 4] = vector.y;
#if $lanes == 4
        to[2 * ($size + 4)] = vector.z, to[3 * ($size + 4)] = vector.w;
#endif
#else
        *(local $V *)to = $widened(next_$name[n]);
#endif
    }
