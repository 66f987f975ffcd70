"""What a scene is made of, before it is compiled."""
