"""Exact derivatives of steps, worked out on a second batch."""
