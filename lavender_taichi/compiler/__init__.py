"""Validates a `SceneSpec` and makes the frozen `Model` that kernels read."""

from lavender_taichi.compiler.assembly import compile_model

__all__ = ["compile_model"]
