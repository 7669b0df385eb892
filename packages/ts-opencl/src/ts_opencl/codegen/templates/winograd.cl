// One patch, in one vector of channels, times a small constant matrix on both sides. A patch is the pixels of a tile, the
// taps of a filter, or one element of each plane. Pixels outside the image are zeros.
enum { PIXELS, TAPS, PLANES };
const float weights[$outputs][$inputs] = {$weights};
const int patch = item / $blocks, channel = item % $blocks * vec_step($V), own = patch * $channels + channel;
const int x = patch % $x_tiles * $side - $x_before, y = patch / $x_tiles % $y_tiles * $side - $y_before;
const int corner = ((patch / $x_tiles / $y_tiles * $y_size + y) * $x_size + x) * $channels + channel;
$V halfway[$outputs][$inputs];
#pragma unroll
for (int j = 0; j < $inputs; j++) {
    $V column[$inputs];
#pragma unroll
    for (int i = 0; i < $inputs; i++) {
        const int at = $reads == PIXELS ? corner + (i * $x_size + j) * $channels : own + (i * $inputs + j) * ($reads == TAPS ? $tap : $plane);
        const bool exists = $reads != PIXELS || ((uint)(y + i) < $y_size && (uint)(x + j) < $x_size);
        column[i] = exists ? $from_source(*(global const $source_vector *)($source + at)) : ($V)0;
    }
#pragma unroll
    for (int i = 0; i < $outputs; i++) {
        halfway[i][j] = -0.f;
#pragma unroll
        for (int k = 0; k < $inputs; k++)
            if (weights[i][k] != 0)
                halfway[i][j] += weights[i][k] * column[k];
    }
}
#pragma unroll
for (int i = 0; i < $outputs; i++)
#pragma unroll
    for (int j = 0; j < $outputs; j++) {
        $V total = -0.f;
#pragma unroll
        for (int k = 0; k < $inputs; k++)
            if (weights[j][k] != 0)
                total += weights[j][k] * halfway[i][k];
        const int at = $writes == PIXELS ? corner + (i * $x_size + j) * $channels : own + (i * $outputs + j) * ($writes == TAPS ? $tap : $plane);
        if ($writes != PIXELS || (y + i < $y_size && x + j < $x_size))
            *(global $V *)($result + at) = total;
    }
