"""The meshes, colours and heightfields that geoms refer to. No asset's file is opened here."""

from typing import TypeVar

from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Values, read, require
from lavender_taichi.loaders.mjcf.defaults import Defaults
from lavender_taichi.loaders.mjcf.includes import portable_path
from lavender_taichi.loaders.mjcf.settings import Settings
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.scene_spec import GREY, MeshSpec, Vector, suggestion

T = TypeVar("T")


class Assets:
    def __init__(self, root: Element, settings: Settings, defaults: Defaults) -> None:
        self.meshes: dict[str, MeshSpec] = {}
        self.heightfield_sizes: dict[str, Vector] = {}
        self._colours: dict[str, Vector] = {}
        self._mesh_materials: dict[str, str | None] = {}
        for section in root.find_all("asset"):
            for element in section.find_all("mesh"):
                values = defaults.read(element, "mesh")
                mesh = _mesh(element, values, settings)
                _add(element, self.meshes, mesh.name, mesh)
                self._mesh_materials[mesh.name] = values["material"]
            for element in section.find_all("material"):
                values = defaults.read(element, "material")
                _add(element, self._colours, values["name"], values["rgba"])
            for element in section.find_all("hfield"):
                require(element, "size")
                values = read(element, schema.HEIGHTFIELD)
                x, y, height, base = values["size"]
                size = (x, y, height / 4 + base / 2)  # of the box that MuJoCo weighs in its place
                _add(element, self.heightfield_sizes, _name(values), size)

    def colour(self, element: Element, geom: Values) -> Vector:
        material = geom["material"] or self._mesh_materials.get(geom["mesh"])
        fallback = look_up(element, "material", material, self._colours) if material else GREY
        rgba: Vector = geom["rgba"]
        return fallback if rgba == GREY else rgba


def look_up(element: Element, kind: str, name: str | None, table: dict[str, T]) -> T:
    if name is None:
        raise element.error(f"the attribute {kind!r} is required")
    if name not in table:
        raise element.error(f"unknown {kind} {name!r}; {suggestion(name, table)}")
    return table[name]


def _add(element: Element, table: dict[str, T], name: str, asset: T) -> None:
    if not name:
        raise element.error("the attribute 'name' is required")
    if name in table:
        raise element.error(f"another {element.tag} is already named {name!r}")
    table[name] = asset


def _name(values: Values) -> str:
    return str(values["name"] or portable_path(values["file"] or "").stem)


def _mesh(element: Element, values: Values, settings: Settings) -> MeshSpec:
    if bool(values["file"]) == bool(values["vertex"]):
        raise element.error("give either file or vertex")
    for name in ("vertex", "face"):
        if len(values[name]) % 3:
            raise element.error(f"{name} has {len(values[name])} numbers, not a multiple of 3")
    return MeshSpec(
        name=_name(values),
        source=element.source,
        path=settings.mesh_path(element, values["file"]) if values["file"] else None,
        vertices=values["vertex"],
        faces=values["face"],
        scale=values["scale"],
        reference_pos=values["refpos"],
        reference_quat=values["refquat"],
        inertia=values["inertia"],
    )
