"""Warnings that point at the user's own line."""

import warnings
from inspect import currentframe
from traceback import walk_stack

from lavender_taichi.core.errors import ModelWarning


def warn_caller(message: str) -> None:
    """A `ModelWarning`, from the nearest caller outside this package."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    outside = (n for n, name in enumerate(modules, 1) if not name.startswith("lavender_taichi."))
    warnings.warn(message, ModelWarning, stacklevel=next(outside, 1))
