"""Running an experiment, and its folder."""
