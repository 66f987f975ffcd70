"""The checks that need only the spec. Those that need a compiled quantity are made beside it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from typing import Any, get_args

from lavender_taichi.core.enums import GeomType, JointType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.shapes import SHAPES
from lavender_taichi.core.validation import suggest
from lavender_taichi.model.tables import Physics
from lavender_taichi.spec.bounds import FINITE, HAS_LENGTH, Bound
from lavender_taichi.spec.parts import (
    DEFAULT_GROUP,
    MAX_BODIES,
    MAX_GEOMS,
    UNLIMITED,
    BodySpec,
    EntitySpec,
    GeomSpec,
    PairSpec,
    Part,
    SceneSpec,
)


def validate(spec: SceneSpec) -> None:
    _check_physics(spec.physics)
    bodies = [body for entity in spec.entities for body in entity.bodies[1:]]
    geoms = [geom for entity in spec.entities for body in entity.bodies for geom in body.geoms]
    if len(bodies) > MAX_BODIES:
        raise bodies[MAX_BODIES].error(f"a scene may have at most {MAX_BODIES:,} bodies")
    if len(geoms) > MAX_GEOMS:
        raise geoms[MAX_GEOMS].error(f"a scene may have at most {MAX_GEOMS:,} geoms")
    _check_groups(geoms)
    _check_parts(spec.entities)
    for entity in spec.entities:
        _check_entity(entity)


def _check_physics(physics: Physics) -> None:
    for name in ("timestep", "impratio", "iterations", "max_contacts"):
        value = getattr(physics, name)
        if value is not None and not 0 < value < math.inf:
            raise ModelError(f"{name} must be positive and finite, not {value}")
    for name in ("tolerance", "noslip_iterations", "density", "viscosity"):
        value = getattr(physics, name)
        if not 0 <= value < math.inf:
            raise ModelError(f"{name} must be finite and not negative, not {value}")
    for name in ("gravity", "wind"):
        value = getattr(physics, name)
        if len(value) != 3 or not all(map(math.isfinite, value)):
            raise ModelError(f"{name} must be 3 finite numbers, not {value}")


def _check_groups(geoms: Sequence[GeomSpec]) -> None:
    groups = {DEFAULT_GROUP, *(geom.contact_group for geom in geoms)}
    for geom in geoms:
        for name in geom.collides_with or ():
            if name not in groups:
                advice = suggest(name, sorted(groups))
                raise geom.error(f"collides_with: nothing has the contact_group {name!r}; {advice}")


def _check_entity(entity: EntitySpec) -> None:
    bodies = entity.bodies
    geoms = [geom for body in bodies for geom in body.geoms]
    for parts in (
        bodies,
        geoms,
        [site for body in bodies for site in body.sites],
        [joint for body in bodies for joint in body.joints],
        [body.inertial for body in bodies if body.inertial],
        entity.tendons,
        entity.equalities,
        entity.actuators,
        entity.pairs,
        entity.keyframes,
    ):
        _check_parts(parts)
    assets = {id(each): each for geom in geoms for each in (geom.mesh, geom.heightfield) if each}
    for part in filter(None, (*assets.values(), entity.contact_rules.override)):
        _check_parts([part])
    for pair in entity.pairs:
        _check_condim(pair)
    if not bodies or bodies[0].joints:
        raise entity.error("the first body stands for the world, and cannot have joints")
    lineage, moves = [0], [False]
    for index, body in enumerate(bodies[1:], 1):
        while lineage and lineage[-1] != body.parent:
            lineage.pop()
        if not lineage:
            raise body.error("bodies must be listed depth first, each after its parent")
        lineage.append(index)
        moves.append(moves[body.parent] or bool(body.joints))
        _check_joints(body)
        if body.mocap and (body.parent != 0 or body.joints):
            raise body.error("a mocap body must be a child of the world, without joints")
    for body, body_moves in zip(bodies, moves, strict=True):
        for geom in body.geoms:
            _check_geom(geom, body_moves)


def _check_parts(parts: Iterable[Part]) -> None:
    """Parts of one kind have distinct names, and numbers that make sense."""
    named: dict[str, Part] = {}
    for part in parts:
        if part.name in named:
            raise part.error(f"the name {part.name!r} is taken, by {named[part.name].source}")
        if part.name:
            named[part.name] = part
        kind: type = type(part)
        for name, bounds in _bounds_of(kind).items():
            value = getattr(part, name)
            numbers = value if isinstance(value, tuple) else (value,)
            for bound in bounds if numbers and isinstance(numbers[0], int | float) else ():
                if not bound.holds(numbers):
                    shown = " ".join(f"{number:g}" for number in numbers[:8])
                    raise part.error(f"{name} {bound.demand}, but is {shown}")


@cache
def _bounds_of(kind: type) -> dict[str, list[Bound]]:
    def within(annotation: Any) -> list[Bound]:
        inner = [bound for each in get_args(annotation) for bound in within(each)]
        return [annotation] if isinstance(annotation, Bound) else inner

    return {field.name: within(field.type) or [FINITE] for field in fields(kind)}


def _check_joints(body: BodySpec) -> None:
    after_ball = False
    for joint in body.joints:
        if joint.type == JointType.FREE and (body.parent != 0 or len(body.joints) > 1):
            raise joint.error("a free joint must be the only joint of a child of the world")
        if joint.type == JointType.FREE and joint.range != UNLIMITED:
            raise joint.error("a free joint cannot have limits")
        if joint.type in (JointType.HINGE, JointType.SLIDE) and not HAS_LENGTH.holds(joint.axis):
            raise joint.error(f"axis {HAS_LENGTH.demand}")
        if after_ball and joint.type != JointType.SLIDE:
            raise joint.error("within a body, only slide joints can follow a ball joint")
        after_ball |= joint.type == JointType.BALL


def _check_geom(geom: GeomSpec, moves: bool) -> None:
    count = 0 if geom.mesh else SHAPES[geom.shape].count
    if len(geom.size) != 3 or any(extent <= 0 for extent in geom.size[:count]):
        shown = " ".join(f"{extent:g}" for extent in geom.size)
        wanted = f"{count} positive number{'s' * (count != 1)}"
        raise geom.error(f"the size of a {SHAPES[geom.shape].word} needs {wanted}, but is {shown}")
    if geom.shape == GeomType.MESH and geom.mesh is None:
        raise geom.error("a mesh geom needs a mesh")
    if geom.shape == GeomType.PLANE and moves:
        raise geom.error("a plane must be on the world, or on a body that cannot move")
    if (geom.shape == GeomType.HEIGHTFIELD) != (geom.heightfield is not None):
        raise geom.error("a heightfield geom needs heights, and no other shape takes them")
    if field := geom.heightfield:
        columns, count = field.column_count, len(field.heights)
        if columns < 2 or count < 2 * columns or count % columns:
            raise field.error("a heightfield needs a full grid of at least 2 by 2 heights")
    if geom.mesh and geom.shape in (GeomType.PLANE, GeomType.HEIGHTFIELD):
        raise geom.error(f"a {SHAPES[geom.shape].word} cannot be fitted to a mesh")
    if geom.mesh and geom.fit_scale <= 0:
        raise geom.error("the scale of a fit must be positive")
    _check_condim(geom)


def _check_condim(part: GeomSpec | PairSpec) -> None:
    if part.condim not in (1, 3, 4, 6):
        raise part.error(f"condim must be 1, 3, 4 or 6, not {part.condim}")
