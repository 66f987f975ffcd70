"""Finds what the sensors of one entity name. Each look-up raises its user's ModelError."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Joint, Tree
from lavender_taichi.compiler.contacts.partners import Collider
from lavender_taichi.compiler.sensors.wiring import Follower, Mount
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import compose, matrix_to_quat
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.geometry.solids import MassProperties, half_extents, weigh_mesh
from lavender_taichi.spec.parts import ORIGIN, ActuatorSpec, GeomSpec, Part, RecordSpec, vector

_ROUND_AXES = {GeomType.BOX: 0, GeomType.CYLINDER: 2}  # the others are round along all three


class Objects:
    def __init__(
        self,
        tree: Tree,
        number: int,
        posture: Posture,
        colliders: Sequence[Collider],
        masses: Sequence[MassProperties],
        meshes: MeshCache,
    ) -> None:
        self.tree, self.number, self.entity = tree, number, tree.entities[number]
        self.colliders, self._masses, self.meshes = colliders, masses, meshes
        self._posture = posture

    def scalar_joint(self, user: Part, name: str) -> Joint:
        return self.tree.joints[self.tree.scalar_joint(self.entity, user, name)]

    def transmission(self, user: Part, kind: str, name: str) -> int:
        """They are numbered through the tendons, then the actuators, then the dofs."""
        row, tendons = self.entity.row(user, kind, name), self.tree.entities[-1].tendons.stop
        if kind == "joint":
            return tendons + len(self.tree.actuators) + self.tree.joints[row].dofs.start
        return row + tendons * (kind == "actuator")

    def actuator(self, user: Part, name: str) -> ActuatorSpec:
        return self.tree.actuators[self.entity.row(user, "actuator", name)][1]

    def camera(self, user: Part, name: str) -> RecordSpec:
        camera: RecordSpec = self.entity.on_body(user, "camera", name)[1]
        return camera

    def mount(self, user: Part, kind: str, name: str) -> Mount:
        """As in MJCF, a `body` is its inertial frame, and an `xbody` its own."""
        if kind == "site":
            site = self.tree.sites[self.entity.row(user, kind, name)]
            return Mount(site.body, vector(site.pos), vector(site.quat))
        if kind in ("body", "xbody"):
            body = self.entity.row(user, "body", name)
            axes = vector(matrix_to_quat(self._masses[body].axes))
            return Mount(body, quat=axes, at_com=True) if kind == "body" else Mount(body)
        if kind not in ("geom", "camera"):
            raise user.error(f"a frame is a body, xbody, geom, site or camera, not {kind!r}")
        body, part = self.entity.on_body(user, kind, name)
        pose = self._centred(part) if kind == "geom" else (part.pos, part.quat)
        pos, quat = self.entity.placed(body, *pose)
        mount = Mount(body, vector(pos), vector(quat))
        return replace(mount, follower=self._follower(part, mount)) if kind == "camera" else mount

    def subtree(self, root: int) -> range:
        end, bodies = root + 1, self.tree.bodies
        while end < len(bodies) and bodies[end].parent >= root:
            end += 1
        return range(root, end)

    def collider(self, part: Part) -> int:
        """The row of a geom among those that collide, or -1."""
        rows = (row for row, each in enumerate(self.colliders) if each.entity is self.entity)
        return next((row for row in rows if self.colliders[row].spec is part), -1)

    def zone(self, user: Part, name: str) -> Mount:
        """The mount of a site, with its shape."""
        site = self.tree.sites[self.entity.row(user, "site", name)].spec
        if site.shape == GeomType.MESH and site.mesh:
            mesh, mount = self.meshes.of(site), self.mount(user, "site", name)
            hull = mesh.polytope
            pos, quat = compose(mount.pos, mount.quat, hull.centre, matrix_to_quat(hull.axes))
            bounds = vector(abs(hull.vertices).max(axis=0))
            return Mount(mount.body, vector(pos), vector(quat), box=bounds, mesh=mesh)
        box = half_extents(site.shape, site.size)
        if site.shape == GeomType.MESH or min(box) <= 0:
            raise user.error(f"the site {name!r} must have a volume")
        core = site.size[1] if site.shape == GeomType.CAPSULE else 0.0
        radii = (*box[:2], box[0] if core else box[2])[: _ROUND_AXES.get(site.shape, 3)]
        curvature = (*(1 / radius for radius in radii), 0, 0, 0)[:3]
        return replace(self.mount(user, "site", name), box=box, curvature=curvature, core=core)

    def geom_run(self, user: Part, kind: str, name: str) -> tuple[int, int]:
        """The colliding geoms of a geom, a body or a subtree."""
        if kind == "geom":
            row = self.collider(self.entity.on_body(user, kind, name)[1])
            return (row, row + 1) if row >= 0 else (0, 0)
        first = self.entity.row(user, "body", name)
        end = self.subtree(first).stop if kind == "subtree" else first + 1
        owners = [collider.body for collider in self.colliders]
        return bisect_left(owners, first), bisect_left(owners, end)

    def _follower(self, camera: RecordSpec, mount: Mount) -> Follower | None:
        given, posture, body = dict(camera.attributes), self._posture, mount.body
        mode = given.get("mode", "fixed")
        at_com = mode.endswith("com")
        if mode.startswith("target") and given.get("target"):
            target = self.entity.row(camera, "body", given["target"])
            return Follower(body, target, at_com, False, mount.pos, mount.quat)
        if not mode.startswith("track"):
            return None
        pos, quat = compose(ORIGIN, matrix_to_quat(posture.rotation[body]), mount.pos, mount.quat)
        carried = [(row, self._masses[row]) for row in self.subtree(body)]
        if at_com and (total := sum(own.mass for _, own in carried)):
            for row, own in carried:
                arm = posture.pos[row] - posture.pos[body] + posture.rotation[row] @ own.com
                pos = pos - arm * own.mass / total
        return Follower(body, body, at_com, True, vector(pos), vector(quat))

    def _centred(self, geom: GeomSpec) -> tuple[ArrayLike, ArrayLike]:
        """The frame of a mesh is that of its inertia."""
        if geom.mesh is None:
            return geom.pos, geom.quat
        solid = weigh_mesh(self.meshes.of(geom))
        return compose(geom.pos, geom.quat, solid.com, matrix_to_quat(solid.axes))
