"""The meshes, materials, textures and heightfields of a model. No mesh is opened here."""

from collections.abc import Mapping
from typing import TypeVar

from lavender_taichi.core.validation import suggest
from lavender_taichi.geometry.builtin_meshes import builtin_mesh
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Values, read
from lavender_taichi.loaders.mjcf.defaults import Defaults
from lavender_taichi.loaders.mjcf.heightfields import read_heightfield
from lavender_taichi.loaders.mjcf.includes import portable_path
from lavender_taichi.loaders.mjcf.records import record
from lavender_taichi.loaders.mjcf.settings import Settings
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import HeightfieldSpec, MeshSpec, RecordSpec, Vector, vector

T = TypeVar("T")


class Assets:
    def __init__(self, root: Element, settings: Settings, defaults: Defaults) -> None:
        self.meshes: dict[str, MeshSpec] = {}
        self.materials: dict[str, RecordSpec] = {}
        self.textures: list[RecordSpec] = []
        self._settings = settings
        self.colours: dict[str, Vector] = {}
        self._mesh_materials: dict[str, str | None] = {}
        self._heightfield_elements: dict[str, Element] = {}
        self._heightfields: dict[Element, tuple[HeightfieldSpec, Vector]] = {}
        for element in root.grandchildren("asset"):
            if element.tag == "mesh":
                values = defaults.read(element, "mesh")
                mesh = _mesh(element, values, settings)
                add_named(element, self.meshes, mesh.name, mesh)
                self._mesh_materials[mesh.name] = values["material"]
            elif element.tag == "material":
                values = defaults.read(element, "material")
                for layer in (child.attributes for child in element.children):
                    values[f"{layer.get('role', 'rgb')}_texture"] = layer.get("texture")
                add_named(element, self.materials, values["name"], record(element, values))
                self.colours[values["name"]] = values["rgba"]
            elif element.tag == "texture":
                self.textures.append(_texture(element, defaults.read(element, "texture"), settings))
            elif element.tag == "hfield":
                name = _name(read(element, schema.HEIGHTFIELD))
                add_named(element, self._heightfield_elements, name, element)

    def heightfield(self, user: Element, name: str | None) -> tuple[HeightfieldSpec, Vector]:
        """With the size of its geoms."""
        element = look_up(user, "hfield", name, self._heightfield_elements)
        if element not in self._heightfields:
            self._heightfields[element] = read_heightfield(element, self._settings)
        return self._heightfields[element]

    def material_of(self, values: Values) -> str | None:
        """That of a geom or a site, or else that of its mesh."""
        material: str | None = values["material"] or self._mesh_materials.get(values["mesh"])
        return material


def look_up(element: Element, kind: str, name: str | None, table: Mapping[str, T]) -> T:
    if name is None:
        raise element.error(f"the attribute {kind!r} is required")
    if name not in table:
        raise element.error(f"unknown {kind} {name!r}; {suggest(name, table)}")
    return table[name]


def add_named(element: Element, table: dict[str, T], name: str, asset: T) -> None:
    if not name:
        raise element.error("the attribute 'name' is required")
    if name in table:
        raise element.error(f"another {element.tag} is already named {name!r}")
    table[name] = asset


def _name(values: Values) -> str:
    return str(values["name"] or portable_path(values.get("file") or "").stem)


def _mesh(element: Element, values: Values, settings: Settings) -> MeshSpec:
    if bool(values["file"]) + bool(values["vertex"]) + (values["builtin"] != "none") != 1:
        raise element.error("give either file or vertex, or else builtin")
    for name in ("vertex", "face"):
        if len(values[name]) % 3:
            raise element.error(f"{name} has {len(values[name])} numbers, not a multiple of 3")
    if values["builtin"] != "none":
        values = values | _generated(element, values)
    return MeshSpec(
        name=_name(values),
        source=element.source,
        path=settings.asset_path(element, values["file"]) if values["file"] else None,
        vertices=values["vertex"],
        faces=values["face"],
        tangents=values.get("tangents", ()),
        scale=values["scale"],
        reference_pos=values["refpos"],
        reference_quat=values["refquat"],
        inertia=values["inertia"],
    )


def _generated(element: Element, values: Values) -> Values:
    try:
        shape = builtin_mesh(values["builtin"], values["params"])
    except ValueError as problem:
        raise element.error(str(problem)) from None
    return {
        "vertex": vector(shape.vertices),
        "face": tuple(map(int, vector(shape.faces))),
        "tangents": vector(shape.tangents),
        "inertia": "shell" if values["builtin"] == "plate" else values["inertia"],
    }


def _texture(element: Element, values: Values, settings: Settings) -> RecordSpec:
    files = [name for name in values if name.startswith("file") and values[name]]
    paths = {name: str(settings.asset_path(element, values[name])) for name in files}
    return record(element, values | paths | {"name": _name(values)})
