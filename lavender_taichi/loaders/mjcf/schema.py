"""The attributes of each element of MJCF: read, passed over or refused."""

from dataclasses import replace

from lavender_taichi.loaders.mjcf.attributes import (
    Schema,
    bounds,
    integer,
    integers,
    keyword,
    leading,
    number,
    number_list,
    numbers,
    only_default,
    passed_over,
    refused,
    refused_unless_zero,
    switch,
    text,
)
from lavender_taichi.spec.devices import RangeSearch
from lavender_taichi.spec.parts import (
    FRICTION,
    GREY,
    IDENTITY,
    ORIGIN,
    PAIR_FRICTION,
    SOLIMP,
    SOLREF,
)

_AUTO = keyword("auto false true")
_RANGE = bounds()
_CUBIC = leading((0.0, 0.0, 0.0))
_NAMED: Schema = {"name": text(""), "class": text()}
POSE: Schema = {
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
    "autolimits": switch(True),
    "assetdir": text(""),
    "meshdir": text(""),
    "texturedir": text(""),
    "strippath": switch(),
    "inertiafromgeom": _AUTO,
    "inertiagrouprange": integers(2, 2, (0, 5)),
    "boundmass": number(),
    "boundinertia": number(),
    "balanceinertia": switch(),
    "settotalmass": number(-1.0),
    "coordinate": keyword("local", "global"),
    "alignfree": switch(),
    "fitaabb": switch(),
    "conflict": keyword("warning error merge"),
    "fusestatic": switch(),
    **passed_over("discardvisual usethread passthrough"),
    **passed_over("savecanonical savecompiled saveinertial"),
}

LENGTH_RANGE: Schema = {
    "mode": keyword("muscle none muscleuser all"),
    "useexisting": switch(True),
    "uselimit": switch(),
    **{name: number(default) for name, default in RangeSearch()._asdict().items()},
}

OPTION: Schema = {
    "timestep": number(0.002),
    "gravity": numbers(3, (0.0, 0.0, -9.81)),
    "integrator": keyword("Euler implicitfast implicit RK4 discrete"),
    "cone": keyword("pyramidal elliptic"),
    "impratio": number(1.0),
    "noslip_iterations": integer(0),
    "density": number(),
    "viscosity": number(),
    "wind": numbers(3, ORIGIN),
    "fricmix": keyword("max geometric min"),
    "solmix": keyword("average series"),
    "o_margin": number(),
    "o_solref": leading(SOLREF),
    "o_solimp": leading(SOLIMP),
    "o_friction": leading(PAIR_FRICTION),
    "sleep_tolerance": number(1e-3),
    "actuatorgroupdisable": integers(0, 31),
    **passed_over("solver iterations tolerance ls_iterations ls_tolerance jacobian"),
    **passed_over("ccd_iterations ccd_tolerance mpr_iterations mpr_tolerance apirate"),
    **passed_over("magnetic noslip_tolerance sdf_initpoints sdf_iterations"),
}

_SWITCHED_ON = (
    "constraint contact limit equality frictionloss gravity spring damper actuation filterparent "
    "clampctrl refsafe eulerdamp multiccd"
)
FLAG: Schema = {
    **dict.fromkeys(_SWITCHED_ON.split(), keyword("enable disable")),
    **dict.fromkeys(("override", "sleep"), keyword("disable enable")),
    **dict.fromkeys(("diagexact", "ipc", "speculative"), keyword("disable", "enable")),
    **passed_over("warmstart sensor sensornoise midphase nativeccd island autoreset"),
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
    "inertia": keyword("legacy convex exact shell"),
    "material": text(),
    "builtin": keyword(
        "none sphere hemisphere cone supersphere supertorus wedge plate",
        "grid box cylinder ellipsoid square disc",
    ),
    "params": number_list(),
    **passed_over("maxhullvert content_type normal texcoord facetexcoord smoothnormal"),
}

HEIGHTFIELD: Schema = {
    "size": numbers(4),
    "name": text(""),
    "file": text(""),
    "content_type": text(""),
    "nrow": integer(0),
    "ncol": integer(0),
    "elevation": number_list(),
}

MODEL: Schema = {"name": text(""), "file": text(), "content_type": text()}

FRAME: Schema = {
    "name": text(""),
    "childclass": text(),
    **POSE,
    "scale": replace(number_list(1, 3), is_supported=lambda value: set(value) <= {1}),
    "massscale": replace(number(), is_supported=lambda value: value in (0, 1)),
    "scaling": keyword("similar geometry"),
}

REPLICATE: Schema = {
    "count": integer(1),
    "sep": text(""),
    "offset": numbers(3, ORIGIN),
    "euler": numbers(3, ORIGIN),
    "childclass": text(),
    **passed_over("prefix"),  # as in MuJoCo
}

ATTACH: Schema = {"model": text(), "body": text(), "frame": text(), "prefix": text("")}

BODY: Schema = {
    "name": text(""),
    "childclass": text(),
    **POSE,
    "gravcomp": number(),
    "mocap": switch(),
    "simple": keyword("auto false"),
    "sleep": keyword("auto never allowed init"),
    **passed_over("user fuse"),
}

INERTIAL: Schema = {**POSE, "mass": number(), "diaginertia": numbers(3), "fullinertia": numbers(6)}

_SPRING_AND_LIMIT: Schema = {
    **_NAMED,
    "armature": number(),
    "stiffness": _CUBIC,
    "damping": _CUBIC,
    "limited": _AUTO,
    "range": _RANGE,
    "margin": number(),
    "solreflimit": leading(SOLREF),
    "solimplimit": leading(SOLIMP),
    "frictionloss": number(),
    "solreffriction": leading(SOLREF),
    "solimpfriction": leading(SOLIMP),
    "actuatorfrclimited": _AUTO,
    "actuatorfrcrange": _RANGE,
    **refused_unless_zero("springyield"),
    **passed_over("group user"),
}

JOINT: Schema = {
    **_SPRING_AND_LIMIT,
    "type": keyword("hinge slide ball free"),
    "pos": numbers(3, ORIGIN),
    "axis": numbers(3, (0.0, 0.0, 1.0)),
    "ref": number(),
    "springref": number(),
    "actuatorgravcomp": switch(),
    "springdamper": numbers(2, (0.0, 0.0)),
}

FREE_JOINT: Schema = {"name": text(""), "align": _AUTO, "group": text()}

GEOM: Schema = {
    **_NAMED,
    **POSE,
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
    # MuJoCo ignores `solmix`, and a `gap` matters only to adhesion.
    "solmix": number(),
    "gap": number(),
    "shellinertia": switch(),
    "fitscale": number(1.0),
    "fluidshape": keyword("none ellipsoid"),
    "fluidcoef": leading((0.5, 0.25, 1.5, 1.0, 1.0)),
    "adhesion": number(),
    "surfacevel": leading(ORIGIN + ORIGIN),
    **passed_over("castshadow user"),
}

SITE: Schema = {
    **_NAMED,
    **POSE,
    "type": keyword("sphere capsule ellipsoid cylinder box mesh"),
    "size": leading((0.005, 0.005, 0.005)),
    "fromto": numbers(6),
    "material": text(),
    "rgba": numbers(4, GREY),
    "group": integer(0),
    "mesh": text(),
    **passed_over("user"),
}

# These are only seen, so any further attribute is kept as it is written.
VISUALS: dict[str, Schema] = {
    "camera": {**_NAMED, **POSE},
    "light": {**_NAMED, "pos": POSE["pos"], "dir": numbers(3, (0.0, 0.0, -1.0))},
    "material": {**_NAMED, "rgba": numbers(4, (1.0, 1.0, 1.0, 1.0))},
    "texture": _NAMED,
}

PAIR: Schema = {
    **_NAMED,
    "geom1": text(),
    "geom2": text(),
    "condim": integer(3),
    "friction": leading(PAIR_FRICTION),
    "margin": number(),
    "gap": number(),
    "solref": leading(SOLREF),
    "solreffriction": leading((0.0, 0.0)),
    "solimp": leading(SOLIMP),
    "adhesion": number(),
}

TENDON: Schema = {
    **_SPRING_AND_LIMIT,
    "springlength": number_list(1, 2),
    **passed_over("material rgba width tensionref"),
}

_NO_FRICTION = refused_unless_zero("capstan")
TENDON_PARTS: dict[str, Schema] = {
    "joint": {"joint": text(), "coef": number()},
    "site": {"site": text(), **_NO_FRICTION},
    "geom": {"geom": text(), "sidesite": text(), **refused("turns"), **_NO_FRICTION},
    "pulley": {"divisor": number(1.0)},
}

EQUALITY: Schema = {
    **_NAMED,
    "active": switch(True),
    "solref": leading(SOLREF),
    "solimp": leading(SOLIMP),
}
_POLYNOMIAL: Schema = {**EQUALITY, "polycoef": leading((0.0, 1.0, 0.0, 0.0, 0.0))}
_CONNECT: Schema = {
    **EQUALITY,
    **dict.fromkeys(("body1", "body2", "site1", "site2"), text()),
    "anchor": numbers(3),
}
EQUALITIES: dict[str, Schema] = {
    "joint": {**_POLYNOMIAL, "joint1": text(), "joint2": text()},
    "tendon": {**_POLYNOMIAL, "tendon1": text(), "tendon2": text()},
    "connect": _CONNECT,
    "weld": {**_CONNECT, "relpose": numbers(7), "torquescale": number(1.0)},
}

ACTUATOR: Schema = {
    **_NAMED,
    **dict.fromkeys(("joint", "jointinparent", "tendon", "site", "refsite"), text()),
    "gear": leading((1.0,) + (0.0,) * 5),
    "ctrllimited": _AUTO,
    "ctrlrange": _RANGE,
    "forcelimited": _AUTO,
    "forcerange": _RANGE,
    "group": integer(0),
    "armature": number(),
    "damping": _CUBIC,
    **dict.fromkeys(("cranksite", "slidersite", "body"), text()),
    "cranklength": number(),
    "lengthrange": numbers(2, (0.0, 0.0)),
    "delay": number(),
    "nsample": integer(0),
    "interp": keyword("zoh linear cubic"),
    **passed_over("user"),
}
_SERVO: Schema = {
    **ACTUATOR,
    **dict.fromkeys(("kp", "kv", "dampratio"), number(None)),
    "inheritrange": number(),
}
_ACTIVATION_LIMITS: Schema = {"actlimited": _AUTO, "actrange": _RANGE}
_INPUTS: Schema = {"input": text(""), "velrange": _RANGE, "ffrange": _RANGE}
MUSCLE_CURVE = ("force", "scale", "lmin", "lmax", "vmax", "fpmax", "fvmax")

ACTUATORS: dict[str, Schema] = {
    "general": {
        **ACTUATOR,
        **_ACTIVATION_LIMITS,
        "gaintype": keyword("fixed affine muscle dcmotor pid so3", "user"),
        "biastype": keyword("none affine muscle dcmotor so3", "user"),
        "dyntype": keyword("none integrator filter filterexact muscle dcmotor pid", "user"),
        "gainprm": leading((1.0,) + (0.0,) * 9),
        "biasprm": leading((0.0,) * 10),
        "dynprm": leading((1.0,) + (0.0,) * 9),
        "actearly": switch(),
        "actdim": integer(-1),
        "inheritrange": number(),
        **_INPUTS,
    },
    "motor": ACTUATOR,
    "position": {**_SERVO, "timeconst": number(None)},
    "intvelocity": {**_SERVO, **_ACTIVATION_LIMITS},
    "velocity": {**ACTUATOR, "kv": number(None)},
    "damper": {**ACTUATOR, "kv": number(None)},
    "cylinder": {
        **ACTUATOR,
        **dict.fromkeys(("timeconst", "area", "diameter"), number(None)),
        "bias": numbers(3),
    },
    "muscle": {
        **ACTUATOR,
        **dict.fromkeys(("timeconst", "range"), numbers(2)),
        **dict.fromkeys(("tausmooth", *MUSCLE_CURVE), number(None)),
    },
    "pid": {
        **_SERVO,
        **_INPUTS,
        **dict.fromkeys(("ki", "imax", "slewmax"), number(None)),
        "posrange": numbers(2),
    },
    "orientation": {**_SERVO, "input": text("")},
    "dcmotor": {
        **ACTUATOR,
        "input": text(""),
        "resistance": number_list(1, 1),
        **dict.fromkeys(("motorconst", "inductance"), number_list(1, 2)),
        **dict.fromkeys(("nominal", "saturation", "cogging"), number_list(1, 3)),
        **dict.fromkeys(("controller", "thermal"), number_list(1, 6)),
        "lugre": number_list(1, 5),
    },
    "adhesion": {**ACTUATOR, "gain": number(None)},
}

_SENSOR: Schema = {
    "name": text(""),
    **dict.fromkeys(("cutoff", "noise", "delay"), number()),
    "nsample": integer(0),
    "interval": leading((0.0, 0.0)),
    "interp": keyword("zoh linear cubic"),
    **passed_over("user"),
}
_SUBJECTS_OF_SENSORS = {
    "": "e_potential e_kinetic clock",
    "site": "touch accelerometer velocimeter gyro force torque magnetometer",
    "site camera": "camprojection",
    "site camera data": "rangefinder",
    "joint": "jointpos jointvel jointactuatorfrc ballquat ballangvel jointlimitpos jointlimitvel "
    "jointlimitfrc",
    "tendon": "tendonpos tendonvel tendonactuatorfrc tendonlimitpos tendonlimitvel tendonlimitfrc",
    "actuator": "actuatorpos actuatorvel actuatorfrc",
    "body": "subtreecom subtreelinvel subtreeangmom",
    "objtype objname": "framelinacc frameangacc",
    "objtype objname reftype refname": "framepos framequat framexaxis frameyaxis framezaxis "
    "framelinvel frameangvel",
    "objtype objname site enclosed": "insidesite",
    "objtype objname datatype needstage dim": "user",
    "geom1 geom2 body1 body2 site1 site2": "distance normal fromto",
    "geom1 geom2 body1 body2 subtree1 subtree2 site data num reduce": "contact",
    "geom mesh": "tactile",
}
SENSORS: dict[str, Schema] = {
    kind: {**_SENSOR, **dict.fromkeys(subjects.split(), text())}
    for subjects, kinds in _SUBJECTS_OF_SENSORS.items()
    for kind in kinds.split()
}

EXCLUDE: Schema = {"name": text(""), "body1": text(), "body2": text()}

KEY: Schema = {
    "name": text(""),
    "time": number(),
    **dict.fromkeys(("qpos", "qvel", "ctrl", "act", "mpos", "mquat"), number_list()),
    "plastic": only_default(number_list()),
}
