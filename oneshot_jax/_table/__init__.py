"""What `TableModel` does on the host, between DataFrames and the kernels of `bayesnet`."""
