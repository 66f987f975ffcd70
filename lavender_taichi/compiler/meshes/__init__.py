"""The tables of triangles, for rays and for contacts."""
