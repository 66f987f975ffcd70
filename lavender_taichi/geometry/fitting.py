"""The frames and sizes that follow from inertia: fitted primitives, and aligned free bodies."""

from dataclasses import replace

import numpy as np

from lavender_taichi.core.enums import GeomType, JointType
from lavender_taichi.core.transforms import compose, invert, matrix_to_quat
from lavender_taichi.geometry.inertia import weigh_bodies
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.geometry.solids import MassProperties, weigh_mesh
from lavender_taichi.spec.parts import EntitySpec, GeomSpec, moved, vector


def _fit_primitives(entity: EntitySpec, meshes: MeshCache) -> EntitySpec:
    """The entity with a plain primitive in place of each that names a mesh."""
    bodies = tuple(
        replace(body, geoms=tuple(_fitted(geom, meshes) for geom in body.geoms))
        for body in entity.bodies
    )
    return replace(entity, bodies=bodies)


def _fitted(geom: GeomSpec, meshes: MeshCache) -> GeomSpec:
    if geom.mesh is None or geom.shape == GeomType.MESH:
        return geom
    mesh = meshes.of(geom)
    solid = weigh_mesh(mesh)
    if geom.fit_to_bounds:
        local = mesh.vertices @ solid.axes
        centre = solid.axes @ (local.max(axis=0) + local.min(axis=0)) / 2
        box = np.ptp(local, axis=0) / 2
        ball, radius = box.max(), box[:2].max()
        cap = radius
    else:
        centre, box = solid.com, solid.equivalent_box
        ball, radius = box.mean(), box[:2].mean()
        cap = radius / 2
    size = {
        GeomType.SPHERE: (ball, 0, 0),
        GeomType.CAPSULE: (radius, max(box[2] - cap, 0), 0),
        GeomType.CYLINDER: (radius, box[2], 0),
    }.get(geom.shape, box)
    pos, quat = compose(geom.pos, geom.quat, centre, matrix_to_quat(solid.axes))
    size = vector(np.multiply(size, geom.fit_scale))
    return replace(geom, mesh=None, size=size, pos=vector(pos), quat=vector(quat))


def as_compiled(written: EntitySpec, meshes: MeshCache) -> EntitySpec:
    """With the compiler's frames and sizes. It is weighed only if a frame depends on that."""
    is_moved = any(body.align_to_inertia for body in written.bodies)
    return settled(written, meshes)[0] if is_moved else _fit_primitives(written, meshes)


def settled(written: EntitySpec, meshes: MeshCache) -> tuple[EntitySpec, list[MassProperties]]:
    """The entity fitted and weighed. Each body that asks for it is moved to its inertial frame,
    and leaves its contents in place."""
    entity = _fit_primitives(written, meshes)
    bodies, masses = list(entity.bodies), weigh_bodies(entity, meshes)
    parents = {body.parent for body in bodies}
    for index, (body, mass) in enumerate(zip(entity.bodies[1:], masses, strict=True), 1):
        is_free = [joint.type for joint in body.joints] == [JointType.FREE]
        if body.align_to_inertia and is_free and index not in parents:
            inertial = mass.com, matrix_to_quat(mass.axes)
            pos, quat = compose(body.pos, body.quat, *inertial)
            back = invert(*inertial)
            masses[index - 1] = mass.placed(*back)
            bodies[index] = replace(
                body,
                pos=vector(pos),
                quat=vector(quat),
                geoms=tuple(moved(geom, *back) for geom in body.geoms),
                sites=tuple(moved(site, *back) for site in body.sites),
                cameras=tuple(moved(camera, *back) for camera in body.cameras),
                lights=tuple(moved(light, *back) for light in body.lights),
            )
    return replace(entity, bodies=tuple(bodies)), masses
