"""Times the kernels on the CPU and on an accelerator, beside NumPy and NUTS."""
