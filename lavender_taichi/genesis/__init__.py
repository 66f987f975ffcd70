"""Genesis's rigid-body names, defaults and tensors: `import lavender_taichi.genesis as gs`."""

import logging
import random
from typing import Any

import numpy as np

try:
    import torch
except ImportError as error:
    raise ImportError("Genesis's API gives tensors, so it needs: pip install torch") from error

from lavender_taichi.core.enums import Backend
from lavender_taichi.core.errors import BackendError, ConfigError, LavenderError
from lavender_taichi.engine.backends import start
from lavender_taichi.genesis import (
    constants,
    materials,
    morphs,
    options,
    renderers,
    surfaces,
    textures,
    utils,
)
from lavender_taichi.genesis.arguments import Arguments, logger
from lavender_taichi.genesis.constants import JOINT_TYPE, constraint_solver, integrator
from lavender_taichi.genesis.scene import Scene
from lavender_taichi.genesis.utils.geom import *  # noqa: F403 - Genesis has them here too

__all__ = [
    "JOINT_TYPE", "Scene", "constraint_solver", "init", "integrator", "logger", "materials",
    "morphs", "options", "renderers", "surfaces", "textures", "utils",
]  # fmt: skip

cpu, gpu, cuda, amdgpu, metal = constants.backend
GenesisException = LavenderError
tc_int, np_int = torch.int32, np.int32
_BACKENDS = {cpu: Backend.cpu, cuda: Backend.cuda, amdgpu: Backend.vulkan, metal: Backend.metal}
_OF_INIT = ("backend", "device", "tc_float", "np_float", "EPS")


class InitOptions(Arguments):
    honoured = {"backend": None, "precision": "32", "seed": None, "logging_level": None}
    ignored = "debug eps theme logger_verbose_time performance_mode"


def init(**named: Any) -> None:
    """`gs.gpu` is a dedicated GPU, or else the CPU. It sets `gs.device`, `gs.tc_float` and more."""
    if not logger.hasHandlers():
        logger.addHandler(logging.StreamHandler())
    level = named.get("logging_level") or "info"
    logger.setLevel(level.upper() if isinstance(level, str) else level)
    given = InitOptions(**named)
    if given.backend not in (None, *constants.backend):
        raise ConfigError(f"backend must be gs.cpu, gs.gpu or the like, got {given.backend!r}")
    settings = {"precision": given.precision, "seed": given.seed or 0, "arrays": "torch"}
    try:
        start.init(_BACKENDS.get(given.backend), **settings)
    except BackendError:
        if given.backend in _BACKENDS:
            raise
        start.init(Backend.cpu, **settings)
    runtime = start.current()
    if given.backend == gpu and runtime.backend == Backend.cpu:
        logger.warning("no GPU can be used here, so gs.gpu falls back to the CPU")
    if given.seed is not None:
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(given.seed)
    floats = f"float{given.precision}"
    values = (
        next(key for key, each in _BACKENDS.items() if each == runtime.backend),
        torch.device(runtime.device),
        *(getattr(torch, floats), getattr(np, floats), float(np.finfo(floats).eps)),
    )
    globals().update(zip(_OF_INIT, values, strict=True))


def __getattr__(name: str) -> Any:
    cause = (
        "is set by gs.init()" if name in _OF_INIT else "is not in this layer; see docs/porting.md"
    )
    raise AttributeError(f"gs.{name} {cause}")
