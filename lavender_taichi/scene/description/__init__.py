"""What a scene was given."""
