"""Lays out a batch of environments, and runs kernels over it on a backend."""
