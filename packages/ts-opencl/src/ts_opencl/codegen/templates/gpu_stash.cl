// Puts what was fetched into local memory, where each k is one line.
#pragma unroll
for (int n = 0; n < $loads; n++)
    if ($size * $step >= 256 * $lanes || item < $size * $step / $lanes) {
        local $T *const to = shared + side + $start + ($down) * ($size + 4) + $across;
#if $along_k && $lanes == 4
        const $V four = next_$name[n];
        to[0] = four.x, to[$size + 4] = four.y, to[2 * ($size + 4)] = four.z, to[3 * ($size + 4)] = four.w;
#else
        *(local $V *)to = next_$name[n];
#endif
    }
