"""Meshes and heightfields, which are written into the file itself."""

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.geometry.meshes import Mesh
from lavender_taichi.loaders.mjcf_writer.draft import Draft, add
from lavender_taichi.spec.parts import GeomSpec, RecordSpec, SiteSpec


def mesh_name(draft: Draft, user: GeomSpec | SiteSpec | RecordSpec) -> str:
    """The first call for a mesh writes it, scaled and in the frame of its users."""
    if user.mesh not in draft.assets:
        mesh = draft.meshes.of(user)
        draft.assets[user.mesh] = name = draft.new_name("mesh", mesh.spec.name or "mesh")
        # MuJoCo weighs every mesh, and only a shell need not enclose a volume.
        is_seen = isinstance(user, GeomSpec) and user.mesh not in draft.solids
        vertices, faces = (
            _welded(mesh) if isinstance(user, GeomSpec) else (mesh.vertices, mesh.faces)
        )
        keys = {"vertex": _many(vertices), "face": _many(faces) or None}
        keys["inertia"] = "shell" if is_seen else mesh.spec.inertia
        add(draft.section("asset"), "mesh", {}, name=name, **keys)
    return draft.assets[user.mesh]


def heightfield_name(draft: Draft, geom: GeomSpec) -> str:
    assert geom.heightfield
    grid = np.reshape(geom.heightfield.heights, (-1, geom.heightfield.column_count))
    name = draft.new_name("hfield", geom.heightfield.name or geom.name)
    add(
        draft.section("asset"),
        "hfield",
        {},
        name=name,
        size=(*geom.size[:2], grid.max() or 1, geom.size[2]),
        nrow=len(grid),
        ncol=grid.shape[1],
        elevation=_many(grid[::-1]),  # as a map is drawn, with +y on top
    )
    return name


def _welded(mesh: Mesh) -> tuple[Array, Array]:
    """With each vertex once, in the order in which they first come. STL repeats them."""
    points = np.ascontiguousarray(mesh.vertices, np.float32).view("V12").ravel()
    _, firsts, kinds = np.unique(points, return_index=True, return_inverse=True)
    return mesh.vertices[np.sort(firsts)], firsts.argsort().argsort()[kinds][mesh.faces]


def _many(values: Array) -> str:
    """With the digits of single precision, in which MuJoCo keeps them."""
    return ("%.9g " * values.size % tuple(values.ravel().tolist())).rstrip()
