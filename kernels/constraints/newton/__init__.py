"""Newton's method on the primal problem, whose unknown is the acceleration."""
