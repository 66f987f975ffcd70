"""A heightfield against any convex shape, for all lanes at once.

Its faces, edges and vertices are met one by one. An edge or a vertex touches only along a normal
from which the surface falls away, so nothing catches on a hidden one. What is under the ground is
pushed out by the part of the surface straight above it.
"""
