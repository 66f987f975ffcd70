"""The spec of a declared body, at its authored pose and as yet without joints."""

from dataclasses import replace

import numpy as np

from lavender_taichi.builder import body_declarations as declared
from lavender_taichi.builder.values import UP_AXES, UP_TURNS, Up
from lavender_taichi.core.enums import GeomType
from lavender_taichi.geometry.solids import weigh_solid
from lavender_taichi.spec.parts import (
    FIRM_SOLIMP,
    FIRM_SOLREF,
    GREY,
    IDENTITY,
    ORIGIN,
    TERRAIN_DEPTH,
    BodySpec,
    GeomSpec,
    HeightfieldSpec,
    InertialSpec,
    InertiaRules,
    SurfaceSpec,
    vector,
)


def body_spec(body: declared.Body, up: Up) -> BodySpec:
    geom = replace(
        _shape(body, up),
        name=body.name,
        source=body.source,
        mass=body.mass if isinstance(body, declared.Solid) else 0.0,
        solref=FIRM_SOLREF,
        solimp=FIRM_SOLIMP,
        surface=_surface(body),
        rgba=(*body.color, 1.0)[:4] if body.color else GREY,
        contact_group=body.contact_group,
        collides_with=body.collides_with,
    )
    return BodySpec(
        name=body.name,
        source=body.source,
        pos=body.position,
        quat=body.quat,
        inertial=_inertial(body, geom) if isinstance(body, declared.Solid) else None,
        inertia_rules=InertiaRules(),  # not those of a file that it is attached to
        geoms=(geom,),
    )


def _shape(body: declared.Body, up: Up) -> GeomSpec:
    turn = UP_TURNS[up]
    match body:
        case declared.Box():
            return GeomSpec(shape=GeomType.BOX, size=tuple(extent / 2 for extent in body.size))
        case declared.Sphere():
            return GeomSpec(shape=GeomType.SPHERE, size=(body.radius, 0.0, 0.0))
        case declared.Capsule():
            size = body.radius, body.length / 2 - body.radius, 0.0
            return GeomSpec(shape=GeomType.CAPSULE, size=size, quat=turn)
        case declared.Cylinder():
            return GeomSpec(
                shape=GeomType.CYLINDER, size=(body.radius, body.length / 2, 0.0), quat=turn
            )
        case declared.Heightfield():
            return _heightfield(body, up)
    return GeomSpec(shape=GeomType.PLANE, quat=turn)


def _heightfield(body: declared.Heightfield, up: Up) -> GeomSpec:
    grid = np.multiply(body.heights, body.height_scale)
    # Rows follow each other along the body's +z, which is the turned geom's -y.
    grid, lowest = grid[::-1] if up == "y" else grid, grid.min()
    return GeomSpec(
        shape=GeomType.HEIGHTFIELD,
        size=(body.size[0] / 2, body.size[1] / 2, TERRAIN_DEPTH),
        heightfield=HeightfieldSpec(
            source=body.source, heights=vector(grid - lowest), column_count=grid.shape[1]
        ),
        pos=vector(np.multiply(UP_AXES[up], lowest)),
        quat=UP_TURNS[up],
    )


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


def _inertial(body: declared.Solid, geom: GeomSpec) -> InertialSpec | None:
    if not (body.inertia or body.com):
        return None
    solid = weigh_solid(geom.shape, geom.size)
    return InertialSpec(
        source=body.source,
        mass=body.mass,
        pos=body.com or ORIGIN,
        quat=IDENTITY if body.inertia else geom.quat,
        inertia=body.inertia or vector(solid.moments * body.mass / solid.mass),
    )
