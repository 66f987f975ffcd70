"""A batch of environments on each kind of device."""
