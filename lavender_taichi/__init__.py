"""A batched rigid-body simulator: an environment per SIMD lane on a CPU, per thread on a GPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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
from lavender_taichi.env.task_ids import register_with_gymnasium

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

__version__ = "0.1.0"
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

# These load NumPy, pydantic or more, so they are imported on first use.
_HOMES = {
    "init": "engine.backends.start",
    "Snapshot": "engine.state.snapshot",
    **dict.fromkeys(["Camera", "look_rotation"], "scene"),
    "LavenderEnv": "env.base",
    "ProcessVectorEnv": "env.process_vector",
    "seeded_rng": "env.randomness",
    **dict.fromkeys(["list_envs", "make", "make_vec", "register", "spec"], "env.registry"),
    **dict.fromkeys(["PD", "SensorConfig"], "builder"),
    **dict.fromkeys(
        ["Actuator", "Entity", "Joint", "Link", "Scene", "Sensor", "Site", "Tendon"], "scene"
    ),
}


def __getattr__(name: str) -> Any:
    if name in ("morphs", "options"):
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


register_with_gymnasium()
