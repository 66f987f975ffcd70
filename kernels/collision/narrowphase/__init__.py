"""Contact points of the pairs that the broadphase kept, a module for each family of shapes.

A contact lies midway between the two surfaces, and its normal points from geom a to geom b.
"""
