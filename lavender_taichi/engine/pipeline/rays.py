"""The kernels of rays and pictures."""

from collections.abc import Callable
from functools import partial

from lavender_taichi.engine.pipeline.kernel import Group, Kernel, Occasion, launches
from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.kernels.pictures.painting import paint_pixels
from lavender_taichi.kernels.rays import casting
from lavender_taichi.kernels.sensors.followers import aim_followers
from lavender_taichi.kernels.sensors.ranges import aim_camera_rays
from lavender_taichi.model.scenery import SurfaceKind
from lavender_taichi.model.sensors import Measure
from lavender_taichi.model.tables import Model


def wants_normals(model: Model) -> bool:
    return Measure.RAY_NORMAL in model.sensing.probe.measure


def _cast(name: str, stage: Callable[..., None], kind: SurfaceKind) -> Group:
    plain = Kernel(name, [stage], lambda o: not wants_normals(o.model))
    full = Kernel(
        f"{name}_with_normals", [partial(stage, normals=True)], lambda o: wants_normals(o.model)
    )
    return Group([plain, full], lambda o: o.model.scenery.surface_run.count[kind] > 0)


def _windows(o: Occasion) -> int:
    return -(-len(o.model.scenery.ray) // casting.WINDOW) if o.plan.loop_budget else 1


FOLLOWERS = Kernel("aim_followers", [aim_followers], lambda o: len(o.model.sensing.follower) > 0)

# These fill `ray_distance` once the bodies are placed, and must run together.
RAYS: list[Kernel | Group] = [
    Kernel("aim_rays", [casting.aim_rays]),
    Kernel("aim_camera_rays", [aim_camera_rays], lambda o: (o.model.scenery.ray.site < 0).any()),
    Group(
        [
            Kernel("ray_window", [casting.move_window], lambda o: bool(o.plan.loop_budget)),
            _cast("primitive_rays", casting.cast_at_primitives, SurfaceKind.PRIMITIVE),
            _cast("heightfield_rays", casting.cast_at_heightfields, SurfaceKind.HEIGHTFIELD),
            _cast("mesh_rays", casting.cast_at_meshes, SurfaceKind.MESH),
        ],
        _windows,
    ),
]


def ray_kernels(model: Model, plan: Plan) -> tuple[str, ...]:
    return launches([FOLLOWERS, *RAYS], Occasion(model, plan)) if len(model.scenery.ray) else ()


def picture_kernel(meshes: bool, heightfields: bool) -> str:
    return f"{'mesh_' * meshes}{'heightfield_' * heightfields}picture"


# These run on a batch of pixels, which has tables and fields of its own.
PICTURES = [
    Kernel(
        picture_kernel(meshes, hills), [partial(paint_pixels, meshes=meshes, heightfields=hills)]
    )
    for meshes in (False, True)
    for hills in (False, True)
]
