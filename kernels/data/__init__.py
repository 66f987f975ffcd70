"""What a stage reads and writes: the tables, and the fields of an environment."""
