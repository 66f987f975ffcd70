"""Which shapes touch, and where."""
