"""The reader of URDF, the robot format of ROS. `docs/urdf.md` lists what it takes."""

from lavender_taichi.loaders.urdf.findings import UrdfError
from lavender_taichi.loaders.urdf.reader import is_urdf, load_urdf

__all__ = ["UrdfError", "is_urdf", "load_urdf"]
