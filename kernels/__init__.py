"""The physics: one algorithm per module, written once for every backend."""
