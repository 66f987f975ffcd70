"""Every element and attribute of MJCF that we know: read, passed over or refused."""

from lavender_taichi.loaders.mjcf.attributes import (
    Schema,
    integer,
    integers,
    keyword,
    leading,
    linear,
    number,
    number_list,
    numbers,
    only_default,
    passed_over,
    refused,
    refused_unless_zero,
    text,
)
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.scene_spec import FRICTION, GREY, IDENTITY, ORIGIN, SOLIMP, SOLREF, suggestion

_OTHER_ACTUATORS = "intvelocity orientation pid damper cylinder muscle adhesion dcmotor"
_OTHER_BODY_PARTS = "frame replicate attach composite flexcomp plugin"

# For each element: the children that are read, that are passed over, and that are refused.
_CHILDREN = {
    "mujoco": (
        "compiler option default asset worldbody contact tendon equality actuator keyframe "
        "extension deformable",
        "size statistic visual sensor custom",
        "",
    ),
    "compiler": ("", "lengthrange", ""),
    "option": ("flag", "", ""),
    "default": (
        "default mesh material joint geom equality tendon general motor position velocity",
        "site camera light texture pair flex",
        _OTHER_ACTUATORS,
    ),
    "asset": ("mesh material hfield", "texture skin", "model"),
    "mesh": ("", "", "plugin"),
    "material": ("", "layer", ""),
    "worldbody": ("body geom", "site camera light", _OTHER_BODY_PARTS),
    "body": ("body geom joint freejoint inertial", "site camera light", _OTHER_BODY_PARTS),
    "geom": ("", "", "plugin"),
    "contact": ("exclude", "", "pair"),
    "tendon": ("fixed", "", "spatial"),
    "fixed": ("joint", "", ""),
    "equality": ("joint", "", "connect weld tendon flex flexstrain"),
    "actuator": ("general motor position velocity", "", f"{_OTHER_ACTUATORS} plugin"),
    "keyframe": ("key", "", ""),
    "extension": ("", "", "plugin"),
    "deformable": ("", "skin", "flex"),
}
_PLAIN_GROUPS = "asset worldbody contact tendon equality actuator keyframe extension deformable"


def check_structure(root: Element) -> None:
    """Refuse the first element that is unknown, out of place or unsupported."""
    for section in root.find_all(*_PLAIN_GROUPS.split()):
        for name in section.attributes:
            raise section.error(f"unknown attribute {name!r}; this element takes none")
    pending = [(root, child) for child in reversed(root.children)]
    while pending:
        parent, element = pending.pop()
        known, passed, unsupported = map(str.split, _CHILDREN.get(parent.tag, ("", "", "")))
        if element.tag in known:
            pending.extend((element, child) for child in reversed(element.children))
        elif element.tag in unsupported:
            raise element.error(f"this element of <{parent.tag}> is not supported yet")
        elif element.tag not in passed:
            hint = suggestion(element.tag, known + passed + unsupported)
            raise element.error(f"unknown element in <{parent.tag}>; {hint}")


_FALSE = keyword("false true")
_AUTO = keyword("auto false true")
_RANGE = numbers(2, (0.0, 0.0))
_NAMED: Schema = {"name": text(""), "class": text()}
_POSE: Schema = {
    "pos": numbers(3, ORIGIN),
    "quat": numbers(4),
    "axisangle": numbers(4),
    "euler": numbers(3),
    "xyaxes": numbers(6),
    "zaxis": numbers(3),
}

COMPILER: Schema = {
    "angle": keyword("degree radian"),
    "eulerseq": text("xyz"),
    "autolimits": keyword("true false"),
    "assetdir": text(""),
    "meshdir": text(""),
    "strippath": _FALSE,
    "inertiafromgeom": _AUTO,
    "inertiagrouprange": integers(2, 2, (0, 5)),
    "boundmass": number(),
    "boundinertia": number(),
    "balanceinertia": _FALSE,
    "settotalmass": number(-1.0),
    "coordinate": keyword("local", "global"),
    "alignfree": only_default(_FALSE),
    "fusestatic": only_default(_FALSE),
    **passed_over("texturedir discardvisual usethread fitaabb conflict passthrough"),
    **passed_over("savecanonical savecompiled saveinertial"),
}

OPTION: Schema = {
    "timestep": number(0.002),
    "gravity": numbers(3, (0.0, 0.0, -9.81)),
    "integrator": keyword("Euler implicitfast discrete", "RK4 implicit"),
    "cone": keyword("pyramidal elliptic"),
    "impratio": number(1.0),
    "fricmix": keyword("max", "geometric min"),
    "solmix": keyword("average", "series"),
    **refused_unless_zero("density viscosity noslip_iterations"),
    **refused("actuatorgroupdisable"),
    **passed_over("solver iterations tolerance ls_iterations ls_tolerance jacobian"),
    **passed_over("ccd_iterations ccd_tolerance mpr_iterations mpr_tolerance"),
    # These act only through a sensor, or through something that is refused.
    **passed_over("magnetic wind noslip_tolerance sleep_tolerance sdf_initpoints sdf_iterations"),
    **passed_over("o_margin o_solref o_solimp o_friction"),
}

FLAG: Schema = {
    **dict.fromkeys(
        ("constraint", "contact", "limit", "equality", "gravity", "filterparent", "clampctrl"),
        keyword("enable disable"),
    ),
    **dict.fromkeys(
        ("spring", "damper", "actuation", "refsafe", "eulerdamp"), keyword("enable", "disable")
    ),
    **dict.fromkeys(
        ("override", "sleep", "diagexact", "ipc", "speculative"), keyword("disable", "enable")
    ),
    **passed_over("frictionloss warmstart sensor midphase nativeccd multiccd island autoreset"),
    **passed_over("energy fwdinv invdiscrete primalnoslip"),
}

MESH: Schema = {
    **_NAMED,
    "file": text(),
    "vertex": number_list(),
    "face": integers(),
    "scale": numbers(3, (1.0, 1.0, 1.0)),
    "refpos": numbers(3, ORIGIN),
    "refquat": numbers(4, IDENTITY),
    "inertia": keyword("legacy convex exact", "shell"),
    "material": text(),
    "maxhullvert": only_default(integer(-1)),
    **refused("builtin params"),
    **passed_over("content_type normal texcoord facetexcoord smoothnormal"),
}

MATERIAL: Schema = {
    **_NAMED,
    "rgba": numbers(4, (1.0, 1.0, 1.0, 1.0)),
    **passed_over("texture texrepeat texuniform emission specular shininess reflectance"),
    **passed_over("metallic roughness"),
}

HEIGHTFIELD: Schema = {
    "size": numbers(4),
    "name": text(""),
    "file": text(""),
    **passed_over("content_type nrow ncol elevation"),
}

BODY: Schema = {
    "name": text(""),
    "childclass": text(),
    **_POSE,
    "gravcomp": number(),
    "mocap": only_default(_FALSE),
    "simple": keyword("auto", "false"),
    **passed_over("user sleep fuse"),
}

INERTIAL: Schema = {**_POSE, "mass": number(), "diaginertia": numbers(3), "fullinertia": numbers(6)}

_SPRING_AND_LIMIT: Schema = {
    **_NAMED,
    "stiffness": linear(),
    "damping": linear(),
    "limited": _AUTO,
    "range": _RANGE,
    "margin": number(),
    "solreflimit": leading(SOLREF),
    "solimplimit": leading(SOLIMP),
    "actuatorfrclimited": keyword("auto false", "true"),
    **refused_unless_zero("frictionloss springyield actuatorfrcrange"),
    **passed_over("solreffriction solimpfriction group user"),
}

JOINT: Schema = {
    **_SPRING_AND_LIMIT,
    "type": keyword("hinge slide ball free"),
    "pos": numbers(3, ORIGIN),
    "axis": numbers(3, (0.0, 0.0, 1.0)),
    "ref": number(),
    "springref": number(),
    "armature": number(),
    "actuatorgravcomp": only_default(_FALSE),
    **refused_unless_zero("springdamper"),
}

FREE_JOINT: Schema = {"name": text(""), "align": keyword("auto false", "true"), "group": text()}

GEOM: Schema = {
    **_NAMED,
    **_POSE,
    "type": keyword("sphere plane hfield capsule ellipsoid cylinder box mesh", "sdf"),
    "size": leading(ORIGIN),
    "fromto": numbers(6),
    "mesh": text(),
    "hfield": text(),
    "density": number(1000.0),
    "mass": number(None),
    "contype": integer(1),
    "conaffinity": integer(1),
    "condim": integer(3),
    "priority": integer(0),
    "friction": leading(FRICTION),
    "margin": number(),
    "solref": leading(SOLREF),
    "solimp": leading(SOLIMP),
    "material": text(),
    "rgba": numbers(4, GREY),
    "group": integer(0),
    # MuJoCo ignores `solmix`, and a `gap` only makes it list contacts that exert no force.
    "solmix": number(),
    "gap": number(),
    "shellinertia": only_default(_FALSE),
    **refused_unless_zero("adhesion surfacevel"),
    **passed_over("fluidshape fluidcoef fitscale castshadow user"),
}

TENDON: Schema = {
    **_SPRING_AND_LIMIT,
    "springlength": number_list(1, 2),
    **refused_unless_zero("armature tensionref"),
    **passed_over("material rgba width"),
}

TENDON_TERM: Schema = {"joint": text(), "coef": number()}

EQUALITY: Schema = {
    **_NAMED,
    "joint1": text(),
    "joint2": text(),
    "polycoef": leading((0.0, 1.0, 0.0, 0.0, 0.0)),
    "active": keyword("true false"),
    "solref": leading(SOLREF),
    "solimp": leading(SOLIMP),
}

_ACTUATOR: Schema = {
    **_NAMED,
    "joint": text(),
    "tendon": text(),
    "gear": leading((1.0,) + (0.0,) * 5),
    "ctrllimited": _AUTO,
    "ctrlrange": _RANGE,
    "forcelimited": _AUTO,
    "forcerange": _RANGE,
    **refused("jointinparent site refsite cranksite slidersite body"),
    **refused_unless_zero("armature damping delay"),
    **passed_over("group user lengthrange cranklength nsample interp"),
}

ACTUATORS: dict[str, Schema] = {
    "general": {
        **_ACTUATOR,
        "gaintype": keyword("fixed affine", "muscle dcmotor pid so3 user"),
        "biastype": keyword("none affine", "muscle dcmotor so3 user"),
        "dyntype": keyword("none", "integrator filter filterexact muscle dcmotor pid user"),
        "gainprm": leading((1.0,) + (0.0,) * 9),
        "biasprm": leading((0.0,) * 10),
        "inheritrange": number(),
        "actlimited": keyword("auto false", "true"),
        **passed_over("dynprm actdim actearly actrange input velrange ffrange"),
    },
    "motor": _ACTUATOR,
    "position": {
        **_ACTUATOR,
        "kp": number(None),
        "kv": number(None),
        "dampratio": number(None),
        "timeconst": number(),
        "inheritrange": number(),
    },
    "velocity": {**_ACTUATOR, "kv": number(None)},
}

EXCLUDE: Schema = {"name": text(""), "body1": text(), "body2": text()}

KEY: Schema = {
    "name": text(""),
    "time": number(),
    **dict.fromkeys(("qpos", "qvel", "ctrl"), number_list()),
    **dict.fromkeys(("act", "mpos", "mquat", "plastic"), only_default(number_list())),
}
