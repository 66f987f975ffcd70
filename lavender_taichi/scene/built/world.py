"""What a scene and its handles share: the simulation, once it is built."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from lavender_taichi.core.arrays import Array, Indices, alike, is_tensor, namespace
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.locking import FairLock
from lavender_taichi.core.masks import Mask
from lavender_taichi.engine.backends.batch import Envs
from lavender_taichi.engine.simulation import Rows, Simulation
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.data.parameter_fields import Parameter
from lavender_taichi.model.tables import Model
from lavender_taichi.scene.cameras.visualizer import Visualizer
from lavender_taichi.scene.selection import Selection, require_rotations

_NOT_BUILT = "the scene is not built yet: call scene.build(n_envs=...) first"


class Watcher(Protocol):
    """What wants a say in a scene's steps, such as a viewer or a replay."""

    def close(self) -> None:
        """It must then leave the scene's `watchers`."""

    def _around_steps(self, wanted: int, step: Callable[[int], int]) -> int:
        """Call `step` once, for 1 to `wanted` steps. Both return how many were taken."""


class World:
    built: Simulation | None

    def __init__(self) -> None:
        self.lock = FairLock()  # of the scene, its handles and its simulation
        self.in_env = False  # whether a `CodeSceneEnv` is running it
        self.watchers: list[Watcher] = []
        self.viewer: Any = None  # the watcher that is a `Viewer`
        self._visualizer: Visualizer | None = None
        self.release()

    def start(self, visualizer: Visualizer, n_envs: int) -> None:
        self.built, self._visualizer, self.n_envs = visualizer.simulation, visualizer, n_envs

    def release(self) -> None:
        for watcher in self.watchers.copy():
            watcher.close()
        if self._visualizer:
            self._visualizer.close()
        self.built, self._visualizer, self.n_envs = None, None, 0
        self.paths: dict[int, Floats] = {}  # points along the last that was planned, if watched
        self.task: Any = None  # the `LavenderEnv` whose scene it is
        self.commanded = False  # whether any dof was ever taken from its actuators
        self.detached: set[str] = set()  # inputs that lost a gradient since the last was asked for
        for cached in ("actuated_dofs", "_quaternion_starts"):
            vars(self).pop(cached, None)

    def freeze(self) -> Callable[[Callable[[], Any]], Any]:
        """Returns a function that calls a getter as of now, even after a change or a `release`."""
        simulation, visualizer, n_envs = self.simulation, self.visualizer, self.n_envs
        state, render_state = simulation.history.now(), visualizer.state

        def read(getter: Callable[[], Any]) -> Any:
            present = self.built, self._visualizer, self.n_envs, visualizer.state
            try:
                self.start(visualizer, n_envs)
                visualizer.state = render_state
                with simulation.at(state):
                    return getter()
            finally:
                self.built, self._visualizer, self.n_envs, visualizer.state = present

        return read

    def forget(self, envs: Envs) -> None:
        """Their state has jumped, so cameras' frames and the last substep's trace are void."""
        if self.paths or self.visualizer.state.frames:
            gone = envs.indices if isinstance(envs, Mask) else envs
            self.visualizer.forget(gone)
            self.paths = {k: v for k, v in self.paths.items() if gone is not None and k not in gone}
        if self.simulation.profile:
            self.simulation.write(Data.traced_counts, np.zeros(4, np.int32), envs)

    @property
    def simulation(self) -> Simulation:
        if self.built is None:
            raise ConfigError(_NOT_BUILT)
        return self.built

    @property
    def visualizer(self) -> Visualizer:
        if self._visualizer is None:
            raise ConfigError(_NOT_BUILT)
        return self._visualizer

    @property
    def model(self) -> Model:
        return self.simulation.model

    @cached_property
    def actuated_dofs(self) -> Ints:
        return self._dofs_driven_by(np.arange(len(self.model.actuator), dtype=np.int32))

    @cached_property
    def _quaternion_starts(self) -> list[int]:
        joint = self.model.joint
        starts = joint.qpos_start + 3 * (joint.type == JointType.FREE)
        return list(map(int, starts[joint.type <= JointType.BALL]))

    def _dofs_driven_by(self, actuators: Ints) -> Ints:
        table, dofs = self.model.actuator, self.model.term.dof.tolist()
        runs = zip(table.term_start[actuators], table.term_count[actuators], strict=True)
        return np.array(
            sorted({d for start, count in runs for d in dofs[start : start + count]}), np.int32
        )

    def select(self, envs_idx: Indices) -> Selection:
        """For work on the host, to which a mask on a GPU is copied."""
        (runtime := self.simulation.runtime).require_current()
        return Selection.of(self.n_envs, envs_idx, runtime, self.detached)

    def choose(self, envs_idx: Indices) -> Selection:
        """For work that only fetches and writes, so that a mask on a GPU can stay there."""
        (runtime := self.simulation.runtime).require_current()
        return Selection.of(self.n_envs, envs_idx, runtime, self.detached, on_device=True)

    def get(self, field: Field[Any], envs_idx: Indices, rows: Rows = None, *shape: int) -> Array:
        selection = self.choose(envs_idx)
        return selection.give(self.simulation.fetch(field, selection.envs, rows), *shape)

    def set(
        self, field: Field[Any], name: str, given: Any, envs_idx: Indices, rows: range | Ints
    ) -> None:
        """Some rows for which any finite values will do."""
        selection = self.choose(envs_idx)
        values = selection.pass_on(name, given, len(rows) * field.width)
        self.simulation.write(field, values, selection.envs, rows)

    def set_parameter(
        self, parameter: Parameter[Any], values: Floats, selection: Selection, rows: Rows
    ) -> None:
        """With values that its key has checked."""
        self.simulation.write(parameter, values, selection.envs, rows)
        if parameter.reweighs:
            self.simulation.reweigh(selection.envs)

    def command(self, command: Command, targets: Any, selection: Selection, dofs: Ints) -> None:
        self.commanded |= len(dofs) > 0
        self.simulation.write(Data.command_target, targets, selection.envs, dofs)
        self.simulation.write(Data.command, np.full(len(dofs), command), selection.envs, dofs)

    def command_impedance(
        self, position: Floats, law: list[Floats | None], selection: Selection, dofs: Ints
    ) -> None:
        """`law` is a velocity, a force, kp and kv. None is 0, or for a gain the dof's own."""
        for k, gain in ((2, Data.kp), (3, Data.kv)):
            if law[k] is None:
                law[k] = self.simulation.fetch(gain, selection.envs, dofs)
        parts = alike(*(np.zeros(len(dofs)) if part is None else part for part in law))
        columns = list(map(selection.rows, parts))
        rows = namespace(parts[0]).stack(columns, axis=-1).reshape(selection.count, 4 * len(dofs))
        self.simulation.write(Data.command_impedance, rows, selection.envs, dofs)
        self.command(Command.IMPEDANCE, position, selection, dofs)

    def set_ctrl(self, ctrl: Any, selection: Selection, actuators: Ints | None = None) -> None:
        """Drive all actuators or some, which get their dofs back."""
        self.simulation.write(Data.ctrl, ctrl, selection.envs, actuators)
        if self.commanded:
            self.hand_back(
                selection, None if actuators is None else self._dofs_driven_by(actuators)
            )

    def hand_back(self, selection: Selection, dofs: Ints | None = None) -> None:
        """Let the actuators drive their dofs again."""
        if self.commanded:
            dofs = self.actuated_dofs if dofs is None else dofs
            self.simulation.write(
                Data.command, np.full(len(dofs), Command.ACTUATORS), selection.envs, dofs
            )

    def set_qpos(self, qpos: Floats, selection: Selection, rows: range | Ints) -> None:
        """Set ascending coordinates that split no quaternion."""
        self.check_qpos(qpos, rows)
        self.simulation.write(Data.qpos, qpos, selection.envs, rows)
        self.simulation.clear_warm_starts(selection.envs)

    def check_qpos(self, qpos: Floats, rows: range | Ints) -> None:
        starts = [bisect_left(rows, start) for start in self._quaternion_starts if start in rows]
        if starts and not is_tensor(qpos):
            require_rotations("qpos", qpos[..., [range(start, start + 4) for start in starts]])
