"""The table of active equalities."""

from typing import Any

import numpy as np

from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.rows import table
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import EqualityType
from lavender_taichi.core.transforms import compose, invert, matrix_to_quat
from lavender_taichi.model.tables import Equalities
from lavender_taichi.spec.parts import (
    IDENTITY,
    ORIGIN,
    BodyEqualitySpec,
    CouplingSpec,
    EqualitySpec,
    SiteEqualitySpec,
)

Row = dict[str, Any]
_UNUSED: Row = {
    "polynomial": (0.0,) * 5,
    "first_pos": ORIGIN,
    "first_quat": IDENTITY,
    "second_pos": ORIGIN,
    "second_quat": IDENTITY,
    "torque_scale": 1.0,
}


def compile_equalities(tree: Tree, posture: Posture) -> Equalities:
    """One between two bodies that no dof moves is left out, as it can exert no force."""
    rows = []
    for entity in tree.entities:
        for equality in entity.spec.equalities:
            if isinstance(equality, BodyEqualitySpec | SiteEqualitySpec):
                row = _between_frames(tree, posture, entity, equality)
                acts = max(tree.bodies[row[side]].last_dof for side in ("first", "second")) >= 0
            else:
                row, acts = _between_lengths(tree, entity, equality), True
            if equality.active and acts:
                rows.append(_UNUSED | vars(equality) | row)
    return table(Equalities, rows)


def _between_lengths(tree: Tree, entity: Entity, equality: EqualitySpec) -> Row:
    if not isinstance(equality, CouplingSpec):
        raise equality.error("an equality must be between joints, tendons, bodies or sites")
    kind, names = equality.kind, [n for n in (equality.first, equality.second) if n is not None]
    if kind == "joint":
        rows = [tree.scalar_joint(entity, equality, name) for name in names]
    else:
        rows = [entity.row(equality, kind, name) for name in names]
    first, second = [*rows, -1][:2]
    if first == second:
        raise equality.error(f"an equality needs two different {kind}s")
    return {"type": EqualityType[kind.upper()], "first": first, "second": second}


def _between_frames(
    tree: Tree, posture: Posture, entity: Entity, equality: BodyEqualitySpec | SiteEqualitySpec
) -> Row:
    row: Row = {"type": EqualityType.WELD if equality.weld else EqualityType.CONNECT}
    if isinstance(equality, SiteEqualitySpec):
        if equality.site_a == equality.site_b:
            raise equality.error("an equality needs two different sites")
        names = (equality.site_a, equality.site_b)
        sites = [tree.sites[entity.row(equality, "site", name)] for name in names]
        frames = [(site.body, site.pos, site.quat) for site in sites]
    else:
        frames = body_frames(posture, entity, equality)
    for side, (body, pos, quat) in zip(("first", "second"), frames, strict=True):
        row |= {side: body, f"{side}_pos": pos, f"{side}_quat": quat}
    return row


def body_frames(
    posture: Posture, entity: Entity, equality: BodyEqualitySpec
) -> list[tuple[int, Floats, Floats]]:
    a = entity.row(equality, "body", equality.body_a)
    b = entity.mount if equality.body_b is None else entity.row(equality, "body", equality.body_b)
    if a == b:
        raise equality.error("an equality needs two different bodies")

    def world_pose(body: int) -> tuple[Floats, Floats]:
        pose = posture.pos[body], matrix_to_quat(posture.rotation[body])
        return compose(*pose, *entity.placed(body, ORIGIN, IDENTITY))

    b_in_a = compose(*invert(*world_pose(a)), *world_pose(b))
    in_a = compose(*b_in_a, equality.anchor_b or ORIGIN, IDENTITY)[0]
    in_a = in_a if equality.anchor_a is None else np.array(equality.anchor_a)
    in_b = equality.anchor_b or compose(*invert(*b_in_a), in_a, IDENTITY)[0]
    return [
        (a, *entity.placed(a, in_a, equality.relative_quat or b_in_a[1])),
        (b, *entity.placed(b, in_b, IDENTITY)),
    ]
