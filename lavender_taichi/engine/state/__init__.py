"""Parameters, starts and snapshots of environments."""
