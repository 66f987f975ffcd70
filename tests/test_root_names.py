"""The names of `lavender_taichi` itself, most of which are imported on first use."""

import inspect

import lavender_taichi as lt
from lavender_taichi.spec import parts  # noqa: F401 - its package has the name of a function


def test_no_package_hides_a_public_name():
    modules = {name for name in lt.__all__ if inspect.ismodule(getattr(lt, name))}
    assert modules == {"morphs", "options"}
