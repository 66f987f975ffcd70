"""From an experiment to what is run."""
