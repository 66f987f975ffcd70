"""The pairs of links that overlap by construction, and so must not collide.

URDF has no way to list them. Left to collide, they would jam a joint or throw the robot about.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from lavender_taichi.core.transforms import compose
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.loaders.urdf.bodies import welds_of
from lavender_taichi.loaders.urdf.half_spaces import Solid, solids_of
from lavender_taichi.spec.parts import IDENTITY, ORIGIN, BodySpec, EntitySpec, ExcludeSpec, vector

OVERLAP = 1e-6  # metres; shapes that only touch, such as closed fingers, still collide
MAX_CANDIDATES = 10_000


def built_in_overlaps(bodies: list[BodySpec], meshes: MeshCache) -> tuple[ExcludeSpec, ...]:
    welds = welds_of(bodies)
    pairs = _across_the_first_joints(bodies, welds) | _overlapping(bodies, welds, meshes)
    return tuple(
        ExcludeSpec(source=bodies[b].source, body_a=bodies[a].name, body_b=bodies[b].name)
        for a, b in sorted(pairs)
    )


def without_overlaps(entity: EntitySpec) -> EntitySpec:
    """For MJCF, which may hold several trees. Those still collide with each other."""
    bodies, roots = list(entity.bodies), [0]
    for row, body in enumerate(bodies[1:], 1):
        roots.append(roots[body.parent] or row)
    found = tuple(
        ExcludeSpec(source=bodies[b].source, body_a=bodies[a].name, body_b=bodies[b].name)
        for a, b in sorted(_overlapping(bodies, welds_of(bodies), MeshCache()))
        if roots[a] == roots[b] and bodies[a].name and bodies[b].name
    )
    return replace(entity, excludes=entity.excludes + found)


def _across_the_first_joints(bodies: list[BodySpec], welds: list[int]) -> set[tuple[int, int]]:
    """The compiler keeps the two sides of a joint apart already, except where one is static."""
    groups = defaultdict(list)
    for row, body in enumerate(bodies):
        if any(geom.contype for geom in body.geoms):
            groups[welds[row]].append(row)
    static = groups.pop(0, [])
    pairs: set[tuple[int, int]] = set()
    for weld, rows in groups.items():
        parent = bodies[weld].parent
        if parent and not welds[parent]:
            pairs.update((min(pair), max(pair)) for pair in product(static, rows))
    return pairs


def _overlapping(
    bodies: list[BodySpec], welds: list[int], meshes: MeshCache
) -> set[tuple[int, int]]:
    owners, solids = _placed_solids(bodies, meshes)
    low, high = np.reshape([solid.bounds() for solid in solids], (-1, 2, 3)).transpose(1, 0, 2)
    weld = np.array([welds[row] for row in owners], int)
    # A floating body on the world has no parent, and -1 is no weld.
    above = np.array([welds[bodies[w].parent] if bodies[w].parent else -1 for w in weld], int)
    pairs, tested = set(), 0
    for b, solid in enumerate(solids):
        unrelated = (weld[:b] != weld[b]) & (weld[:b] != above[b]) & (above[:b] != weld[b])
        near = ((low[:b] < high[b]) & (high[:b] > low[b])).all(axis=1)
        candidates = np.flatnonzero(unrelated & near)
        tested += len(candidates)
        if tested > MAX_CANDIDATES:
            raise bodies[owners[b]].error(
                f"a robot may start with at most {MAX_CANDIDATES:,} pairs of shapes whose bounding "
                "boxes overlap: check the joints' origins and the meshes' scale"
            )
        for a in candidates:
            pair = owners[a], owners[b]
            if pair not in pairs and solid.shared_width(solids[a]) > OVERLAP:
                pairs.add(pair)
    return pairs


def _placed_solids(bodies: list[BodySpec], meshes: MeshCache) -> tuple[list[int], list[Solid]]:
    """Every collision shape in the starting pose, and the row of its body."""
    poses, owners, solids = [(ORIGIN, IDENTITY)], [], []
    for row, body in enumerate(bodies[1:], 1):
        pos, quat = compose(*poses[body.parent], body.pos, body.quat)
        poses.append((vector(pos), vector(quat)))
        for solid in solids_of(body, meshes):
            owners.append(row)
            solids.append(solid.placed(pos, quat))
    return owners, solids
