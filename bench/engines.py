"""Our engine and MuJoCo's threaded batch runner behind one interface."""

from pathlib import Path
from typing import Any, Protocol

import mujoco
import mujoco.batch
import numpy as np
from numpy.typing import NDArray

import lavender_taichi as lt

Array = NDArray[Any]


class Engine(Protocol):
    def advance(self, ctrl: Array, steps: int) -> Array:
        """Returns the positions, so that the work has to be finished."""

    def contacts(self) -> float:
        """The mean number in an environment."""


def start_of(model: Any) -> tuple[Array, Array]:
    """The positions and controls of the first keyframe, or else those that the file starts with."""
    if model.nkey:
        return model.key_qpos[0], model.key_ctrl[0]
    return model.qpos0, np.zeros(model.nu)


class Lavender:
    def __init__(self, path: Path, model: Any, n_envs: int) -> None:
        self._scene = lt.Scene.from_file(path)
        self._scene.build(n_envs=n_envs)
        self._scene.set_qpos(start_of(model)[0])

    def advance(self, ctrl: Array, steps: int) -> Array:
        self._scene.set_ctrl(ctrl)
        self._scene.step(steps)
        return self._scene.get_qpos()

    def contacts(self) -> float:
        return float(self._scene.get_solver_report()["contacts"].mean())


class MujocoBatch:
    def __init__(self, model: Any, n_envs: int, threads: int) -> None:
        self._model, self._batch = model, mujoco.batch.Batch(model, n_envs, threads)
        self._qpos, self._ctrl = self._batch.bind("qpos"), self._batch.bind("ctrl")
        self._qpos[:] = start_of(model)[0]

    def advance(self, ctrl: Array, steps: int) -> Array:
        self._ctrl[:] = ctrl
        self._batch.step(nstep=steps)
        return np.array(self._qpos)

    def contacts(self) -> float:
        data, counts = mujoco.MjData(self._model), []
        for data.qpos in self._qpos[:1024]:
            mujoco.mj_fwdPosition(self._model, data)
            counts.append(int((data.contact.efc_address >= 0).sum()))
        return float(np.mean(counts))
