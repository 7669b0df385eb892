"""Writing OpenCL C for tasks. What differs between CPUs and GPUs is in their schedules and templates."""
