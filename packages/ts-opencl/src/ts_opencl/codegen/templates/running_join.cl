// One element's total within its span, joined to that of the spans before it.
const int outer = item / $inner / $count, span = item / $inner % $count / $span;
const $T own = $totals[item];
$result[item] = span ? $earlier[(outer * ($spans - 1) + span - 1) * $inner + item % $inner] $operator own : own;
