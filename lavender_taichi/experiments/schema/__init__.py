"""The keys of an experiment."""
