"""Convolution, pooling, and the other ops that slide a window over their input."""
