"""Genesis's morphs, each of which makes one of the library's."""

import math
import os
from functools import partial
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi import morphs as ours
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.core.transforms import quat_multiply, z_axis_to_quat
from lavender_taichi.core.validation import suggest
from lavender_taichi.genesis.arguments import Arguments, refuse, refused, require_default
from lavender_taichi.genesis.materials import Rigid
from lavender_taichi.geometry import terrains
from lavender_taichi.loaders.xml_tree import XmlReader
from lavender_taichi.spec.parts import SOLIMP

Keys = dict[str, Any]

_OBJECT_DENSITY, _ROBOT_DENSITY = 600.0, 1500.0
_MASKS = {"contype": 0xFFFF, "conaffinity": 0xFFFF}
_HULL_ERROR = 0.15
_PATCHES: dict[str, Any] = {
    f"{kind.__name__}_terrain": kind
    for kind in (
        *(terrains.flat, terrains.sloped, terrains.pyramid_sloped, terrains.wave),
        *(terrains.stairs, terrains.pyramid_stairs, terrains.stepping_stones),
        *(terrains.random_uniform, terrains.discrete_obstacles),
    )
}


class Morph(Arguments):
    honoured = {"pos": (0.0, 0.0, 0.0), "euler": None, "quat": None, "collision": True}
    ignored = "visualization requires_jac_and_IK batch_fixed_verts"

    def translated(self, material: Rigid, color: Any, collides: bool) -> ours.Morph:
        """`collides` is whether anything in the scene does."""
        keys = self.stated("pos euler quat") | material.stated("friction")
        keys |= {"color": color, "collision": self.collision and collides}
        keys["solimp"] = None if isinstance(self, MJCF) else SOLIMP
        return self._make(material, keys)

    def _make(self, material: Rigid, keys: Keys) -> ours.Morph:
        raise NotImplementedError

    def _solid(self, material: Rigid) -> Keys:
        density = _OBJECT_DENSITY if material.rho is None else material.rho
        keys = self.stated("fixed contype conaffinity") | {"density": density}
        return keys | material.stated("gravity_compensation")


class Primitive(Morph):
    honoured = {"fixed": False, **_MASKS}


class Box(Primitive):
    honoured = dict.fromkeys(["size", "lower", "upper"])

    def _make(self, material: Rigid, keys: Keys) -> ours.Morph:
        match list(self.stated("size lower upper")):
            case ["size"]:
                keys["size"] = self.size
            case ["lower", "upper"]:
                keys["size"] = np.subtract(self.upper, self.lower)
                keys["pos"] = np.add(self.upper, self.lower) / 2
            case _:
                raise ConfigError("a Box needs either size, or both lower and upper")
        return ours.Box(**keys, **self._solid(material))


class Sphere(Primitive):
    honoured = {"radius": 0.5}

    def _make(self, material: Rigid, keys: Keys) -> ours.Morph:
        return ours.Sphere(**keys, **self.stated("radius"), **self._solid(material))


class Cylinder(Primitive):
    honoured = {"radius": 0.5, "height": 1.0}

    def _make(self, material: Rigid, keys: Keys) -> ours.Morph:
        return ours.Cylinder(**keys, **self.stated("radius height"), **self._solid(material))


class Plane(Morph):
    honoured = {"normal": (0.0, 0.0, 1.0), **_MASKS}
    pinned = {"fixed": True}
    ignored = "plane_size tile_size"

    def _make(self, material: Rigid, keys: Keys) -> ours.Morph:
        keys = _turned(keys, z_axis_to_quat(self.normal))
        return ours.Plane(**keys, **self.stated("contype conaffinity"))


class Terrain(Morph):
    honoured = {
        **dict.fromkeys(["height_field", "subterrain_parameters"]),
        "horizontal_scale": 0.25,
        "vertical_scale": 0.005,
        "randomize": False,
        "n_subterrains": (3, 3),
        "subterrain_size": (12.0, 12.0),
        "subterrain_types": [
            ["flat_terrain", "random_uniform_terrain", "stepping_stones_terrain"],
            ["pyramid_sloped_terrain", "discrete_obstacles_terrain", "wave_terrain"],
            ["random_uniform_terrain", "pyramid_stairs_terrain", "sloped_terrain"],
        ],
    }
    ignored = "name uv_scale"

    def _make(self, material: Rigid, keys: Keys) -> ours.Morph:
        keys |= self.stated("horizontal_scale vertical_scale")
        ours.Terrain(**keys, height_field=np.zeros((2, 2)))  # this checks the scales
        heights = self._tiled() if self.height_field is None else self.height_field
        return ours.Terrain(**keys, height_field=heights)

    def _tiled(self) -> Any:
        shape, names = tuple(self.n_subterrains), self.subterrain_types
        names = np.full(shape, names) if isinstance(names, str) else np.array(names, object)
        if names.shape != shape:
            raise ConfigError(f"subterrain_types must be one name, or a grid of the shape {shape}")
        cells = np.divide(self.subterrain_size, self.horizontal_scale)
        if cells.min() < 1 or not np.allclose(cells, cells.round()):
            raise ConfigError("subterrain_size must be a whole multiple of horizontal_scale")
        kinds = [[self._patch(str(name)) for name in row] for row in names]
        seed = int(np.random.randint(2**31)) if self.randomize else 0  # noqa: NPY002 - `init` seeds it
        grid = terrains.tiled(kinds, self.subterrain_size, self.horizontal_scale, seed)
        return grid / self.vertical_scale

    def _patch(self, name: str) -> Any:
        if name not in _PATCHES:
            refuse(f"the subterrain type {name!r}", suggest(name, _PATCHES))
        given = (self.subterrain_parameters or {}).get(name, {})
        _, *known = signature(_PATCHES[name]).parameters
        for key in given.keys() - known:
            raise ConfigError(f"{name} has no parameter {key!r}; {suggest(key, known)}")
        return partial(_PATCHES[name], **given)


class FileMorph(Morph):
    honoured = {
        "file": "",
        "scale": 1.0,
        "convexify": None,
        "align": None,
        "decompose_object_error_threshold": _HULL_ERROR,
    }
    pinned = {
        "coacd_options": None,
        "recompute_inertia": False,
        "decompose_robot_error_threshold": math.inf,
    }
    ignored = "decimate decimate_face_num decimate_aggressiveness"

    @property
    def path(self) -> Path:
        """From the current folder, then from Genesis's assets, and then among the bundled files."""
        installed = find_spec("genesis")
        folders: list[Any] = [Path.cwd(), *filter(None, [os.environ.get("GENESIS_ASSETS")])]
        folders += (
            [Path(installed.origin).parent / "assets"] if installed and installed.origin else []
        )
        places = (Path(folder, self.file) for folder in folders)
        try:
            return find_model_file(next(filter(os.path.isfile, places), self.file))
        except ModelError as error:
            raise ModelError(
                f"{error}. For Genesis's files, set GENESIS_ASSETS to its assets"
            ) from None

    def _meshes(self, keys: Keys, is_loose_object: bool) -> Keys:
        """A loose object is split into convex parts, and a fixed one keeps its triangles."""
        require_default("align", bool(self.align), False)
        if (error := self.decompose_object_error_threshold) not in (_HULL_ERROR, math.inf):
            refuse(f"decompose_object_error_threshold={error}", f"give {_HULL_ERROR} or infinity")
        splits = is_loose_object and keys["collision"] and error < math.inf
        keys |= {"file": self.path, "decompose": splits, **self.stated("scale")}
        return keys | (self.stated("convexify") if keys["collision"] else {})


class Mesh(FileMorph):
    honoured = {"fixed": False, "file_meshes_are_zup": None, **_MASKS}
    ignored = "group_by_material merge_submeshes_for_collision"

    def _make(self, material: Rigid, keys: Keys) -> ours.Morph:
        is_gltf = self.path.suffix.lower() in (".glb", ".gltf")
        if is_gltf if self.file_meshes_are_zup is None else not self.file_meshes_are_zup:
            keys = _turned(keys, (1, 1, 0, 0))
        is_split = not self.fixed or bool(self.convexify)
        return ours.Mesh(**self._meshes(keys, is_split), **self._solid(material))


class MJCF(FileMorph):
    honoured = {"default_armature": 0.1}
    pinned = {"file_meshes_are_zup": True}

    def _make(self, material: Rigid, keys: Keys) -> ours.Morph:
        require_default("Rigid.rho for MJCF", material.rho, None)
        keys |= self.stated("default_armature") | material.stated("gravity_compensation")
        keys["convexify"] = True
        return ours.MJCF(**self._meshes(keys, False), exclude_overlaps=True)


class URDF(FileMorph):
    honoured = {"fixed": False, "merge_fixed_links": True, "links_to_keep": (), **MJCF.honoured}
    pinned = {"file_meshes_are_zup": True, "xacro_args": {}}
    ignored = "prioritize_urdf_material"

    def _make(self, material: Rigid, keys: Keys) -> ours.Morph:
        joints = XmlReader().read(self.path).find_all("joint")
        is_robot = any(joint.attributes.get("type") != "fixed" for joint in joints)
        density = _ROBOT_DENSITY if is_robot else _OBJECT_DENSITY
        keys |= self.stated("fixed merge_fixed_links links_to_keep default_armature")
        keys |= material.stated("gravity_compensation")
        keys["density"] = density if material.rho is None else material.rho
        keys["convexify"] = is_robot or not self.fixed
        return ours.URDF(**self._meshes(keys, not (is_robot or self.fixed)))


Drone, MeshSet, Nowhere, USD = (
    refused(f"morphs.{name}") for name in ("Drone", "MeshSet", "Nowhere", "USD")
)


def _turned(keys: Keys, first: Any) -> Keys:
    """With a rotation of its own before the one that was given."""
    given = ours.Morph(**{key: keys.pop(key) for key in ("euler", "quat") if key in keys})
    return keys | {"quat": quat_multiply(given.quat, first)}
