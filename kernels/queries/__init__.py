"""What is computed only when asked for."""
