"""A camera's aim, lens and signal."""
