"""The order of a scene's bodies, where some entities are mounted on others."""

from collections import defaultdict
from collections.abc import Sequence

from lavender_taichi.spec.parts import EntitySpec

Place = tuple[int, int]  # an entity's number, and a body's place in it


def body_rows(entities: Sequence[EntitySpec]) -> dict[Place, int]:
    """Depth first, from 1. A mounted entity follows all that its link carries already."""
    children: dict[Place | None, list[Place]] = defaultdict(list)
    for number, entity in enumerate(entities):
        for index, body in enumerate(entity.bodies[1:], 1):
            if body.parent:
                children[number, body.parent].append((number, index))
    for number, entity in enumerate(entities):
        roots = (index for index, body in enumerate(entity.bodies) if index and not body.parent)
        children[entity.mount] += [(number, index) for index in roots]
    rows: dict[Place, int] = {}
    waiting = children[None][::-1]
    while waiting:
        place = waiting.pop()
        rows[place] = len(rows) + 1
        waiting += children[place][::-1]
    return rows


def rows_by_entity(entities: Sequence[EntitySpec]) -> list[list[int]]:
    """The rows of each one's bodies. The first is the world, or the link that it is mounted on."""
    rows = body_rows(entities)
    return [
        [rows[entity.mount] if entity.mount else 0]
        + [rows[number, index] for index in range(1, len(entity.bodies))]
        for number, entity in enumerate(entities)
    ]
