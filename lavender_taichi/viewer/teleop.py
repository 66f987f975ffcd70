"""Driving a robot from the page: sliders for its joints and actuators, and a target for a link."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lavender_taichi.builder.declarations import Kind
from lavender_taichi.core.arrays import Indices
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.model.tables import Model
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import entity_number_of, internals
from lavender_taichi.viewer.controls import Control, Target, Widgets, follow, show_target
from lavender_taichi.viewer.coupling import sharing_actuators, with_mimics
from lavender_taichi.viewer.frame import Frame

MOST_SLIDERS = 200  # of each kind
_NO_LINK = "(none)"


class Teleop:
    """Its commands go to every environment that is shown."""

    def __init__(
        self, scene: Scene, widgets: Widgets, frame: Callable[[], Frame], paused: Callable[[], bool]
    ) -> None:
        self._scene, self._world, self._frame, self._paused = (
            scene,
            internals(scene).world,
            frame,
            paused,
        )
        self._model = model = internals(scene).world.model
        self._joints: dict[int, Control[float]] = {}  # by dof
        self._actuators: dict[int, Control[float]] = {}
        links = internals(scene).named("link")
        self._links = {name: link for name, link in links.items() if len(_chain(model, link.idx))}
        self._links.pop(_NO_LINK, None)
        self._is_held = False  # whether the link follows the target, and not the other way round
        if self._links:
            self._add_targets(widgets)
        self._add_sliders(widgets)

    def release(self) -> None:
        self._is_held = False

    def follow(self, frame: Frame) -> None:
        """Until it is dragged, the target sits on its link."""
        if self._links and (link := self._links.get(self._choice.value)) and not self._is_held:
            pos, quat = (
                frame.body_pos[frame.selected, link.idx],
                frame.body_quat[frame.selected, link.idx],
            )
            if np.abs(pos).max() < 1e6 and np.isfinite(quat).all():
                self._target.pos, self._target.quat = pos, quat

    def refresh(self, frame: Frame) -> None:
        """A joint's slider shows its target if it has one, and otherwise its position."""
        qpos, ctrl, command, target = (
            np.nan_to_num(frame.read(field)[frame.selected, :, 0]).clip(-1e30, 1e30)
            for field in (Data.qpos, Data.ctrl, Data.command, Data.command_target)
        )
        for dof, slider in self._joints.items():
            is_servoed = command[dof] in (Command.POSITION, Command.IMPEDANCE)
            follow(slider, float(target[dof] if is_servoed else qpos[self._coordinates(dof)]))
        for row, slider in self._actuators.items():
            follow(slider, float(ctrl[row]))

    def _add_targets(self, widgets: Widgets) -> None:
        self._target = widgets.target((0, 0, 0), (1, 0, 0, 0))
        self._target.on_change = self._reach
        by_body = {link.idx: name for name, link in self._links.items()}
        first = by_body.get(_end_of_arm(self._model), _NO_LINK)
        self._choice = widgets.dropdown("Drag link", [_NO_LINK, *self._links], first)
        self._choice.on_change = self._choose
        self._choose(first)

    def _choose(self, name: str) -> None:
        link, self._is_held = self._links.get(name), False
        dofs = len(_chain(self._model, link.idx)) if link else 0
        show_target(self._target, visible=link is not None, turning=dofs >= 6)

    def _reach(self, target: Target) -> None:
        if (link := self._links.get(self._choice.value)) is None:
            return
        entity = self._scene.entities[entity_number_of(link)]
        rows = self._model.entities[entity_number_of(link)]
        self._is_held, dofs = True, _chain(self._model, link.idx)
        dofs = dofs[np.isin(dofs, rows.dofs)]
        qpos = entity.inverse_kinematics(
            link,
            target.pos,
            target.quat if len(dofs) >= 6 else None,
            dofs_idx_local=np.searchsorted(rows.dofs, dofs),
            envs_idx=self._envs(),
            max_samples=1,  # a fresh start could make the arm flip over
        )
        columns = np.searchsorted(rows.coordinates, self._coordinates(dofs))
        self._move(dofs, np.atleast_2d(qpos.tolist())[:, columns])

    def _add_sliders(self, widgets: Widgets) -> None:
        joint, actuator = self._model.joint, self._model.actuator
        names = slider_names(self._scene, "joint", joint.name)
        rows = [row for row in np.flatnonzero(joint.type >= JointType.SLIDE).tolist() if names[row]]
        with widgets.gui.add_folder("Joints", expand_by_default=False, visible=bool(rows)):
            for row in rows[:MOST_SLIDERS]:
                span = slider_span(
                    joint.range[row], math.pi if joint.type[row] == JointType.HINGE else 1
                )
                dof = int(joint.dof_start[row])
                self._joints[dof] = widgets.slider(names[row], *span, 0.0)
                self._joints[dof].on_change = partial(self._set_joint, dof)
        with widgets.gui.add_folder(
            "Actuators", expand_by_default=False, visible=len(actuator) > 0
        ):
            names = slider_names(
                self._scene, "actuator", actuator.name[: len(self._model.resting_ctrl)]
            )
            for row, name in enumerate(names[:MOST_SLIDERS]):
                span = slider_span(
                    actuator.ctrl_range[row], math.pi if actuator.bias[row, 1] else 1
                )
                self._actuators[row] = widgets.slider(name or f"actuator {row}", *span, 0.0)
                self._actuators[row].on_change = partial(self._set_ctrl, row)

    def _set_joint(self, dof: int, position: float) -> None:
        self.release()
        self._move(np.array([dof], np.int32), np.array([[position]]))

    def _set_ctrl(self, row: int, ctrl: float) -> None:
        self.release()
        self._world.set_ctrl([ctrl], self._world.select(self._envs()), np.array([row], np.int32))

    def _move(self, dofs: Ints, positions: Floats) -> None:
        """Servos take joints there, with those that mimic them. `positions` has 1 or all rows."""
        selection, simulation = self._world.select(self._envs()), self._world.simulation
        envs, asked = selection.envs, dofs
        goals = with_mimics(self._model, dict(zip(dofs.tolist(), positions.T, strict=True)))
        dofs, positions = np.array(list(goals), np.int32), np.column_stack(list(goals.values()))
        positions = np.broadcast_to(positions, (selection.count, len(dofs)))
        has_gains = np.asarray(simulation.read(Data.kp, envs).all(axis=0))
        is_commanded = (simulation.read(Data.command, envs) != Command.ACTUATORS).all(axis=0)
        servoed, put = has_gains[dofs], ~has_gains[dofs]
        is_driven = servoed & (is_commanded[dofs] | np.isin(dofs, self._world.actuated_dofs))
        if len(dofs) > len(asked) and is_driven.any():
            # A mimic is left to its equality: no actuator could take it back from a servo.
            is_tied = ~np.isin(dofs, asked) | (len(asked) == 1)
            servoed, put = servoed & (is_driven | ~is_tied), put & ~is_tied
        self._world.command(Command.POSITION, positions[:, servoed], selection, dofs[servoed])
        # An actuator that loses one of its joints would wind up the rest, so they stay as they are.
        rest = sharing_actuators(self._model, dofs)
        rest = rest[has_gains[rest] & ~is_commanded[rest]]
        present = simulation.read(Data.qpos, envs, self._coordinates(rest))
        self._world.command(Command.POSITION, present, selection, rest)
        if (put := put | self._paused()).any():
            simulation.write(Data.qpos, positions[:, put], envs, self._coordinates(dofs[put]))
            simulation.write(Data.qvel, np.zeros(put.sum()), envs, dofs[put])
            simulation.clear_warm_starts(envs)

    def _envs(self) -> Indices:
        return self._frame().envs if self._scene.n_envs else None

    def _coordinates(self, dofs: int | Ints) -> Ints:
        return np.asarray(self._model.joint.qpos_start[self._model.dof.joint[dofs]])


def _chain(model: Model, body: int) -> Ints:
    """The dofs of the hinges and slides that move a body."""
    dofs, dof = [], model.body.last_dof[body]
    while dof >= 0:
        dofs += [dof] * bool(model.joint.type[model.dof.joint[dof]] >= JointType.SLIDE)
        dof = model.dof.parent[dof]
    return np.array(dofs[::-1], np.int32)


def _end_of_arm(model: Model) -> int:
    """Where the first mounted chain of three servoed joints or more ends or forks; or else 0."""
    parent, moves = model.body.parent, model.body.last_dof >= 0
    for first in np.flatnonzero(moves & ~moves[parent]):
        body = int(first)
        while len(children := np.flatnonzero(parent == body)) == 1:
            body = int(children[0])
        dofs = _chain(model, body)
        if len(dofs) >= 3 and model.dof.parent[dofs[0]] < 0 and model.dof.kp[dofs].all():
            return body
    return 0


def slider_names(scene: Scene, kind: Kind, in_model: Sequence[str]) -> list[str]:
    """A hidden part has an empty name."""
    named = {part.idx: name for name, part in internals(scene).named(kind).items()}
    return [
        named.get(row, "" if "·" in name else f"{kind} {row}") for row, name in enumerate(in_model)
    ]


def slider_span(limits: Floats, usual: float) -> tuple[float, float]:
    low, high = limits
    return (low, high) if np.abs(limits).max() < 1e9 and high - low > 1e-6 else (-usual, usual)
