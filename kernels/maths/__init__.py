"""Vectors, quaternions and spatial algebra."""
