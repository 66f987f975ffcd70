"""A batched rigid-body simulator: an environment per SIMD lane on a CPU, per thread on a GPU."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lavender_taichi.core import hooks
from lavender_taichi.core.enums import Backend, Status
from lavender_taichi.core.errors import (
    BackendError,
    ConfigError,
    LavenderError,
    ModelError,
    ModelWarning,
    ShapeError,
    SnapshotError,
)
from lavender_taichi.core.version import __version__ as __version__
from lavender_taichi.env.gymnasium_hook import register_with_gymnasium

if TYPE_CHECKING:
    from lavender_taichi import morphs, options
    from lavender_taichi.builder import PD, SensorConfig
    from lavender_taichi.engine.backends.start import init
    from lavender_taichi.engine.state.snapshot import Snapshot
    from lavender_taichi.env.base import LavenderEnv
    from lavender_taichi.env.process_vector import ProcessVectorEnv
    from lavender_taichi.env.randomness import seeded_rng
    from lavender_taichi.env.registry import list_envs, make, make_vec, register, spec
    from lavender_taichi.scene import (
        Actuator,
        Camera,
        Entity,
        Joint,
        Link,
        Scene,
        Sensor,
        Site,
        Tendon,
        look_rotation,
    )
else:
    # A package's first import binds its name here, which would hide the function `spec`.
    import lavender_taichi.spec as spec

    del spec

__all__ = [
    "PD",
    "Actuator",
    "Backend",
    "BackendError",
    "Camera",
    "ConfigError",
    "Entity",
    "Joint",
    "LavenderEnv",
    "LavenderError",
    "Link",
    "ModelError",
    "ModelWarning",
    "ProcessVectorEnv",
    "Scene",
    "Sensor",
    "SensorConfig",
    "ShapeError",
    "Site",
    "Snapshot",
    "SnapshotError",
    "Status",
    "Tendon",
    "cpu",
    "cuda",
    "gpu",
    "init",
    "list_envs",
    "look_rotation",
    "make",
    "make_vec",
    "metal",
    "morphs",
    "options",
    "register",
    "seeded_rng",
    "spec",
    "vulkan",
]

cpu, vulkan, cuda, metal, gpu = Backend

# Git on Windows checks the link to kernels/ out as a text file.
if Path(__file__).with_name("kernels").is_file():
    __path__.append(str(Path(__file__).parents[1]))


def __getattr__(name: str) -> Any:
    """The other names load NumPy, pydantic or more, so they are imported on first use."""
    home: Any
    match name:
        case "morphs":
            import lavender_taichi.morphs as home
        case "options":
            import lavender_taichi.options as home
        case "init":
            import lavender_taichi.engine.backends.start as home
        case "Snapshot":
            import lavender_taichi.engine.state.snapshot as home
        case "PD" | "SensorConfig":
            import lavender_taichi.builder as home
        case "LavenderEnv":
            import lavender_taichi.env.base as home
        case "ProcessVectorEnv":
            import lavender_taichi.env.process_vector as home
        case "seeded_rng":
            import lavender_taichi.env.randomness as home
        case "list_envs" | "make" | "make_vec" | "register" | "spec":
            import lavender_taichi.env.registry as home
        case _ if name in __all__:
            import lavender_taichi.scene as home
        case _:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return home if name in ("morphs", "options") else getattr(home, name)


def __dir__() -> list[str]:
    return __all__


def _load_viewer() -> Any:
    from lavender_taichi.viewer import Viewer
    from lavender_taichi.viewer.server import require_viser

    require_viser()
    return Viewer


def _load_exporter() -> Any:
    from lavender_taichi.web.export import export

    return export


hooks.load_viewer, hooks.load_exporter = _load_viewer, _load_exporter
register_with_gymnasium()
