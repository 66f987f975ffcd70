"""What this machine can run on."""
