"""The kernels of sensors, where they run, and the lengths of their fields.

The state is measured when it is read. Forces are felt in the substep after which a user may read.
A signal with memory needs both in every substep.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.enums import TransmissionType
from lavender_taichi.engine.pipeline import rays as ray_schedule
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.kernels.data.stage import Stage
from lavender_taichi.kernels.sensors import frames, inertial, masses, mechanisms, touch
from lavender_taichi.kernels.sensors.contact_queries import answer_contact_queries
from lavender_taichi.kernels.sensors.noise import add_noise
from lavender_taichi.kernels.sensors.ranges import read_rays
from lavender_taichi.kernels.sensors.recall import recall_forces
from lavender_taichi.kernels.sensors.signals import Audience, shape_signals
from lavender_taichi.model.sensors import Measure
from lavender_taichi.model.tables import Model


class _Family(NamedTuple):
    """A kernel, and the run of measures that need it."""

    stage: Stage
    first: Measure
    last: Measure


_MEASURING = {
    "sense_joints": _Family(mechanisms.measure_joints, Measure.COORDINATE, Measure.CLOCK),
    "sense_poses": _Family(frames.measure_poses, Measure.POSITION, Measure.MAGNETIC_FIELD),
    "sense_own_velocities": _Family(
        frames.measure_own_velocities, Measure.LOCAL_VELOCITY, Measure.LOCAL_SPIN
    ),
    "sense_velocities": _Family(frames.measure_relative_velocities, Measure.VELOCITY, Measure.SPIN),
    "sense_points": _Family(frames.locate_points, Measure.PROJECTION, Measure.INSIDE),
    "sense_transmissions": _Family(
        mechanisms.measure_transmissions, Measure.LENGTH, Measure.LIMIT_RATE
    ),
    "sense_subtrees": _Family(
        masses.measure_subtrees, Measure.SUBTREE_CENTRE, Measure.SUBTREE_MOMENTUM
    ),
    "sense_energies": _Family(
        masses.read_energies, Measure.KINETIC_ENERGY, Measure.POTENTIAL_ENERGY
    ),
    "sense_ranges": _Family(read_rays, Measure.DISTANCE, Measure.RAY_POINT),
    "recall_forces": _Family(recall_forces, Measure.EFFORT, max(Measure)),
}
_FEELING = {
    "feel_efforts": _Family(mechanisms.feel_efforts, Measure.EFFORT, Measure.LIMIT_FORCE),
    "feel_accelerations": _Family(
        inertial.feel_accelerations, Measure.LOCAL_ACCELERATION, Measure.TORQUE
    ),
    "feel_wrenches": _Family(inertial.feel_wrenches, Measure.FORCE, Measure.TORQUE),
    "feel_touch": _Family(touch.feel_touch, Measure.TOUCH, Measure.TOUCH),
    "feel_patches": _Family(touch.feel_patches, Measure.PATCH, Measure.PATCH),
    "feel_footfalls": _Family(touch.feel_footfalls, Measure.FOOTFALL, Measure.FOOTFALL),
    "feel_contacts": _Family(answer_contact_queries, Measure.CONTACTS, Measure.CONTACTS),
}
_NEED_DYNAMICS = {"sense_transmissions", "sense_subtrees", "sense_energies"}
_AFTER_THE_SOLVER = {"implicit_damping", "integration", "implicit_integration", "runge_kutta"}

KERNELS: dict[str, list[Stage]] = {
    **{name: [family.stage] for name, family in (_MEASURING | _FEELING).items()},
    **{f"signals_for_{each.value}": [partial(shape_signals, audience=each)] for each in Audience},
    **{
        f"noise_for_{each.value}": [partial(add_noise, audience=each)]
        for each in (Audience.MEMORY, Audience.INSTRUMENTS)
    },
}


def with_sensors(substep: list[str], model: Model, last: bool) -> list[str]:
    """A substep's kernels with those of sensors. `last` says that a user may read after it.

    RK4 evaluates the forces four times, and as in MuJoCo the sensors see the first.
    """
    measures = model.sensing.probe.measure
    if not last:
        measures = np.r_[_measures(model, Audience.MEMORY), measures[measures == Measure.FOOTFALL]]
    placed = substep.index("forces")
    solved = next(place for place, name in enumerate(substep) if name in _AFTER_THE_SOLVER)
    return [
        *substep[:placed],
        *_sampling(model, Audience.MEMORY),
        *substep[placed:solved],
        *_needed(_FEELING, measures),
        *substep[solved:],
    ]


def outputs(model: Model) -> dict[Field[Any], tuple[str, ...]]:
    """The kernels that bring a field up to date. They run together, and so can share scratch."""
    dynamics = {
        "dynamics": True,
        "spatial_tendons": len(model.segment) > 0,
        "curved_actuators": (model.actuator.transmission != TransmissionType.LINEAR).any(),
    }
    fields = {Data.file_reading: Audience.FILES, Data.instrument_reading: Audience.INSTRUMENTS}
    found = {}
    for field, audience in fields.items():
        if sampling := _sampling(model, audience):
            needs_dynamics = bool(_NEED_DYNAMICS.intersection(sampling))
            before = (name for name, wanted in dynamics.items() if wanted and needs_dynamics)
            found[field] = ("kinematics", *before, *sampling)
    return found


def lengths(model: Model, plan: Plan) -> dict[str, int]:
    probe, signal = model.sensing.probe, model.sensing.signal
    feeling = _needed(_FEELING, probe.measure)
    return {
        "channel": int(probe.width.sum()),
        "felt_channel": int(probe.width[probe.felt >= 0].sum()),
        "file_channel": int(signal.width[signal.from_file == 1].sum()),
        "instrument_channel": int(signal.width[signal.from_file == 0].sum()),
        "signal_memory": model.sensing.memory_size,
        "remembering_signal": len(signal) * bool(model.sensing.memory_size),
        "strained_body": len(model.body) * ("feel_wrenches" in feeling),
        "stepping_body": len(model.body) * ("feel_footfalls" in feeling),
        "queried_contact": int(plan.settings.max_contacts[0]) * ("feel_contacts" in feeling),
    }


def _sampling(model: Model, audience: Audience) -> list[str]:
    """From placed bodies to finished signals."""
    served = _served(model, audience)
    if not served.any():
        return []
    measuring = _needed(_MEASURING, _measures(model, audience))
    return [
        *(ray_schedule.ray_kernels(model) if "sense_ranges" in measuring else ()),
        *["energy"] * ("sense_energies" in measuring),
        *measuring,
        *[f"noise_for_{audience.value}"] * bool(model.sensing.signal.noise[served].any()),
        f"signals_for_{audience.value}",
    ]


def _served(model: Model, audience: Audience) -> NDArray[np.bool_]:
    signal = model.sensing.signal
    column = signal.remembers if audience is Audience.MEMORY else signal.from_file
    return np.asarray(column == int(audience is not Audience.INSTRUMENTS))


def _measures(model: Model, audience: Audience) -> NDArray[np.int32]:
    """Of the probes that feed its signals, which are in the order of their channels."""
    probe = model.sensing.probe
    return probe.measure[_served(model, audience).repeat(model.sensing.signal.width)[probe.channel]]


def _needed(families: dict[str, _Family], measures: NDArray[np.int32]) -> list[str]:
    return [
        name
        for name, family in families.items()
        if ((measures >= family.first) & (measures <= family.last)).any()
    ]
