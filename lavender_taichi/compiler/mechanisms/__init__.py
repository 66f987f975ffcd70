"""Actuators, tendons and equalities."""
