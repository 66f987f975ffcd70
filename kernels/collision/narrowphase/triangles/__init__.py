"""A fixed mesh's own triangles against any convex shape.

As on a heightfield, faces, edges and vertices are met one by one, and a hidden edge touches
nothing. But the surface has no inside and no up: both its sides push towards the shape's *eye*.
"""
