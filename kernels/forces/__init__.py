"""Actuators, springs and fluids."""
