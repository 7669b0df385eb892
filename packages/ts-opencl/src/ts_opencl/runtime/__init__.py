"""Building kernels, and running them on a device."""
