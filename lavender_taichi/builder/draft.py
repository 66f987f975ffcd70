"""An entity's bodies while parts are added to them, in any order."""

from collections import defaultdict
from dataclasses import replace

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.transforms import compose, invert
from lavender_taichi.spec.parts import (
    IDENTITY,
    ORIGIN,
    BodySpec,
    EntitySpec,
    RecordSpec,
    SiteSpec,
    moved,
)


class Draft:
    """Bodies go by their names, and the world by None."""

    def __init__(self, entity: EntitySpec) -> None:
        names = [None, *(body.name for body in entity.bodies[1:])]
        self.bodies = dict(zip(names, entity.bodies, strict=True))
        # In the world, at the authored pose. The entity's own pose carries what is on its world.
        self.poses: dict[str | None, tuple[Floats, Floats]] = {
            None: compose(entity.pos, entity.quat, ORIGIN, IDENTITY)
        }
        self._children: dict[str | None, list[str]] = defaultdict(list)
        for body in entity.bodies[1:]:
            self._children[names[body.parent]].append(body.name)
            self.poses[body.name] = compose(*self.poses[names[body.parent]], body.pos, body.quat)
        self.sites = {
            site.name: (name, site) for name, body in self.bodies.items() for site in body.sites
        }
        self._new_sites: dict[str | None, list[SiteSpec]] = defaultdict(list)

    def add_body(self, parent: str | None, body: BodySpec) -> None:
        """The body's pose is in the world."""
        self.poses[body.name] = compose(ORIGIN, IDENTITY, body.pos, body.quat)
        self.bodies[body.name] = moved(body, *invert(*self.poses[parent]))
        self._children[parent].append(body.name)

    def add_site(self, body: str | None, site: SiteSpec) -> None:
        self.sites[site.name] = body, site
        self._new_sites[body].append(site)

    def add_camera(self, body: str | None, camera: RecordSpec) -> None:
        self.bodies[body] = replace(self.bodies[body], cameras=(*self.bodies[body].cameras, camera))

    def depth_first(self) -> tuple[BodySpec, ...]:
        ordered: list[BodySpec] = []
        waiting: list[tuple[str | None, int]] = [(None, 0)]
        while waiting:
            name, parent = waiting.pop()
            waiting += [(child, len(ordered)) for child in reversed(self._children[name])]
            body = self.bodies[name]
            ordered.append(
                replace(body, parent=parent, sites=(*body.sites, *self._new_sites[name]))
            )
        return tuple(ordered)
