"""The rows of the constraints, and their solution."""
