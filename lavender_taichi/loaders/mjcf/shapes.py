"""Geoms and sites."""

from collections.abc import Mapping

import numpy as np

from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.shapes import TYPES
from lavender_taichi.core.transforms import z_axis_to_quat
from lavender_taichi.loaders.mjcf.assets import look_up
from lavender_taichi.loaders.mjcf.attributes import Values
from lavender_taichi.loaders.mjcf.expansion import Occurrence
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import GREY, GeomSpec, SiteSpec, Vector, vector

_COPIED = "density mass contype conaffinity condim priority friction margin solref solimp"
_COPIED += " adhesion gap"


def read_geom(found: Occurrence, colours: Mapping[str, Vector]) -> GeomSpec:
    """`colours` has those of the materials, by their final names."""
    element, values, document = found.element, found.read("geom"), found.document
    fields = _appearance(found, values, colours)
    if fields["shape"] == GeomType.MESH or values["mesh"]:
        fields["mesh"] = look_up(element, "mesh", values["mesh"], document.assets.meshes)
    if fields["shape"] == GeomType.HEIGHTFIELD:
        fields["heightfield"], fields["size"] = document.assets.heightfield(
            element, values["hfield"]
        )
    elif values["hfield"]:
        raise element.error('a geom with an hfield needs type="hfield"')
    if values["gap"] < 0:
        raise element.error("gap cannot be negative")
    geom = GeomSpec(
        surface_velocity=values["surfacevel"],
        fit_scale=values["fitscale"],
        fit_to_bounds=document.settings.compiler["fitaabb"],
        is_shell=values["shellinertia"],
        fluid_coefficients=values["fluidcoef"] if values["fluidshape"] == "ellipsoid" else None,
        material=_material(found, values),
        **{name: values[name] for name in _COPIED.split()},
        **fields,
    )
    return found.framed(geom)


def read_site(found: Occurrence, colours: Mapping[str, Vector]) -> SiteSpec:
    values = found.read("site")
    mesh = found.document.assets.meshes.get(values["mesh"])
    return found.framed(SiteSpec(mesh=mesh, **_appearance(found, values, colours)))


def _material(found: Occurrence, values: Values) -> str | None:
    written = found.document.assets.material_of(values)
    return found.instance.asset_prefix + written if written else None


def _appearance(found: Occurrence, values: Values, colours: Mapping[str, Vector]) -> Values:
    """The fields that geoms and sites have in common."""
    element, shape = found.element, TYPES[values["type"]]
    pos, quat, size = values["pos"], found.orientation(values), values["size"]
    if values["fromto"]:
        pos, quat, size = _between_points(element, shape, values)
    material = _material(found, values)
    colour = look_up(element, "material", material, colours) if material else GREY
    return {
        "name": values["name"],
        "source": element.source,
        "shape": shape,
        "size": size,
        "pos": pos,
        "quat": quat,
        "rgba": colour if values["rgba"] == GREY else values["rgba"],
        "group": values["group"],
    }


def _between_points(element: Element, shape: GeomType, values: Values) -> tuple[Vector, ...]:
    """The position, orientation and size that `fromto` stands for."""
    if shape not in (GeomType.CAPSULE, GeomType.CYLINDER, GeomType.BOX, GeomType.ELLIPSOID):
        raise element.error("fromto needs a capsule, cylinder, box or ellipsoid")
    if any(values["pos"]):
        raise element.error("give pos or fromto, not both")
    start, end = np.reshape(values["fromto"], (2, 3))
    width, half_length = values["size"][0], float(np.linalg.norm(start - end)) / 2
    if half_length < 1e-12:
        raise element.error("the two points of fromto coincide")
    is_round = shape in (GeomType.CAPSULE, GeomType.CYLINDER)
    size = (width, half_length, 0.0) if is_round else (width, width, half_length)
    return vector((start + end) / 2), vector(z_axis_to_quat(start - end)), size
