"""A scene's parts as the page's API and its sliders know them."""

import math
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import JointType, Status
from lavender_taichi.engine.plan.pairs import contact_axes
from lavender_taichi.kernels.data.fields import TICKS_PER_WORD, Command
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.scene import Scene
from lavender_taichi.scene.handles.sensor_reading import rows_of
from lavender_taichi.scene.internals import internals
from lavender_taichi.viewer.coupling import with_mimics
from lavender_taichi.viewer.teleop import MOST_SLIDERS, slider_names, slider_span


def parts_of(scene: Scene) -> dict[str, Any]:
    own = internals(scene)
    model, joint = own.world.model, own.world.model.joint
    readings = own.readings(list(own.named("sensor").values()))
    from_files = (each.quantities["value"] for each in model.sensing.sensors if each.from_file)
    quaternions = joint.qpos_start + 3 * (joint.type == JointType.FREE)
    return {
        "dt": scene.dt,
        "substeps": own.description.settings.substeps,
        "timestep": model.physics.timestep,
        "ticksPerWord": TICKS_PER_WORD,
        "largest": HUGE,
        "statuses": {flag.name: int(flag) for flag in Status},
        "commands": {command.name: int(command) for command in Command},
        "commanded": own.world.commanded,
        "actuatedDofs": own.world.actuated_dofs,
        "quaternions": quaternions[joint.type <= JointType.BALL].tolist(),
        "links": [[name, link.idx] for name, link in own.named("link").items()],
        "sensordata": np.array(rows_of(from_files), np.int32),
        "readings": [
            [key, field.name, np.array(rows, np.int32)]
            for key, ((field, rows), _) in readings.items()
        ],
        "hefts": _hefts(scene),
        "pairs": _pairs(scene),
        "joints": _joints(scene)[:MOST_SLIDERS],
        "actuators": _actuators(scene)[:MOST_SLIDERS],
    }


def _hefts(scene: Scene) -> Floats:
    """The mass that a hand feels at each body, and 0 where it cannot move."""
    body = internals(scene).world.model.body
    inverse = body.invweight[:, 0]
    felt = np.minimum(1 / np.maximum(inverse, 1e-30), body.mass.sum())
    return np.where(body.last_dof >= 0, np.where(inverse > 0, felt, body.mass), 0.0)


def _pairs(scene: Scene) -> dict[str, Any]:
    """As much of the plan as leads from a contact's pair to its links."""
    simulation = internals(scene).world.simulation
    plan, geom_body = simulation.plan, simulation.model.geom.body
    return {
        "axes": contact_axes(plan.pair_kind),
        "looksAhead": bool(plan.settings.look_ahead[0]),
        "first": plan.pair_run.first_pair,
        "start": plan.pair_run.start,
        "link": geom_body[plan.pair_run.geom],
        "partner": geom_body[plan.partner.geom],
        "leads": plan.partner.leads,
        "margin": plan.pair_kind.margin[plan.partner.kind],
    }


def _joints(scene: Scene) -> list[dict[str, Any]]:
    """Each `moves` some dofs, its own first, between where they are at the ends of its span."""
    model = internals(scene).world.model
    joint, sliders = model.joint, []
    for row, name in enumerate(slider_names(scene, "joint", joint.name)):
        if name and joint.type[row] >= JointType.SLIDE:
            usual = math.pi if joint.type[row] == JointType.HINGE else 1
            span = np.array(slider_span(joint.range[row], usual), float)
            moves = [
                [dof, joint.qpos_start[model.dof.joint[dof]], *ends]
                for dof, ends in with_mimics(model, {int(joint.dof_start[row]): span}).items()
            ]
            sliders.append({"name": name, "span": span, "moves": moves})
    return sliders


def _actuators(scene: Scene) -> list[dict[str, Any]]:
    world = internals(scene).world
    actuator = world.model.actuator
    names = slider_names(scene, "actuator", actuator.name[: len(world.model.resting_ctrl)])
    return [
        {
            "name": name or f"actuator {row}",
            "span": slider_span(actuator.ctrl_range[row], math.pi if actuator.bias[row, 1] else 1),
            "dofs": world.model.term.dof[actuator.term_start[row] :][: actuator.term_count[row]],
        }
        for row, name in enumerate(names)
    ]
