"""A scene once it is built."""
