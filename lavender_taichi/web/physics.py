"""What `js/physics.js` needs to step a scene: its kernels, their order, its tables and state."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.progress import Progress
from lavender_taichi.engine.codegen.code_cache import fetch_code
from lavender_taichi.engine.pipeline.layout import ARRAYS, Layout
from lavender_taichi.engine.pipeline.schedule import OUTPUTS, scratch_outputs, substep_kernels
from lavender_taichi.engine.plan.planning import make_plan
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.field import Arena, Role
from lavender_taichi.kernels.data.fields import FIELDS, Data
from lavender_taichi.kernels.data.tables import pack
from lavender_taichi.kernels.language.trace import Kind

_READ = (Data.body_pos, Data.body_quat, Data.file_reading, Data.instrument_reading)


def physics_of(simulation: Simulation, envs: Ints) -> tuple[dict[str, Any], list[str]]:
    """Also the names of the kernels that its steps and reads launch."""
    model, runtime = simulation.model, simulation.runtime
    plan = make_plan(model, welds=simulation.welded)  # the simulation's may be cut up for a GPU
    layout = Layout(model, plan, together=1)
    substep, last_substep = (substep_kernels(model, plan, last) for last in (False, True))
    outputs = OUTPUTS | scratch_outputs(model, plan)
    refreshes = {field: outputs.get(field, ()) for field in _READ}
    # The last kernels of a step take longest to compile, so they come first.
    names = [*last_substep[::-1], *substep, *(name for own in refreshes.values() for name in own)]
    fields = [field for field in FIELDS if field.arena is Arena.ENVIRONMENT]
    states = {
        kind: np.zeros((len(envs), layout.sizes[Arena.ENVIRONMENT, kind]), runtime.dtype(kind))
        for kind in (Kind.REAL, Kind.INT)
    }
    for field in fields:
        if field.role is not Role.OUTPUT:
            states[field.kind][:, layout.run_of(field)] = simulation.read(field, envs)
    reals, ints = pack(model, plan, layout.starts)
    return {
        "count": len(envs),
        "substep": substep,
        "lastSubstep": last_substep,
        "tables": [reals.astype(runtime.dtype(Kind.REAL)), ints],
        "arenas": [
            {
                "isReal": kind is Kind.REAL,
                "slots": layout.sizes[arena, kind],
                "start": states[kind] if arena is Arena.ENVIRONMENT else None,
            }
            for arena, kind in ARRAYS
        ],
        "fields": {
            field.name: {
                "arena": ARRAYS.index((field.arena, field.kind)),
                "start": layout.run_of(field).start,
                "stop": layout.run_of(field).stop,
                "role": field.role.name,
                "refresh": refreshes.get(field, ()),
            }
            for field in fields
        },
    }, names


def kernels_of(names: Iterable[str], float64: bool, progress: Progress) -> dict[str, Any]:
    code = fetch_code(list(dict.fromkeys(names)), "wasm", float64, progress)
    return {name: np.frombuffer(code[name], np.uint8) for name in sorted(code)}
