"""Errors, enums, paths and other small things that every layer uses. This file imports nothing."""
