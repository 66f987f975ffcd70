"""The tree of bodies and joints."""
