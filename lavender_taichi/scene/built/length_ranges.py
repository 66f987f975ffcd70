"""The length ranges that muscles leave out, found as MuJoCo's compiler does: by simulation."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import Integrator
from lavender_taichi.core.progress import Progress
from lavender_taichi.engine.pipeline.schedule import substep_kernels
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.model.tables import Physics
from lavender_taichi.spec.devices import MuscleSpec, RangeSearch
from lavender_taichi.spec.parts import ORIGIN, ActuatorSpec, EntitySpec, PassiveSpec, SceneSpec

Passive = TypeVar("Passive", bound=PassiveSpec)


def with_length_ranges(spec: SceneSpec, progress: Progress) -> SceneSpec:
    return replace(spec, entities=[_ranged(each, spec.physics, progress) for each in spec.entities])


def _ranged(entity: EntitySpec, physics: Physics, progress: Progress) -> EntitySpec:
    actuators = list(entity.actuators)
    wanting: dict[RangeSearch, dict[int, MuscleSpec]] = {}
    for place, actuator in enumerate(actuators):
        muscle = actuator.device
        if isinstance(muscle, MuscleSpec) and isinstance(muscle.length_range, RangeSearch):
            wanting.setdefault(muscle.length_range, {})[place] = muscle
    for search, muscles in wanting.items():
        limp = _limp(entity, muscles, physics, search)
        extremes = _stretch(Simulation(compile_model(limp), 2 * len(muscles), progress), search)
        for (place, muscle), (short, long) in zip(muscles.items(), extremes, strict=True):
            found = replace(muscle, length_range=_range(actuators[place], short, long, search))
            actuators[place] = replace(actuators[place], device=found)
    return replace(entity, actuators=tuple(actuators))


def _limp(
    entity: EntitySpec, muscles: dict[int, MuscleSpec], physics: Physics, search: RangeSearch
) -> SceneSpec:
    """Only inertia, limits and equalities are left."""

    def slack(part: Passive) -> Passive:
        plain = replace(part, higher_stiffness=(0.0, 0.0), higher_damping=(0.0, 0.0))
        return replace(plain, stiffness=0.0, damping=0.0, friction_loss=0.0)

    bodies = tuple(
        replace(
            body,
            joints=tuple(
                replace(slack(joint), stiffness_per_inertia=0.0, damping_per_inertia=0.0, pd=None)
                for joint in body.joints
            ),
        )
        for body in entity.bodies
    )
    undamped = (replace(a, damping=0.0, higher_damping=(0.0, 0.0)) for a in entity.actuators)
    idle = tuple(
        replace(each, gain=ORIGIN, bias=ORIGIN, damping_ratio=0.0, enabled=place in muscles)
        for place, each in enumerate(undamped)
    )
    limp = replace(
        entity,
        bodies=bodies,
        tendons=tuple(map(slack, entity.tendons)),
        actuators=idle,
        sensors=(),
        instruments=(),
        mount=None,
    )
    alone = Physics(
        timestep=search.timestep if search.timestep > 0 else physics.timestep,
        gravity=(0.0, 0.0, 0.0),
        integrator=Integrator.EULER if physics.integrator == Integrator.RK4 else physics.integrator,
        enable_collision=False,
    )
    return SceneSpec(alone, [limp])


def _stretch(simulation: Simulation, search: RangeSearch) -> Floats:
    """By muscle and by the way that it is pulled, its least and greatest length near the end."""
    model, each = simulation.model, np.arange(len(simulation.model.muscle))
    h, stretching = model.physics.timestep, np.zeros((len(each), 2, len(each), 3))
    stretching[each, :, each, 0] = -search.accel, search.accel
    stretching[..., 1] = search.maxforce if search.maxforce > 0 else HUGE
    stretching[..., 2] = math.exp(-h / max(search.timeconst, 0.01))
    simulation.write(Data.stretching, stretching.reshape(2 * len(each), -1))
    substep = substep_kernels(model, simulation.plan, last=False)
    pushed = substep.index("limited_forces" if "limited_forces" in substep else "forces") + 1
    kernels = (*substep[:pushed], "stretch_muscles", *substep[pushed:], "slow_down")
    for seconds in (search.inttotal - search.interval, search.interval):
        simulation.write(Data.stretched, np.tile([HUGE, -HUGE], len(each)))
        simulation.run(kernels, max(round(seconds / h), 1))
    extremes = simulation.read(Data.stretched).reshape(len(each), 2, len(each), 2)
    return np.asarray(extremes[each, :, each], np.float64)


def _range(
    muscle: ActuatorSpec, short: Floats, long: Floats, search: RangeSearch
) -> tuple[float, float]:
    low, high = float(short[0]), float(long[1])
    if not low < high or max(np.ptp(short), np.ptp(long)) > search.tolrange * (high - low):
        raise muscle.error(
            f"its length did not settle on a range when pulled each way (it reached {low:g} and "
            f"{high:g}); give it a lengthrange, or give its joints limits"
        )
    return low, high
