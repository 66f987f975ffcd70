"""The methods of `Scene`, by subject."""
