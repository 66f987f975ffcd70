"""The compiled scene, as tables of NumPy arrays."""
