"""Which kernels run, in which order, and on which arrays."""
