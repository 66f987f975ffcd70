"""Geoms, and the pairs of them that can touch."""
