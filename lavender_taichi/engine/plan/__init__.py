"""What the kernels need beside the model, worked out once."""
