"""A batched rigid-body simulator for robotics."""
