"""What a scene looks like: its shapes, materials and light."""
