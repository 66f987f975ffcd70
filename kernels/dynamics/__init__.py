"""Kinematics, the mass matrix and bias forces."""
