"""The compiled model: frozen tables of NumPy arrays, one row per body, joint, geom and so on.

Bodies are in depth-first order with the world at 0, and joints, dofs and geoms follow the order of
their bodies, as in MuJoCo. A `*_start` and `*_count` pair names a run of rows in another table.
A range without limits is (-inf, inf). Kernels read the columns under these same names.
"""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.enums import Cone, Integrator

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]


def floats(width: int = 1) -> Any:
    """Declare a column of shape `(rows,)`, or `(rows, width)` where the width is above 1."""
    return field(metadata={"dtype": np.float64, "width": width})


def ints(width: int = 1) -> Any:
    return field(metadata={"dtype": np.int32, "width": width})


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, each stored read-only in its declared type and shape."""

    def __post_init__(self) -> None:
        for column in fields(self):
            if column.metadata:
                values = np.array(getattr(self, column.name), column.metadata["dtype"])
                width = column.metadata["width"]
                values = values.reshape((-1, width) if width > 1 else -1)
                values.flags.writeable = False
                object.__setattr__(self, column.name, values)
        lengths = {column.name: len(getattr(self, column.name)) for column in fields(self)}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"the columns of {type(self).__name__} differ in length: {lengths}")

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))


@dataclass(frozen=True, eq=False)
class Bodies(Table):
    name: tuple[str, ...]
    parent: Ints = ints()  # 0 for the world itself
    pos: Floats = floats(3)  # in the parent's frame
    quat: Floats = floats(4)
    mass: Floats = floats()
    com: Floats = floats(3)  # in the body's frame
    inertia: Floats = floats(6)  # xx, yy, zz, xy, xz, yz about the com, in the body's axes
    gravity_compensation: Floats = floats()  # the share of its weight that is cancelled
    joint_start: Ints = ints()
    joint_count: Ints = ints()
    last_dof: Ints = ints()  # the last dof that moves it, its own or an ancestor's; -1 if static
    invweight: Floats = floats(2)  # mean inverse inertia at qpos0: translational, rotational


@dataclass(frozen=True, eq=False)
class Joints(Table):
    name: tuple[str, ...]
    type: Ints = ints()  # a JointType
    body: Ints = ints()
    qpos_start: Ints = ints()
    dof_start: Ints = ints()
    pos: Floats = floats(3)  # in the body's frame
    axis: Floats = floats(3)
    stiffness: Floats = floats()
    range: Floats = floats(2)
    margin: Floats = floats()
    solref: Floats = floats(2)  # of the limit
    solimp: Floats = floats(5)


@dataclass(frozen=True, eq=False)
class Coordinates(Table):
    """One row per entry of `qpos`."""

    qpos0: Floats = floats()  # the pose in which the model was written
    spring: Floats = floats()  # where joint springs rest


@dataclass(frozen=True, eq=False)
class Dofs(Table):
    body: Ints = ints()
    joint: Ints = ints()
    parent: Ints = ints()  # the previous dof on the way to the world, or -1
    armature: Floats = floats()
    damping: Floats = floats()
    invweight: Floats = floats()  # diagonal of the inverse mass matrix at qpos0
    kp: Floats = floats()  # initial gains and force limits of `control_dofs_*`, in joint units
    kv: Floats = floats()
    force_range: Floats = floats(2)


@dataclass(frozen=True, eq=False)
class Geoms(Table):
    """The geoms that can collide. A mesh's frame is that of its hull's tight bounding box."""

    name: tuple[str, ...]
    type: Ints = ints()  # a GeomType
    body: Ints = ints()
    pos: Floats = floats(3)  # in the body's frame
    quat: Floats = floats(4)
    size: Floats = floats(3)  # radius; radius and half length along z; or half extents
    hull: Ints = ints()  # of a mesh or a box; otherwise -1
    bounding_box: Floats = floats(3)  # half extents about the geom's origin; 0 for a plane
    bounding_radius: Floats = floats()


@dataclass(frozen=True, eq=False)
class Hulls(Table):
    """Convex polytopes. Hull 0 is the cube of half extent 1, which every box scales by its size."""

    vertex_start: Ints = ints()
    vertex_count: Ints = ints()


@dataclass(frozen=True, eq=False)
class Vertices(Table):
    pos: Floats = floats(3)
    edge_start: Ints = ints()  # the half-edges that leave this vertex
    edge_count: Ints = ints()


@dataclass(frozen=True, eq=False)
class Edges(Table):
    """Half-edges of the hulls' faces, grouped by the vertex that they leave."""

    head: Ints = ints()  # the vertex that it points to
    face: Ints = ints()  # the face on its left, seen from outside
    next: Ints = ints()  # the following half-edge, anticlockwise round that face


@dataclass(frozen=True, eq=False)
class Faces(Table):
    """Convex polygons: a hull's coplanar triangles are merged."""

    normal: Floats = floats(3)
    edge: Ints = ints()  # one of its half-edges
    edge_count: Ints = ints()


@dataclass(frozen=True, eq=False)
class Pairs(Table):
    """The geom pairs that pass the static filters, with their mixed contact parameters.

    `geom_a` has the lower GeomType, or the lower index where the types are equal.
    """

    geom_a: Ints = ints()
    geom_b: Ints = ints()
    condim: Ints = ints()
    friction: Floats = floats(3)  # sliding, torsional, rolling
    margin: Floats = floats()  # the distance under which the pair exerts a force
    solref: Floats = floats(2)
    solimp: Floats = floats(5)


@dataclass(frozen=True, eq=False)
class Terms(Table):
    """Summands of a length that is linear in the coordinates of hinge and slide joints."""

    qpos: Ints = ints()
    dof: Ints = ints()
    coefficient: Floats = floats()


@dataclass(frozen=True, eq=False)
class Tendons(Table):
    name: tuple[str, ...]
    term_start: Ints = ints()
    term_count: Ints = ints()
    stiffness: Floats = floats()
    damping: Floats = floats()
    spring_range: Floats = floats(2)  # the spring is slack between these lengths
    range: Floats = floats(2)
    margin: Floats = floats()
    solref: Floats = floats(2)  # of the limit
    solimp: Floats = floats(5)
    invweight: Floats = floats()


@dataclass(frozen=True, eq=False)
class Equalities(Table):
    """Active joint equalities: the first joint's displacement is a polynomial of the second's."""

    joint_a: Ints = ints()
    joint_b: Ints = ints()  # -1 holds the first joint at the constant term
    polynomial: Floats = floats(5)
    solref: Floats = floats(2)
    solimp: Floats = floats(5)


@dataclass(frozen=True, eq=False)
class Actuators(Table):
    """force = gain . (1, length, velocity) * ctrl + bias . (1, length, velocity)

    The transmission is a run of terms with the gear multiplied in. A term on a free or ball
    joint has `qpos` -1 and adds nothing to the length.
    """

    name: tuple[str, ...]
    term_start: Ints = ints()
    term_count: Ints = ints()
    gain: Floats = floats(3)
    bias: Floats = floats(3)
    ctrl_range: Floats = floats(2)
    force_range: Floats = floats(2)


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A state of the whole scene."""

    name: str
    time: float
    qpos: Floats
    qvel: Floats
    ctrl: Floats


@dataclass(frozen=True)
class EntityRows:
    """The rows that came from one file or one morph."""

    name: str
    bodies: range
    joints: range
    coordinates: range
    dofs: range
    actuators: range
    geoms: tuple[int, ...]  # not a run: a file's geoms on the world come before all others


@dataclass(frozen=True)
class Physics:
    """The settings that govern a whole scene. The defaults are those of a `Scene`."""

    timestep: float = 0.005  # of one substep
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)
    integrator: Integrator = Integrator.DISCRETE
    cone: Cone = Cone.ELLIPTIC
    impratio: float = 10.0
    coulomb_sliding: bool = True
    enable_collision: bool = True
    enable_self_collision: bool = True  # between bodies of one entity that share a kinematic tree
    enable_joint_limit: bool = True
    iterations: int = 50  # the most forward-and-backward sweeps of the solver in a substep
    tolerance: float = 1e-4
    max_contacts: int | None = None  # per environment; None sizes it from the model


@dataclass(frozen=True, eq=False)
class Model:
    physics: Physics
    body: Bodies
    joint: Joints
    coordinate: Coordinates
    dof: Dofs
    geom: Geoms
    hull: Hulls
    vertex: Vertices
    edge: Edges
    face: Faces
    pair: Pairs
    term: Terms
    tendon: Tendons
    equality: Equalities
    actuator: Actuators
    keyframes: tuple[Keyframe, ...]
    entities: tuple[EntityRows, ...]
