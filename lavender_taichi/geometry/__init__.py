"""Meshes, hulls, solids and their inertia."""
