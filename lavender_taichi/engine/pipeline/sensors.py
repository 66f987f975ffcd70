"""The kernels of sensors, and the lengths of their fields.

The state is measured when it is read, and forces in the substep after which a user may read.
A signal with memory needs both in every substep.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Ints
from lavender_taichi.engine.pipeline.kernel import Group, Kernel, Occasion
from lavender_taichi.engine.pipeline.rays import FOLLOWERS, RAYS, wants_normals
from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.kernels.data.stage import Stage
from lavender_taichi.kernels.queries import diagnostics
from lavender_taichi.kernels.sensors import distances, frames, inertial, masses, mechanisms, touch
from lavender_taichi.kernels.sensors.accelerations import keep_accelerations
from lavender_taichi.kernels.sensors.contact_queries import answer_contact_queries
from lavender_taichi.kernels.sensors.noise import add_noise
from lavender_taichi.kernels.sensors.probes import MEASURES
from lavender_taichi.kernels.sensors.ranges import read_hits, read_rays
from lavender_taichi.kernels.sensors.recall import recall_forces
from lavender_taichi.kernels.sensors.signals import Audience, shape_signals
from lavender_taichi.kernels.sensors.taxels import measure_taxels
from lavender_taichi.kernels.sensors.zones import HullZone
from lavender_taichi.model.sensors import Measure
from lavender_taichi.model.tables import Model


def served(o: Occasion) -> NDArray[np.bool_]:
    """The signals of the occasion's audience."""
    signal = o.model.sensing.signal
    column = signal.remembers if o.audience is Audience.MEMORY else signal.from_file
    return np.asarray(column == int(o.audience is not Audience.INSTRUMENTS))


def _sampled(o: Occasion) -> Ints:
    """The measures that feed those signals, which are in the order of their channels."""
    probe = o.model.sensing.probe
    return probe.measure[served(o).repeat(o.model.sensing.signal.width)[probe.channel]]


def _of_forces(o: Occasion) -> Ints:
    """Time in the air adds up in every substep."""
    measures = o.model.sensing.probe.measure
    return measures if o.last else np.r_[_sampled(o), measures[measures == Measure.FOOTFALL]]


def _for(*stages: Stage, wanted: Callable[[Occasion], Ints] = _sampled) -> Callable[..., bool]:
    measures = [measure for stage in stages for measure in MEASURES[stage]]
    return lambda o: bool(np.isin(wanted(o), measures).any())


def _sensor(name: str, stage: Stage, wanted: Callable[[Occasion], Ints] = _sampled) -> Kernel:
    return Kernel(name, [stage], _for(stage, wanted=wanted))


def keeps_accelerations(o: Occasion) -> bool:
    return o.last and o.model.physics.keep_accelerations


def _zoned(
    name: str, stage: Callable[..., None], wanted: Callable[[Occasion], Ints] = _sampled
) -> Group:
    def hulls(o: Occasion) -> bool:
        return bool((o.model.sensing.mount.hull >= 0).any())

    plain = Kernel(name, [stage], lambda o: not hulls(o))
    full = Kernel(f"{name}_in_hulls", [partial(stage, zone_type=HullZone)], hulls)
    return Group([plain, full], _for(stage, wanted=wanted))


def _signals(audience: Audience) -> Group:
    noise = Kernel(
        f"noise_for_{audience.value}",
        [partial(add_noise, audience=audience)],
        lambda o: o.model.sensing.signal.noise[served(o)].any(),
    )
    shaping = Kernel(f"signals_for_{audience.value}", [partial(shape_signals, audience=audience)])
    noisy = audience is not Audience.FILES
    return Group([noise, shaping] if noisy else [shaping], lambda o: o.audience is audience)


ENERGY: list[Kernel | Group] = [
    Kernel("energy", [diagnostics.measure_energy, diagnostics.measure_momentum]),
    Kernel(
        "higher_energies",
        [diagnostics.add_higher_energies],
        lambda o: o.model.has_polynomials or len(o.model.tendon_mass) > 0,
    ),
]
needs_acceleration = _for(inertial.measure_accelerations, wanted=_of_forces)
needs_dynamics = _for(
    mechanisms.measure_transmissions, masses.measure_subtrees, masses.read_energies
)


def _probe_windows(o: Occasion) -> int:
    measures = o.model.sensing.probe.measure
    searching = (measures >= Measure.GAP) & (measures <= Measure.PROTRUSION)
    return int(searching.sum()) if o.plan.loop_budget else 1


_SOLIDS: list[Kernel | Group] = [
    Kernel("all_probes", [distances.open_window]),
    Group(
        [
            Kernel("probe_window", [distances.move_window], lambda o: bool(o.plan.loop_budget)),
            _sensor("sense_gaps", distances.measure_gaps),
            _sensor("sense_protrusions", distances.measure_protrusions),
        ],
        _probe_windows,
    ),
]

# From placed bodies to finished signals.
SAMPLING = Group(
    [
        FOLLOWERS,
        Group(RAYS, _for(read_rays, read_hits)),
        Group(ENERGY, _for(masses.read_energies)),
        _sensor("sense_joints", mechanisms.measure_joints),
        _sensor("sense_poses", frames.measure_poses),
        _sensor("sense_own_velocities", frames.measure_own_velocities),
        _sensor("sense_velocities", frames.measure_relative_velocities),
        _zoned("sense_points", frames.locate_points),
        _sensor("sense_transmissions", mechanisms.measure_transmissions),
        _sensor("sense_subtrees", masses.measure_subtrees),
        _sensor("sense_energies", masses.read_energies),
        _sensor("sense_ranges", read_rays),
        _sensor("sense_hits", read_hits),
        Group(_SOLIDS, _for(distances.measure_gaps, distances.measure_protrusions)),
        _sensor("sense_taxels", measure_taxels),
        _sensor("recall_forces", recall_forces),
        *map(_signals, Audience),
    ],
    lambda o: o.first_stage and served(o).any(),
)

# Once the solver has found the forces. As in MuJoCo, sensors see the first stage of RK4.
FORCE_SENSORS = Group(
    [
        Group([FOLLOWERS], needs_acceleration),
        _sensor("sense_efforts", mechanisms.measure_efforts, _of_forces),
        _sensor("sense_accelerations", inertial.measure_accelerations, _of_forces),
        Kernel("keep_accelerations", [keep_accelerations], keeps_accelerations),
        _sensor("sense_wrenches", inertial.measure_wrenches, _of_forces),
        _zoned("sense_touch", touch.measure_touch, _of_forces),
        _sensor("sense_patches", touch.measure_patches, _of_forces),
        _sensor("sense_footfalls", touch.measure_footfalls, _of_forces),
        _zoned("sense_contacts", answer_contact_queries, _of_forces),
    ],
    lambda o: o.first_stage,
)


def lengths(model: Model, plan: Plan) -> dict[str, int]:
    probe, signal = model.sensing.probe, model.sensing.signal

    def runs(stage: Stage) -> bool:
        return _for(stage, wanted=_of_forces)(Occasion(model, plan))

    return {
        "kept_dof": len(model.dof) * model.physics.keep_accelerations,
        "kept_body": len(model.body) * model.physics.keep_accelerations,
        "channel": int(probe.width.sum()),
        "felt_channel": int(probe.width[probe.felt >= 0].sum()),
        "file_channel": int(signal.width[signal.from_file == 1].sum()),
        "instrument_channel": int(signal.width[signal.from_file == 0].sum()),
        "signal_memory": model.sensing.memory_size,
        "remembering_signal": len(signal) * bool(model.sensing.memory_size),
        "strained_body": len(model.body) * runs(inertial.measure_wrenches),
        "stepping_body": len(model.body) * runs(touch.measure_footfalls),
        "queried_contact": int(plan.settings.max_contacts[0]) * runs(answer_contact_queries),
        "ray_with_normal": len(model.scenery.ray) * wants_normals(model),
        "probe_window_bound": 2 * bool(len(model.sensing.solid_pair)),
        "ray_window_bound": 2 * bool(len(model.scenery.ray)),
    }
