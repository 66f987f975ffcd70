"""A task's step as machine code, for large batches on a CPU.

Hooks that run on tensors never branch on data, so one run on traced arrays records all that a step
does in one environment. The code has NumPy's types and roundings, and gives its results.
"""
