"""The stages that cast the sensors' rays. Each shortens them to the surfaces of one kind."""

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.kinematics import body_pose
from lavender_taichi.kernels.language import Value, loop, maximum, minimum, select, var, when
from lavender_taichi.kernels.maths.algebra import Frame, Mat3, Pose, Vec3
from lavender_taichi.kernels.rays.geometry import SEAM, Hit, Ray
from lavender_taichi.kernels.rays.heightfields import Relief, hit_heightfield
from lavender_taichi.kernels.rays.meshes import hit_mesh
from lavender_taichi.kernels.rays.primitives import PRIMITIVES
from lavender_taichi.model.scenery import FARTHEST, SurfaceKind

WINDOW = 16  # the rays of one launch, on a device that limits its loop turns
_NO_HEADING = 1e-8  # the squared sine of the angle between a site's x axis and the vertical


@dataclass(frozen=True)
class Target:
    """A surface that some of a bundle's rays may hit."""

    surface: Value
    size: Vec3
    radius: Value
    centre: Vec3  # in the frame of the rays
    view: Frame  # that frame, seen from the surface
    first: Value
    end: Value


def aim_rays(m: ModelView, d: Data) -> None:
    for bundle in m.ray_bundle.rows():
        ray = m.ray_bundle.start[bundle]
        site = m.ray.site[ray]
        with when(site >= 0):
            pose = body_pose(d, m.site.body[site]) @ Pose(m.site.pos[site], m.site.quat[site])
            rotation = pose.quat.matrix()
            d.bundle_frame[bundle] = Frame.of(pose.pos, rotation)
            with when(m.ray.level[ray] != 0):
                d.bundle_frame[bundle] = Frame.of(pose.pos, _levelled(rotation, m.ray.up[ray]))
    for ray in m.ray.rows():
        d.ray_distance[ray] = -1.0
    d.ray_window[0], d.ray_window[1] = 0, m.ray.length


def move_window(m: ModelView, d: Data) -> None:
    """On to the next rays, or to the first if the window has reached the last."""
    first = select(d.ray_window[1] < m.ray.length, d.ray_window[1], 0)
    d.ray_window[0], d.ray_window[1] = first, first + WINDOW


def cast_at_primitives(m: ModelView, d: Data, normals: bool = False) -> None:
    for target in _targets(m, d, SurfaceKind.PRIMITIVE):
        for row, ray in _rays_near(m, d, target):
            for shape, hit in PRIMITIVES.items():
                with when(m.surface.type[target.surface] == int(shape)):
                    _shorten(d, row, ray, hit(ray, target.size), target, normals)


def cast_at_heightfields(m: ModelView, d: Data, normals: bool = False) -> None:
    for target in _targets(m, d, SurfaceKind.HEIGHTFIELD):
        relief = Relief(m, m.surface.shape[target.surface], m.surface.size[target.surface])
        for row in loop(target.first, target.end):
            ray = _ray(m, d, row).placed(target.view)
            _shorten(d, row, ray, hit_heightfield(relief, ray), target, normals)


def cast_at_meshes(m: ModelView, d: Data, normals: bool = False) -> None:
    for target in _targets(m, d, SurfaceKind.MESH):
        for row, ray in _rays_near(m, d, target):
            _shorten(
                d,
                row,
                ray,
                hit_mesh(m, ray, target.size, m.surface.shape[target.surface]),
                target,
                normals,
            )


def _levelled(rotation: Mat3, up: Vec3) -> Mat3:
    x, y, _ = rotation.columns
    left = up.cross(x)
    left = select(left.dot(left) > _NO_HEADING, left, y.across(up)).unit()
    return Mat3.from_columns(left.cross(up), left, up)


def _targets(m: ModelView, d: Data, kind: SurfaceKind) -> Iterator[Target]:
    """Each runs for the lanes where the surface's sphere reaches the bundle's box."""
    bundles, surfaces, in_use = m.ray_bundle, m.surface, d.in_use[0] != 0
    for bundle in bundles.rows():
        start, frame = bundles.start[bundle], d.bundle_frame[bundle]
        first = maximum(start, d.ray_window[0])
        end = minimum(start + bundles.count[bundle], d.ray_window[1])
        count = select(first < end, m.surface_run.count[int(kind)], 0)
        for surface in span(m.surface_run.start[int(kind)], count):
            body = surfaces.body[surface]
            counts = (m.ray.level[start] == 0) | (m.body.last_dof[body] < 0)
            with when(counts & (body != bundles.unseen_body[bundle])):
                pose = body_pose(d, body)
                offset = pose.pos - frame.pos + pose.quat.rotate(surfaces.pos[surface])
                centre = frame.to_local_axes(offset)
                size, radius = _extents(m, d, surface, kind)
                near = _reaches_bundle(m, bundle, centre, radius)
                chosen = d.body_variant[body] == surfaces.variant[surface]
                with when(near & in_use & chosen & (d.body_absent[body] == 0)):
                    own = Frame.of(offset, (pose.quat @ surfaces.quat[surface]).matrix())
                    view = Frame.of(Vec3.zero(), frame.rotation).seen_from(own)
                    yield Target(surface, size, radius, centre, view, first, end)


def _extents(m: ModelView, d: Data, surface: Value, kind: SurfaceKind) -> tuple[Vec3, Value]:
    size, radius = m.surface.size[surface], m.surface.radius[surface]
    if kind == SurfaceKind.PRIMITIVE:
        size, radius, geom = var(size), var(radius), m.surface.geom[surface]
        with when(geom >= 0):
            size.set(d.geom_size[geom])
            radius.set(d.geom_radius[geom])
    return size.get(), radius + SEAM


def _reaches_bundle(m: ModelView, bundle: Value, centre: Vec3, radius: Value) -> Value:
    point = Mat3(*m.ray_bundle.axes[bundle]) @ centre
    nearest = point.map(maximum, m.ray_bundle.low[bundle]).map(minimum, m.ray_bundle.high[bundle])
    gap = point - nearest
    return gap.dot(gap) <= radius * radius


def _rays_near(m: ModelView, d: Data, target: Target) -> Iterator[tuple[Value, Ray]]:
    """In the surface's frame. Each runs for the lanes where it passes through the sphere."""
    for row in loop(target.first, target.end):
        ray = _ray(m, d, row)
        along = (target.centre - ray.origin).dot(ray.direction)
        gap = ray.at(minimum(maximum(along, 0.0), ray.reach)) - target.centre
        with when(gap.dot(gap) <= target.radius * target.radius):
            yield row, ray.placed(target.view)


def _ray(m: ModelView, d: Data, row: Value) -> Ray:
    """As far as the nearest hit so far."""
    found = d.ray_distance[row]
    reach = select(found < 0.0, minimum(m.ray.reach[row], FARTHEST), found)
    return Ray(m.ray.origin[row], m.ray.direction[row], reach)


def _shorten(d: Data, row: Value, ray: Ray, hit: Hit, target: Target, normals: bool) -> None:
    if normals:
        with when(hit.distance <= ray.reach):
            d.ray_normal[row] = target.view.to_local_axes(hit.normal())
    d.ray_distance[row] = select(hit.distance <= ray.reach, hit.distance, d.ray_distance[row])
