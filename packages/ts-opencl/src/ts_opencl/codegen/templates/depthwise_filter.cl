// The gradient for one row of a depthwise filter, in one vector of channels, from one chunk of output pixels.
const int block = item % $blocks, y_tap = item / $blocks % $y_taps;
const int begin = item / $blocks / $y_taps * $chunk, end = min(begin + $chunk, $pixels);
$V totals[$x_taps];
#pragma unroll
for (int x_tap = 0; x_tap < $x_taps; x_tap++)
    totals[x_tap] = 0;

for (int line = begin / $x_outputs; line * $x_outputs < end; line++) {
    const int y = line % $y_outputs * $y_stride - $y_before + y_tap * $y_dilation;
    if ((uint)y >= $y_size)
        continue;
    const int first = line * $x_outputs, image_line = line / $y_outputs * $y_size + y;
    global const $images_vector *const pixels = (global const $images_vector *)$images + image_line * $x_size * $blocks + block;
    for (int column = max(begin - first, 0); column < min(end - first, $x_outputs); column++) {
        const $V weight = $from_grad(((global const $grad_vector *)$grad)[(first + column) * $blocks + block]);
#pragma unroll
        for (int x_tap = 0; x_tap < $x_taps; x_tap++) {
            const int x = column * $x_stride - $x_before + x_tap * $x_dilation;
            if ((uint)x < $x_size)
                totals[x_tap] += $from_images(pixels[x * $blocks]) * weight;
        }
    }
}

#pragma unroll
for (int x_tap = 0; x_tap < $x_taps; x_tap++)
    ((global $V *)$result)[(item / $blocks * $x_taps + x_tap) * $blocks + block] = totals[x_tap];
