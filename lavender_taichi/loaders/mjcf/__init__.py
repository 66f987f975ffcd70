"""The reader of MJCF, MuJoCo's model format. `docs/mjcf.md` lists what it takes."""

from lavender_taichi.loaders.mjcf.problems import mjcf_problems
from lavender_taichi.loaders.mjcf.reader import load_mjcf

__all__ = ["load_mjcf", "mjcf_problems"]
