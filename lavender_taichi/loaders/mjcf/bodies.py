"""The tree under <worldbody>: bodies with their joints, geoms and inertias."""

import numpy as np

from lavender_taichi.enums import JointType
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.assets import Assets, look_up
from lavender_taichi.loaders.mjcf.attributes import ORIENTATIONS, Values, read, require
from lavender_taichi.loaders.mjcf.defaults import MAIN, Defaults
from lavender_taichi.loaders.mjcf.settings import Settings
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.scene_spec import (
    ORIGIN,
    UNLIMITED,
    BodySpec,
    GeomSpec,
    InertialSpec,
    JointSpec,
    Shape,
    Vector,
    vector,
)
from lavender_taichi.transforms import z_axis_to_quat


class BodyReader:
    def __init__(self, settings: Settings, defaults: Defaults, assets: Assets) -> None:
        self._settings, self._defaults, self._assets = settings, defaults, assets
        self.written_ranges: dict[str, Vector] = {}  # by joint, whether in force or not

    def read(self, root: Element) -> tuple[BodySpec, ...]:
        top = [child for section in root.find_all("worldbody") for child in section.children]
        geoms = tuple(self._geom(child, MAIN) for child in top if child.tag == "geom")
        bodies = [BodySpec(name="world", source=root.source, geoms=geoms)]
        pending = [(child, 0, MAIN) for child in reversed(top) if child.tag == "body"]
        while pending:
            element, parent, active = pending.pop()
            active = element.attributes.get("childclass", active)
            self._defaults.named(element, active)
            children = reversed(element.find_all("body"))
            pending.extend((child, len(bodies), active) for child in children)
            bodies.append(self._body(element, parent, active))
        return tuple(bodies)

    def _body(self, element: Element, parent: int, active: str) -> BodySpec:
        values = read(element, schema.BODY)
        joints = element.find_all("joint", "freejoint")
        inertials = element.find_all("inertial")
        if len(inertials) > 1:
            raise inertials[1].error("a body has at most one inertial")
        return BodySpec(
            name=values["name"],
            source=element.source,
            parent=parent,
            pos=values["pos"],
            quat=self._settings.orientation(element, values),
            inertial=self._inertial(inertials[0]) if inertials else None,
            gravity_compensation=values["gravcomp"],
            joints=tuple(self._joint(child, active) for child in joints),
            geoms=tuple(self._geom(child, active) for child in element.find_all("geom")),
        )

    def _inertial(self, element: Element) -> InertialSpec:
        values = read(element, schema.INERTIAL)
        require(element, "pos", "mass")
        if values["fullinertia"] and any(values[name] for name in ("diaginertia", *ORIENTATIONS)):
            raise element.error("fullinertia cannot be combined with diaginertia or an orientation")
        return InertialSpec(
            source=element.source,
            mass=values["mass"],
            pos=values["pos"],
            quat=self._settings.orientation(element, values),
            inertia=values["fullinertia"] or values["diaginertia"] or ORIGIN,
        )

    def _joint(self, element: Element, active: str) -> JointSpec:
        if element.tag == "freejoint":
            name = read(element, schema.FREE_JOINT)["name"]
            return JointSpec(name=name, source=element.source, type=JointType.FREE)
        values = self._defaults.read(element, "joint", active)
        kind = JointType[values["type"].upper()]
        unit = 1.0 if kind == JointType.SLIDE else self._settings.angle_unit
        limits = UNLIMITED if kind == JointType.FREE else self._settings.limits(element, values)
        limits = vector(np.multiply(limits, unit))
        # As in MuJoCo, a range that is not in force is not converted from degrees.
        self.written_ranges[values["name"]] = values["range"] if limits == UNLIMITED else limits
        return JointSpec(
            name=values["name"],
            source=element.source,
            type=kind,
            pos=values["pos"],
            axis=values["axis"],
            reference=values["ref"] * unit,
            spring_reference=values["springref"] * unit,
            stiffness=values["stiffness"][0],
            damping=values["damping"][0],
            armature=values["armature"],
            range=limits,
            margin=values["margin"],
            solref=values["solreflimit"],
            solimp=values["solimplimit"],
        )

    def _geom(self, element: Element, active: str) -> GeomSpec:
        values = self._defaults.read(element, "geom", active)
        shape, mesh = Shape(values["type"]), None
        pos, quat, size = values["pos"], self._settings.orientation(element, values), values["size"]
        if values["fromto"]:
            pos, quat, size = _between_points(element, shape, values)
        if shape == Shape.MESH or values["mesh"]:
            mesh = look_up(element, "mesh", values["mesh"], self._assets.meshes)
        if shape == Shape.HEIGHTFIELD or values["hfield"]:
            size = look_up(element, "hfield", values["hfield"], self._assets.heightfield_sizes)
            if shape != Shape.HEIGHTFIELD:
                raise element.error('a geom with an hfield needs type="hfield"')
        if values["gap"] < 0:
            raise element.error("gap cannot be negative")
        copied = "name density mass contype conaffinity condim priority friction margin group"
        return GeomSpec(
            source=element.source,
            shape=shape,
            size=size,
            mesh=mesh,
            pos=pos,
            quat=quat,
            solref=values["solref"],
            solimp=values["solimp"],
            rgba=self._assets.colour(element, values),
            **{name: values[name] for name in copied.split()},
        )


def _between_points(element: Element, shape: Shape, values: Values) -> tuple[Vector, ...]:
    """The position, orientation and size that `fromto` stands for."""
    if shape not in (Shape.CAPSULE, Shape.CYLINDER, Shape.BOX, Shape.ELLIPSOID):
        raise element.error("fromto needs a capsule, cylinder, box or ellipsoid")
    if any(values["pos"]):
        raise element.error("give pos or fromto, not both")
    start, end = np.reshape(values["fromto"], (2, 3))
    width, half_length = values["size"][0], float(np.linalg.norm(start - end)) / 2
    if half_length < 1e-12:
        raise element.error("the two points of fromto coincide")
    is_round = shape in (Shape.CAPSULE, Shape.CYLINDER)
    size = (width, half_length, 0.0) if is_round else (width, width, half_length)
    return vector((start + end) / 2), vector(z_axis_to_quat(start - end)), size
