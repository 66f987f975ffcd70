"""Fits a model's parameters to a log of its motion: `lavender fit`."""
