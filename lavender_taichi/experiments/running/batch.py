"""A built scene that carries out the stages of an experiment."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.progress import Progress
from lavender_taichi.engine.state import snapshot
from lavender_taichi.experiments.planning.plan import Plan, Planned
from lavender_taichi.experiments.planning.playback import Course, play
from lavender_taichi.experiments.planning.quantities import Quantities, Sight
from lavender_taichi.experiments.running.reaching import Arm, aimed_point
from lavender_taichi.experiments.schema.metrics import Reading
from lavender_taichi.experiments.schema.stages import (
    Command,
    Grip,
    Push,
    Reach,
    Release,
    Reset,
    Restore,
    Set,
    Snapshot,
    Weld,
)
from lavender_taichi.experiments.schema.values import at_key


class Batch:
    def __init__(self, plan: Plan, progress: Progress) -> None:
        self.plan, self.scene, self.variation = plan, plan.scene, plan.variation
        self.n_envs = self.variation.n_envs
        with plan.experiment.document.blame("scene"):
            self.scene.build(
                n_envs=self.n_envs,
                progress=lambda done, total, name: progress(done, total, f"compiling {name}"),
            )
        self.quantities = Quantities.of(self.scene)
        self._ik_residual = np.full((self.n_envs, 6), np.nan)
        self._goals: dict[int, tuple[Floats, Floats | None]] = {}  # by stage: a place, a rotation
        self._saved: dict[int, snapshot.Snapshot] = {}  # by the stage that restores each

    def look(self, start: Sight | None = None) -> Sight:
        return Sight(self.quantities, self.variation, start)

    def act(self, planned: Planned) -> Iterator[int]:
        """Acts, and yields how many steps to take before it goes on. It yields at least once."""
        stage, envs, sight = planned.stage, self.variation.envs(planned.stage.envs_idx), self.look()

        def value(*keys: str | int) -> Floats:
            """In all environments. Each is asked for before the first change."""
            with at_key(*keys):
                return self.variation.get(("stages", planned.index, *keys), sight)

        if not len(envs):
            yield planned.steps
        elif isinstance(stage, Reach):
            yield from self._reach(planned, stage, value, envs)
        elif isinstance(stage, Command):
            yield from self._command(planned, stage, value, envs)
        elif isinstance(stage, Grip):
            yield from self._grip(planned, stage, value, envs)
        elif isinstance(stage, Push) and planned.link:
            planned.link.set_external_force(value("force")[envs], value("torque")[envs], envs)
            yield planned.steps
            planned.link.set_external_force(envs_idx=envs)
        else:
            if isinstance(stage, Set):
                self._set(planned, stage, value, envs)
            elif isinstance(stage, Weld) and planned.link:
                call = self.scene.remove_weld if isinstance(stage, Release) else self.scene.add_weld
                call(planned.link, planned.holder, envs)
            elif isinstance(stage, Reset):
                self.scene.reset(envs_idx=envs, keyframe=stage.keyframe)
            elif isinstance(stage, Snapshot):
                self._save(planned, stage)
            elif isinstance(stage, Restore):
                self.scene.restore(self._saved.pop(planned.index), envs)
            yield planned.steps

    def place(self, index: int) -> Floats:
        """Where the link of a reach is, or the joints of a command."""
        planned = self.plan.stages[index]
        if planned.link:
            return aimed_point(planned.link, getattr(planned.stage, "local_point", (0, 0, 0)))
        columns = [joint.qs_idx_local[0] for joint in planned.joints]
        return np.asarray(self.plan.entity_of(planned.joints[0]).get_qpos(columns), np.float64)

    def read(self, index: int, before: Floats) -> Reading:
        goal, goal_quat = self._goals.get(index, (np.full_like(before, np.nan), None))
        link, quat = self.plan.stages[index].link, np.full((self.n_envs, 4), np.nan)
        if link and goal_quat is not None:
            quat = np.asarray(link.get_quat(), np.float64)
        goal_quat = quat if goal_quat is None else goal_quat
        return Reading(goal, before, self.place(index), goal_quat, quat, self._ik_residual)

    def _reach(
        self, planned: Planned, stage: Reach, value: Callable[..., Floats], envs: Ints
    ) -> Iterator[int]:
        assert planned.link
        pos = value("pos") + (planned.origin.get_pos() if planned.origin else 0)
        quat = None if stage.quat is None else value("quat")
        self._goals[planned.index] = pos, quat
        entity, owner = self.plan.entity_of(planned.joints[0]), self.plan.entity_of(planned.link)
        held = {"with_entity": planned.held, "ee_link_name": f"{owner.name}/{planned.link.name}"}
        arm = Arm(stage, entity, planned.link, planned.joints, envs, held if planned.held else {})
        course, self._ik_residual[envs] = arm.reach(
            pos[envs], None if quat is None else quat[envs], planned.steps
        )
        drive = self._driver(planned, "position", envs)
        for targets, steps in course:
            drive(targets)
            yield steps

    def _command(
        self, planned: Planned, stage: Command, value: Callable[..., Floats], envs: Ints
    ) -> Iterator[int]:
        if stage.signal:
            stream = partial(self.variation.stream, ("stages", planned.index, stage.mode))
            given = partial(value, stage.mode)
            course = play(stage.signal, planned.knots, given, stream, planned.steps, self.scene.dt)
        else:
            course = iter([(value(stage.mode), planned.steps)])
        return self._follow(planned, stage.mode, course, envs)

    def _grip(
        self, planned: Planned, stage: Grip, value: Callable[..., Floats], envs: Ints
    ) -> Iterator[int]:
        each = np.ones(len(planned.joints))
        if stage.width is not None:
            targets = value("width")[:, None] * each / len(each)
            yield from self._follow(planned, "position", iter([(targets, planned.steps)]), envs)
            return
        # A velocity servo that stalls at the force, so that the fingers do not slam shut.
        force, speed = (value(key)[envs, None] * each for key in ("force", "speed"))
        dofs = [joint.dofs_idx_local[0] for joint in planned.joints]
        self.plan.entity_of(planned.joints[0]).control_dofs_impedance(
            0 * each,
            dofs,
            envs,
            velocity=-np.sign(force) * speed,
            kp=0 * each,
            kv=abs(force) / speed,
        )
        yield planned.steps

    def _follow(self, planned: Planned, mode: str, course: Course, envs: Ints) -> Iterator[int]:
        drive, everywhere = self._driver(planned, mode, envs), len(envs) == self.n_envs
        for targets, steps in course:
            self._goals[planned.index] = targets, None
            drive(targets if everywhere or targets.ndim == 1 else targets[envs])
            yield steps

    def _driver(self, planned: Planned, mode: str, envs: Ints) -> Callable[[Floats], None]:
        chosen = None if len(envs) == self.n_envs else envs  # which is written faster
        if planned.joints:
            control = getattr(self.plan.entity_of(planned.joints[0]), f"control_dofs_{mode}")
            dofs = [joint.dofs_idx_local[0] for joint in planned.joints]
            return lambda targets: control(targets, dofs, chosen)

        def drive(controls: Floats) -> None:
            for column, actuator in enumerate(planned.actuators):
                actuator.set_ctrl(controls[..., column], chosen)

        return drive

    def _set(self, planned: Planned, stage: Set, value: Callable[..., Floats], envs: Ints) -> None:
        values = {slot.path: value(*slot.path)[envs] for slot in stage.slots()}
        if stage.gravity is not None:
            self.scene.set_gravity(values["gravity",], envs)
        for kind, name, written in stage.parts():
            own = {str(slot.path[-1]): values[slot.path] for slot in written.slots(kind, name)}
            for key in own:
                with at_key(kind, name, key):
                    written.apply(planned.parts[kind, name], key, own, envs)

    def _save(self, planned: Planned, stage: Snapshot) -> None:
        """A snapshot's rows cannot be picked afterwards, so each restore gets one of its own."""
        taken: dict[tuple[int | None, tuple[int, ...] | None], snapshot.Snapshot] = {}
        for later in self.plan.stages[planned.index + 1 :]:
            other = later.stage
            if isinstance(other, Snapshot) and other.label == stage.label:
                return
            if isinstance(other, Restore) and other.label == stage.label:
                if (key := (other.from_env, other.envs_idx)) not in taken:
                    own = self.variation.envs(other.envs_idx)
                    taken[key] = self.scene.snapshot(own if key[0] is None else [key[0]])
                self._saved[later.index] = taken[key]
