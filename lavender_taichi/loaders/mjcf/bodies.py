"""Bodies, with their inertias, joints, cameras and lights."""

from dataclasses import replace

import numpy as np

from lavender_taichi.core.enums import JointType, Sleep
from lavender_taichi.core.transforms import quat_to_matrix, z_axis_to_quat
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import ORIENTATIONS, Values, read, require
from lavender_taichi.loaders.mjcf.expansion import BodyContents, Expansion, Occurrence
from lavender_taichi.loaders.mjcf.options import Options
from lavender_taichi.loaders.mjcf.records import record
from lavender_taichi.loaders.mjcf.shapes import read_geom, read_site
from lavender_taichi.spec.parts import (
    IDENTITY,
    ORIGIN,
    UNLIMITED,
    BodySpec,
    InertialSpec,
    JointSpec,
    RecordSpec,
    Vector,
    vector,
)


class BodyReader:
    def __init__(self, expansion: Expansion) -> None:
        self._main = expansion.instances[0].document
        self._options = self._main.options
        self._colours = {
            instance.asset_prefix + name: colour
            for instance in expansion.asset_owners
            for name, colour in instance.document.assets.colours.items()
        }
        self.written_ranges: dict[str, Vector] = {}  # by joint, whether in force or not

    def read(self, contents: BodyContents) -> BodySpec:
        found, settings = contents.body, contents.body.document.settings
        values, rules = read(found.element, schema.BODY), settings.inertia_rules()
        joints, inertials = contents.find_all("joint", "freejoint"), contents.find_all("inertial")
        if len(inertials) > 1:
            raise inertials[1].element.error("a body has at most one inertial")
        align = joints[0].element.attributes.get("align", "auto").strip() if joints else "false"
        body = BodySpec(
            name=values["name"],
            source=found.element.source,
            parent=contents.parent,
            pos=values["pos"],
            quat=found.orientation(values),
            inertial=_inertial(inertials[0]) if inertials else None,
            inertia_rules=None if found.document is self._main else rules,
            align_to_inertia=settings.compiler["alignfree"] if align == "auto" else align == "true",
            may_be_simple=values["simple"] == "auto",
            sleep=Sleep[values["sleep"].upper()],
            gravity_compensation=values["gravcomp"] * self._options.has_passive_forces,
            mocap=values["mocap"],
            joints=tuple(map(self._joint, joints)),
            geoms=tuple(read_geom(each, self._colours) for each in contents.find_all("geom")),
            sites=tuple(read_site(each, self._colours) for each in contents.find_all("site")),
            cameras=tuple(map(_camera_or_light, contents.find_all("camera"))),
            lights=tuple(map(_camera_or_light, contents.find_all("light"))),
        )
        if found.frame and not inertials and not any(map(rules.counts, body.geoms)):
            # MuJoCo gives an empty body the inertial frame of its pose as written, not as framed.
            empty = InertialSpec(mass=0.0, pos=body.pos, quat=body.quat, inertia=ORIGIN)
            body = replace(body, inertial=empty)
        return found.framed(body)

    def _joint(self, found: Occurrence) -> JointSpec:
        element, settings, options = found.element, found.document.settings, self._options
        if element.tag == "freejoint":
            name = read(element, schema.FREE_JOINT)["name"]
            return JointSpec(name=name, source=element.source, type=JointType.FREE)
        values = found.read("joint")
        kind = JointType[values["type"].upper()]
        unit = 1.0 if kind == JointType.SLIDE else settings.angle_unit
        if kind == JointType.BALL and values["limited"] == "true" and not any(values["range"]):
            limits: Vector = (-np.inf, 0.0)  # any turn is beyond it
        else:
            limits = UNLIMITED if kind == JointType.FREE else settings.limits(element, values)
        if kind == JointType.BALL and limits[0] not in (0, -np.inf):
            raise element.error("a ball joint's range must be 0 and then its largest angle")
        limits = vector(np.multiply(limits, unit))
        # As in MuJoCo, a range that is not in force is not converted from degrees.
        self.written_ranges[values["name"]] = values["range"] if limits == UNLIMITED else limits
        if values["actuatorgravcomp"] and not options.enabled("actuation"):
            raise element.error(
                "actuatorgravcomp is not supported yet with actuation disabled; remove either"
            )
        is_scalar = kind in (JointType.HINGE, JointType.SLIDE)
        joint = JointSpec(
            type=kind,
            pos=values["pos"],
            axis=values["axis"],
            reference=values["ref"] * unit,
            spring_reference=values["springref"] * unit,
            actuation_range=settings.limits(element, values, "actuatorfrc")
            if is_scalar
            else UNLIMITED,
            actuated_compensation=values["actuatorgravcomp"],
            range=limits,
            **passive_fields(found, values, options) | self._tuned_spring(found, values),
        )
        if not found.frame:
            return joint
        pos, rotation = found.frame[0], quat_to_matrix(found.frame[1])
        return replace(
            joint, pos=vector(rotation @ joint.pos + pos), axis=vector(rotation @ joint.axis)
        )

    def _tuned_spring(self, found: Occurrence, values: Values) -> Values:
        period, ratio = values["springdamper"]
        if not period and not ratio:
            return {}
        if min(period, ratio) < 1e-15:
            raise found.element.error("springdamper must be two positive numbers")
        return {
            "stiffness": 0.0,
            "damping": 0.0,
            "stiffness_per_inertia": self._options.enabled("spring") / (period * ratio) ** 2,
            "damping_per_inertia": self._options.enabled("damper") * 2 / period,
        }


def passive_fields(found: Occurrence, values: Values, options: Options) -> Values:
    """The fields that joints and tendons have in common."""
    return {
        "name": values["name"],
        "source": found.element.source,
        "stiffness": values["stiffness"][0] * options.enabled("spring"),
        "damping": values["damping"][0] * options.enabled("damper"),
        "higher_stiffness": tuple(k * options.enabled("spring") for k in values["stiffness"][1:]),
        "higher_damping": tuple(k * options.enabled("damper") for k in values["damping"][1:]),
        "armature": values["armature"],
        "friction_loss": values["frictionloss"] * options.enabled("frictionloss"),
        "friction_solref": values["solreffriction"],
        "friction_solimp": values["solimpfriction"],
        "margin": values["margin"],
        "solref": values["solreflimit"],
        "solimp": values["solimplimit"],
    }


def _inertial(found: Occurrence) -> InertialSpec:
    element = found.element
    values = read(element, schema.INERTIAL)
    require(element, "pos", "mass")
    if values["fullinertia"] and any(values[name] for name in ("diaginertia", *ORIENTATIONS)):
        raise element.error("fullinertia cannot be combined with diaginertia or an orientation")
    inertial = InertialSpec(
        source=element.source,
        mass=values["mass"],
        pos=values["pos"],
        quat=found.orientation(values),
        inertia=values["fullinertia"] or values["diaginertia"] or ORIGIN,
    )
    return found.framed(inertial)


def _camera_or_light(found: Occurrence) -> RecordSpec:
    values = found.read(found.element.tag)
    target = found.instance.full_name(values.get("target") or "")
    if values.get("target") and ("body", target) in found.instance.names:
        values["target"] = target
    if found.element.tag == "camera":
        quat = found.orientation(values)
    else:
        backwards = np.negative(values["dir"])
        quat = vector(z_axis_to_quat(backwards)) if np.abs(backwards).max() > 1e-10 else IDENTITY
    return found.framed(record(found.element, values, quat))
