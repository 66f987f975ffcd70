"""Mends the inertials that a simulation cannot run on, and says so."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.geometry.inertia import NEGLIGIBLE
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.loaders.urdf.bodies import welds_of
from lavender_taichi.loaders.urdf.findings import Findings
from lavender_taichi.loaders.urdf.half_spaces import solids_of
from lavender_taichi.spec.parts import BodySpec, InertialSpec, vector

TOKEN_MASS = 1e-4  # kg
TOKEN_RADIUS = 0.01  # of gyration, in metres


def mend_inertials(bodies: list[BodySpec], meshes: MeshCache, findings: Findings) -> list[BodySpec]:
    bodies = [_balanced(body, findings) for body in bodies]
    groups = defaultdict(list)
    for row, weld in enumerate(welds_of(bodies)):
        if weld:
            groups[weld].append(row)
    for rows in groups.values():
        if not any(_is_weighty(bodies[row]) for row in rows):
            row = max(rows, key=lambda row: (_mass(bodies[row]), _collides(bodies[row])))
            with findings.carry_on():
                bodies[row] = _given_weight(bodies[row], meshes, findings)
        for body in (bodies[row] for row in rows):
            if body.inertial is None and _collides(body):
                findings.warn(
                    body.source,
                    "the link states no mass, so it is weighed as its collision shapes at the "
                    "morph's density, which is by default water's, as in MuJoCo",
                )
    return bodies


def _moments(inertial: InertialSpec) -> Floats:
    xx, yy, zz, xy, xz, yz = (*inertial.inertia, 0.0, 0.0, 0.0)[:6]
    return np.linalg.eigvalsh(np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], np.float64))


def _balanced(body: BodySpec, findings: Findings) -> BodySpec:
    if body.inertial is None:
        return body
    if not body.inertial.mass:  # a placeholder, whose inertia MuJoCo drops too
        return replace(body, inertial=replace(body.inertial, inertia=(0.0,) * 6))
    moments = _moments(body.inertial)
    if moments[0] + moments[1] >= moments[2] - 1e-12 * abs(moments.sum()):
        return body
    mean = float(np.abs(moments).mean())
    shown = ", ".join(f"{moment:.3g}" for moment in moments)
    findings.warn(
        body.source,
        f"no real body has the principal moments of inertia {shown}, so all three are balanced "
        f"to {mean:.3g}: correct the <inertia>",
    )
    return replace(body, inertial=replace(body.inertial, inertia=(mean,) * 3))


def _mass(body: BodySpec) -> float:
    return body.inertial.mass if body.inertial else 0.0


def _collides(body: BodySpec) -> bool:
    return any(geom.contype for geom in body.geoms)


def _is_weighty(body: BodySpec) -> bool:
    if body.inertial is None:
        return _collides(body)
    return bool(min(body.inertial.mass, *_moments(body.inertial)) >= 10 * NEGLIGIBLE)


def _given_weight(body: BodySpec, meshes: MeshCache, findings: Findings) -> BodySpec:
    if body.inertial is None or body.inertial.mass < 10 * NEGLIGIBLE:
        if _collides(body):
            return replace(body, inertial=None)
        findings.warn(body.source, f"the link moves but has no mass, so it gets {TOKEN_MASS:g} kg")
        ball = (TOKEN_MASS * TOKEN_RADIUS**2,) * 3
        token = InertialSpec(source=body.source, mass=TOKEN_MASS, inertia=ball)
        return replace(body, inertial=token)
    stated, spread = body.inertial, np.full(3, TOKEN_RADIUS**2 / 2)
    if _moments(stated).max() >= 10 * NEGLIGIBLE:
        findings.warn(body.source, "a moment of inertia is 0, so all three are raised slightly")
        raised = np.add(stated.inertia[:3], 1e-3 * _moments(stated).max())
        return replace(body, inertial=replace(stated, inertia=vector(raised) + stated.inertia[3:]))
    if solids := solids_of(body, meshes):
        corners = np.concatenate([solid.bounds() for solid in solids])
        spread = np.ptp(corners, axis=0) ** 2 / 12
    findings.warn(
        body.source,
        "the link moves but has no inertia, so it gets that of a box round its collision shapes, "
        "or of a small ball if it has none",
    )
    moments = vector(np.maximum(stated.mass * (spread.sum() - spread), 10 * NEGLIGIBLE))
    box = InertialSpec(source=stated.source, mass=stated.mass, pos=stated.pos, inertia=moments)
    return replace(body, inertial=box)
