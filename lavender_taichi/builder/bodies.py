"""The spec of a declared body, at its authored pose and as yet without joints."""

from typing import Any

import numpy as np

from lavender_taichi.builder import body_declarations as declared
from lavender_taichi.builder.geoms import geoms_of, heightfield_geom, weigh
from lavender_taichi.builder.values import UP_AXES, UP_TURNS, Up
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.core.transforms import matrix_to_quat, quat_to_matrix
from lavender_taichi.spec.parts import (
    GREY,
    IDENTITY,
    BodySpec,
    GeomSpec,
    InertialSpec,
    InertiaRules,
    SurfaceSpec,
    vector,
)


def body_spec(body: declared.Body, up: Up) -> BodySpec:
    keys: dict[str, Any] = {
        "name": body.name,
        "source": body.source,
        "mass": body.mass if isinstance(body, declared.Solid) else 0.0,
        "surface": _surface(body),
        "rgba": (*body.color, 1.0)[:4] if body.color else GREY,
        "adhesion": body.adhesion,
        "contact_group": body.contact_group,
        "collides_with": body.collides_with,
    }
    # The ground faces along the up axis, and a length runs along it.
    if not isinstance(body, declared.Solid) or hasattr(body, "length"):
        keys["quat"] = UP_TURNS[up]
    if body.surface_velocity:  # from the body's axes to the geom's
        motion = np.reshape((*body.surface_velocity, 0, 0, 0)[:6], (2, 3))
        keys["surface_velocity"] = vector(motion @ quat_to_matrix(keys.get("quat", IDENTITY)))
    if isinstance(body, declared.Heightfield):
        # Rows follow each other along the body's +z, which is the turned geom's -y.
        grid = np.multiply(body.heights, body.height_scale)[:: -1 if up == "y" else 1]
        base = vector(np.multiply(UP_AXES[up], grid.min()))
        geoms: tuple[GeomSpec, ...] = (heightfield_geom(grid, body.size, pos=base, **keys),)
    else:
        geoms = geoms_of(body, **keys)
    return BodySpec(
        name=body.name,
        source=body.source,
        pos=body.position,
        quat=body.quat,
        inertial=_inertial(body, geoms) if isinstance(body, declared.Solid) else None,
        inertia_rules=InertiaRules(),  # not those of a file that it is attached to
        geoms=geoms,
    )


def located(body: declared.Mesh) -> declared.Mesh:
    """With an absolute path. It is read now, as a scene could never be rid of a bad one."""
    try:
        body = body.model_copy(update={"file": find_model_file(body.file)})
    except ModelError as error:
        raise body.error(str(error)) from None
    weigh(geoms_of(body, source=body.source))
    return body


def _surface(body: declared.Body) -> SurfaceSpec:
    static, dynamic, rolling = (*(body.friction or ()), None, None, None)[:3]
    return SurfaceSpec(
        static_friction=static,
        dynamic_friction=dynamic,
        rolling_friction=rolling or body.rolling_friction or 0.0,
        torsional_friction=body.torsional_friction or 0.0,
        contact_radius=body.contact_radius,
        restitution=body.restitution,
        compliance=body.compliance or 0.0,
    )


def _inertial(body: declared.Solid, geoms: tuple[GeomSpec, ...]) -> InertialSpec | None:
    if not (body.inertia or body.com):
        return None
    uniform = weigh(geoms)
    return InertialSpec(
        source=body.source,
        mass=body.mass,
        pos=body.com or vector(uniform.com),
        quat=IDENTITY if body.inertia else vector(matrix_to_quat(uniform.axes)),
        inertia=body.inertia or vector(uniform.moments),
    )
