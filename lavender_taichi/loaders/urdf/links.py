"""A <link>: its inertial, and the shapes that collide or are seen."""

from dataclasses import replace

import numpy as np

from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.shapes import SHAPES, TYPES
from lavender_taichi.core.transforms import quat_multiply, z_axis_to_quat
from lavender_taichi.loaders.mjcf.attributes import parse_numbers
from lavender_taichi.loaders.urdf import values
from lavender_taichi.loaders.urdf.findings import Findings
from lavender_taichi.loaders.urdf.packages import MeshFinder
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import (
    FIRM_SOLIMP,
    FIRM_SOLREF,
    FRICTION,
    GREY,
    ORIGIN,
    BodySpec,
    GeomSpec,
    InertialSpec,
    MeshSpec,
    Vector,
    vector,
)

VISUAL_GROUP, COLLISION_GROUP = 2, 3  # as is usual in MJCF

_SHAPES = {name: TYPES[name] for name in ("box", "sphere", "cylinder", "capsule", "plane", "mesh")}
_SHAPES |= {"drake:capsule": GeomType.CAPSULE, "drake:ellipsoid": GeomType.ELLIPSOID}


class LinkReader:
    def __init__(self, root: Element, finder: MeshFinder, findings: Findings) -> None:
        self._finder, self._findings = finder, findings
        visuals = [visual for link in root.find_all("link") for visual in link.find_all("visual")]
        # A material that one visual defines can be named by any other.
        self._colours = {
            material.attributes.get("name"): colour
            for holder in [*reversed(visuals), root]
            for material in holder.find_all("material")
            if (colour := _colour(material))
        }

    def read(self, link: Element) -> BodySpec:
        name, findings = link.attributes["name"], self._findings
        inertial, geoms, friction = None, [], FRICTION
        with findings.carry_on():
            inertial = _inertial(link)
        with findings.carry_on():
            lateral = values.optional(values.optional(link, "contact"), "lateral_friction")
            friction = (values.amount(lateral, "value", FRICTION[0]), *FRICTION[1:])
        for number, element in enumerate(link.find_all("collision")):
            with findings.carry_on():
                if geom := self._collision(element):
                    geoms.append(replace(geom, name=f"{name}/collision{number}", friction=friction))
        for number, element in enumerate(link.find_all("visual")):
            try:
                geoms.append(replace(self._visual(element), name=f"{name}/visual{number}"))
            except ModelError as error:
                findings.excuse(error, "this visual is left out")
        return BodySpec(name=name, source=link.source, inertial=inertial, geoms=tuple(geoms))

    def _collision(self, element: Element) -> GeomSpec | None:
        geom = self._geom(element)
        if geom.shape not in (GeomType.MESH, GeomType.PLANE) and not any(geom.size):
            self._findings.warn(geom.source, "a shape of size 0 is left out")
            return None
        _require_volume(geom)
        return replace(geom, group=COLLISION_GROUP, solref=FIRM_SOLREF, solimp=FIRM_SOLIMP)

    def _visual(self, element: Element) -> GeomSpec:
        geom, material = self._geom(element), values.optional(element, "material")
        _require_volume(geom)
        rgba = _colour(material) or self._colours.get(material.attributes.get("name", ""), GREY)
        return replace(geom, group=VISUAL_GROUP, contype=0, conaffinity=0, density=0.0, rgba=rgba)

    def _geom(self, element: Element) -> GeomSpec:
        geometry = values.required(element, "geometry")
        shapes = geometry.find_all(*_SHAPES)
        if len(shapes) != 1:
            raise geometry.error(
                f"expected one box, sphere, cylinder, capsule or mesh, found {len(shapes)}"
            )
        written, shape = shapes[0], _SHAPES[shapes[0].tag]
        pos, quat = values.pose_in(element)
        if shape == GeomType.PLANE:
            normal = values.direction(written, "normal", (0.0, 0.0, 1.0))
            quat = vector(quat_multiply(quat, z_axis_to_quat(normal)))
        return GeomSpec(
            source=written.source,
            shape=shape,
            size=_size(written, shape),
            mesh=self._mesh(written) if shape == GeomType.MESH else None,
            pos=pos,
            quat=quat,
        )

    def _mesh(self, element: Element) -> MeshSpec:
        is_uniform = len(element.attributes.get("scale", "").split()) == 1
        scale = values.numbers(element, "scale", 1 if is_uniform else 3, (1.0, 1.0, 1.0))
        if not all(scale):
            raise element.error("scale cannot be 0")
        return MeshSpec(
            source=element.source,
            path=self._finder.find(element, values.text(element, "filename")),
            scale=scale * 3 if is_uniform else scale,
            inertia="legacy",  # MuJoCo's rule, for a link that is weighed by its shapes
        )


def _size(element: Element, shape: GeomType) -> Vector:
    if shape == GeomType.BOX:
        return vector(np.divide(values.numbers(element, "size", 3), 2))
    if shape == GeomType.ELLIPSOID:
        return tuple(values.number(element, axis) for axis in "abc")
    if shape == GeomType.SPHERE:
        return (values.number(element, "radius"), 0.0, 0.0)
    if shape in (GeomType.CYLINDER, GeomType.CAPSULE):
        return (values.number(element, "radius"), values.number(element, "length") / 2, 0.0)
    return ORIGIN


def _require_volume(geom: GeomSpec) -> None:
    if any(extent <= 0 for extent in geom.size[: SHAPES[geom.shape].count]):
        raise geom.error(f"every dimension of a {SHAPES[geom.shape].word} must be above 0")


def _colour(material: Element) -> Vector | None:
    try:
        rgba = parse_numbers(values.optional(material, "color").attributes.get("rgba", ""), 3, 4)
    except ValueError:
        return None
    return (*rgba, 1.0)[:4]


def _inertial(link: Element) -> InertialSpec | None:
    element = values.optional(link, "inertial")
    if not element.children:
        return None
    pos, quat = values.pose_in(element)
    mass, tensor = values.optional(element, "mass"), values.optional(element, "inertia")
    return InertialSpec(
        source=element.source,
        mass=values.amount(mass, "value", 0.0),
        pos=pos,
        quat=quat,
        inertia=tuple(
            values.number(tensor, name, 0.0) for name in ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
        ),
    )
