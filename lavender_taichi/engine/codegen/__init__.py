"""From stages to machine code, and the cache of that code."""
