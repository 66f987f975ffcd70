"""Questions about motion that move nothing: inverse kinematics, clearances and paths."""
