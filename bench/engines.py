"""Our engine, MuJoCo's threaded batch runner and MuJoCo Warp, behind one interface."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import mujoco
import mujoco.batch
import numpy as np
from numpy.typing import NDArray

import lavender_taichi as lt

Array = NDArray[Any]
FRANKA = "xml/franka_emika_panda/panda.xml"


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


def random_controls(model: Any, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """Servos stray a tenth of their range from the start, and motors use all of theirs."""
    low, high = np.where(model.actuator_ctrllimited, model.actuator_ctrlrange.T, [[-1], [1]])
    reach = (high - low) * np.where(model.actuator_biastype, 0.1, 0.5)
    noise = rng.uniform(-reach, reach, (*shape, model.nu))
    return np.clip(start_of(model)[1] + noise, low, high).astype(np.float32)


class Lavender:
    def __init__(self, path: Path, model: Any, n_envs: int, qpos: Array | None = None) -> None:
        self.scene = lt.Scene.from_file(path)
        self.scene.build(n_envs=n_envs)
        self.scene.set_qpos(start_of(model)[0] if qpos is None else qpos)

    def advance(self, ctrl: Array, steps: int) -> Array:
        self.scene.set_ctrl(ctrl)
        self.scene.step(steps)
        return self.scene.get_qpos()

    def contacts(self) -> float:
        return float(self.scene.get_solver_report()["contacts"].mean())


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


class MujocoWarp:
    """On Warp's default device, with the file's solver settings. On a GPU a step is a graph."""

    def __init__(self, model: Any, n_envs: int, qpos: Array | None = None, **room: int) -> None:
        import mujoco_warp
        import warp

        data = mujoco.MjData(model)
        data.qpos = start_of(model)[0] if qpos is None else qpos
        mujoco.mj_forward(model, data)
        self._model, self._data = (
            mujoco_warp.put_model(model),
            mujoco_warp.put_data(model, data, nworld=n_envs, **room),
        )
        self._model.opt.warn_overflow = False  # its kernels would print, which is slow
        self._step: Callable[[], object] = lambda: mujoco_warp.step(self._model, self._data)
        if warp.get_device().is_cuda:
            with warp.ScopedCapture() as capture:
                self._step()
            self._step = lambda: warp.capture_launch(capture.graph)

    def advance(self, ctrl: Array, steps: int) -> Array:
        self._data.ctrl.assign(ctrl)
        for _ in range(steps):
            self._step()
        return np.asarray(self._data.qpos.numpy())

    def contacts(self) -> float:
        return float(self._data.nacon.numpy()[0] / self._data.nworld)

    def short_of_room(self) -> float:
        """The share of environments that have had to drop contacts or rows."""
        from mujoco_warp import OverflowType as Kind

        kinds = Kind.NEFC | Kind.NJMAX_NNZ | Kind.BROADPHASE | Kind.NARROWPHASE | Kind.CCD
        return float(np.mean(self._data.overflow.numpy() & int(kinds) != 0))
