"""From a checked file to the fitted values."""

import math
from dataclasses import dataclass

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.paths import expanded, find_model_file
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.fitting.config import FitConfig, Wanted
from lavender_taichi.fitting.coordinates import Coordinates
from lavender_taichi.fitting.least_squares import Estimate, estimate
from lavender_taichi.fitting.logs import Log
from lavender_taichi.fitting.windows import Measured, Windows, cut
from lavender_taichi.kernels.data.fields import Command
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.model.tables import Model
from lavender_taichi.options import RigidOptions, SimOptions
from lavender_taichi.scene import Scene
from lavender_taichi.scene.built.unknowns import Unknown
from lavender_taichi.scene.handles.differentiable import unknown
from lavender_taichi.scene.internals import internals
from lavender_taichi.spec.parts import DOF_COUNTS

_LEAST_ROWS, _MOST_SUBSTEPS = 4, 200


@dataclass(frozen=True)
class Fit:
    wanted: list[tuple[Wanted, slice]]  # each with its places among the values
    starts: Floats
    estimate: Estimate
    channels: list[str]
    times: Floats  # by window and row, with the runs one after another; NaN in the padding
    measured: Floats  # in each channel


def run_fit(config: FitConfig, document: Document, progress: Progress = quietly) -> Fit:
    with document.blame("log"):
        log = Log.read(expanded(config.log, document.folder_for("log")), config.columns)
        if not config.interval and not config.columns.time and not log.has("time"):
            raise ConfigError(
                "the log has no column 'time'; name it under columns, or give interval"
            )
        interval = config.interval or log.interval(config.columns.time or "time")
        if not (runs := [run for run in log.runs if len(run) >= _LEAST_ROWS]):
            raise ConfigError(f"a fit needs at least {_LEAST_ROWS} rows in a run")
    rows, valid = cut(runs, max(round(min(config.window / interval, 1e9)), 2 * _LEAST_ROWS))
    with document.blame("model"):
        scene, substeps = _scene(config, document, interval)
        scene.build(n_envs=len(rows), progress=progress)
    world = internals(scene).world
    model, dofs = world.model, _commanded_dofs(world.model) if config.command else None
    controls = len(model.resting_ctrl) if dofs is None else len(dofs)

    def table(key: str, width: int) -> Floats:
        names = getattr(config.columns, key) or [f"{key}{k}" for k in range(width)]
        with document.blame("columns", key):
            if len(names) != width:
                raise ConfigError(f"the model takes {width} columns here, got {len(names)}")
            return log.table(list(names))[rows]

    qpos, coordinates = table("qpos", len(model.coordinate)), Coordinates(model)
    with document.blame("log"):
        if (abs(coordinates.lengths(qpos) - 1) > 0.1).any():
            raise ConfigError("a free or a ball joint's columns of qpos are no unit quaternion")
    qvel = table("qvel", len(model.dof)) if config.columns.qvel or log.has("qvel0") else None
    measured = Measured(rows, valid, qpos, qvel, table("ctrl", controls))
    unknowns, starts = zip(
        *(_start(scene, config, document, k) for k in range(len(config.fit))), strict=True
    )
    command = Command[config.command.upper()] if config.command else Command.ACTUATORS
    windows = Windows(world, substeps, measured, list(unknowns), command, dofs)
    widths, values = list(map(len, starts)), np.concatenate(starts)
    signed = np.repeat([each.parameter == "com" for each in config.fit], widths)
    found = estimate(windows, values, signed, config.iterations, progress)

    places = [slice(end - width, end) for end, width in zip(np.cumsum(widths), widths, strict=True)]
    channels = _dof_names(model)
    shown = coordinates.between(np.broadcast_to(model.coordinate.qpos0, qpos.shape), qpos)
    if qvel is not None:
        channels, shown = (
            [*channels, *(f"{n} velocity" for n in channels)],
            np.dstack([shown, qvel]),
        )
    times = np.where(valid > 0, rows * interval, np.nan)
    return Fit(list(zip(config.fit, places, strict=True)), values, found, channels, times, shown)


def _scene(config: FitConfig, document: Document, interval: float) -> tuple[Scene, int]:
    """One whose step is a row of the log, in substeps no longer than the file's own."""
    file = find_model_file(config.model, document.folder_for("model"))
    own = Scene.from_file(file)
    substep = own.dt / internals(own).description.settings.substeps
    if (substeps := max(math.ceil(min(interval / substep, 1e9) - 1e-3), 1)) > _MOST_SUBSTEPS:
        raise ConfigError(
            f"the log's rows are {interval:g} s apart, which is over {_MOST_SUBSTEPS} of the "
            f"model's steps of {substep:g} s; if its time is not in seconds, give interval"
        )
    rubs = any(each.parameter == "friction_loss" for each in config.fit)
    steps = SimOptions(dt=interval, substeps=substeps)
    room = RigidOptions(reserve_friction_loss=True) if rubs else None
    return Scene.from_file(file, sim_options=steps, rigid_options=room), substeps


def _start(scene: Scene, config: FitConfig, document: Document, k: int) -> tuple[Unknown, Floats]:
    wanted = config.fit[k]
    with document.blame("fit", k):
        kind, name = wanted.part
        part = getattr(scene, f"get_{kind}")(name)
        found = unknown(internals(scene).world, part, wanted.parameter)
        if any((e.part, e.parameter) == (wanted.part, wanted.parameter) for e in config.fit[:k]):
            raise ConfigError(f"the {wanted.parameter} of {name!r} is listed twice")
        start = np.ravel(wanted.start or getattr(part, f"get_{wanted.parameter}")()[0]).astype(
            float
        )
        if len(start) != found.width:
            raise ConfigError(f"start must have {found.width} numbers, got {len(start)}")
        found.require_derivative(start)
        found.set(start.squeeze(), None)
    return found, start


def _commanded_dofs(model: Model) -> Ints:
    """Those of hinges and slides."""
    joint = model.joint
    return joint.dof_start[[DOF_COUNTS[kind] == 1 for kind in joint.type]]


def _dof_names(model: Model) -> list[str]:
    parts = {1: [""], 3: [" rx", " ry", " rz"], 6: [" x", " y", " z", " rx", " ry", " rz"]}
    joints = zip(model.joint.name, model.joint.type, strict=True)
    return [f"{name}{part}" for name, kind in joints for part in parts[DOF_COUNTS[kind]]]
