// Scores become weights again, and the weights' gradients become those of the products.
#pragma unroll
for (int at = 0; at < SCORES; at++) {
    const int own = min(first_own + (int)own_row + at / 2 % 2 * 8, own_count - 1);
    const int wanted = first_other + at / 4 * 8 + lane % 4 * 2 + at % 2, other = $may_overhang ? min(wanted, other_count - 1) : wanted;
    const int i = $owns_keys ? other : own, column = $owns_keys ? own : other;
    const float greatest = $greatest, share = $share, total = $total;
    $steps
    scores[at] = other == wanted ? $weight : 0;
    grads[at] = other == wanted ? $grad : 0;
}
