"""The compiled model: frozen tables of NumPy arrays, one row per body, joint, geom and so on.

Bodies are in depth-first order with the world at 0, and joints, dofs and geoms follow the order of
their bodies, as in MuJoCo. A `*_start` and `*_count` pair names a run of rows in another table.
A range without limits is (-inf, inf). Kernels read the columns under these same names.
"""

from dataclasses import dataclass

import numpy as np

from lavender_taichi.core.columns import Floats, Ints, Table, floats, ints
from lavender_taichi.core.enums import Cone, Integrator, Solver
from lavender_taichi.model.devices import Devices
from lavender_taichi.model.pairs import Pairing
from lavender_taichi.model.scenery import Scenery
from lavender_taichi.model.sensors import Sensing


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
    sleep: Ints = ints()  # a Sleep, which counts at the root of a tree
    mocap: Ints = ints()  # its number among the mocap bodies, or -1
    plain_slider: Ints = ints()  # 1 where its inverse weights are those of its mass alone


class Joints(Table):
    name: tuple[str, ...]
    type: Ints = ints()  # a JointType
    body: Ints = ints()
    qpos_start: Ints = ints()
    dof_start: Ints = ints()
    pos: Floats = floats(3)  # in the body's frame
    axis: Floats = floats(3)
    stiffness: Floats = floats()
    range: Floats = floats(2)  # a ball's is (-inf, its largest angle)
    margin: Floats = floats()
    solref: Floats = floats(2)  # of the limit
    solimp: Floats = floats(5)


class Coordinates(Table):
    """One row per entry of `qpos`."""

    qpos0: Floats = floats()  # the pose in which the model was written
    spring: Floats = floats()  # where joint springs rest


class Dofs(Table):
    body: Ints = ints()
    joint: Ints = ints()
    parent: Ints = ints()  # the previous dof on the way to the world, or -1
    armature: Floats = floats()
    damping: Floats = floats()
    higher_stiffness: Floats = floats(2)  # of the square and the cube
    higher_damping: Floats = floats(2)
    invweight: Floats = floats()  # diagonal of the inverse mass matrix at qpos0
    kp: Floats = floats()  # initial gains and force limits of `control_dofs_*`, in joint units
    kv: Floats = floats()
    force_range: Floats = floats(2)
    held: Ints = ints()  # 1 where a reset commands it to stay where it is
    actuation_range: Floats = floats(2)  # limits the sum of all actuators' forces on it
    rated_speed: Floats = floats()  # or 0
    limits_speed: Ints = ints()  # 1 where that is a constraint
    actuated_compensation: Ints = ints()  # 1 where gravity compensation counts towards that sum
    friction_loss: Floats = floats()
    friction_solref: Floats = floats(2)
    friction_solimp: Floats = floats(5)


class Sites(Table):
    name: tuple[str, ...]
    body: Ints = ints()
    pos: Floats = floats(3)  # in the body's frame
    quat: Floats = floats(4)


class FluidShapes(Table):
    """What a fluid acts on: a moving body's box of equal inertia, or ellipsoids for its geoms.

    The table is empty where the scene has neither density nor viscosity.
    """

    body: Ints = ints()
    pos: Floats = floats(3)  # in the body's frame
    quat: Floats = floats(4)
    size: Floats = floats(3)  # half extents or semi-axes
    ellipsoid: Ints = ints()  # 0 for a box, which uses none of the columns below
    coefficients: Floats = floats(5)  # blunt, slender and angular drag; Kutta and Magnus lift
    added_mass: Floats = floats(3)  # per unit of the fluid's density
    added_inertia: Floats = floats(3)


class Geoms(Table):
    """The geoms that can collide. A mesh's frame is that of its hull's tight bounding box."""

    name: tuple[str, ...]
    type: Ints = ints()  # a GeomType
    body: Ints = ints()
    pos: Floats = floats(3)  # in the body's frame
    quat: Floats = floats(4)
    size: Floats = floats(3)  # radius; radius and half length along z; or half extents
    hull: Ints = ints()  # of a convex mesh or a box; otherwise -1
    root: Ints = ints()  # the first node of a mesh that collides as its triangles; otherwise -1
    node_count: Ints = ints()  # of that mesh. The later half are its leaves
    heightfield: Ints = ints()  # or -1. Its size is half extents in x and y, and its base's depth
    bounding_box: Floats = floats(3)  # half extents about the geom's origin; 0 for a plane
    bounding_radius: Floats = floats()
    variant: Ints = ints()  # it is there only where its body is of this one


class Variants(Table):
    """The objects that a body can be, in order, for the bodies that have several."""

    body: Ints = ints()
    mass: Floats = floats()
    com: Floats = floats(3)
    inertia: Floats = floats(6)


class Belts(Table):
    """One row per geom, if the surface of any moves along itself."""

    motion: Floats = floats(6)  # angular, and linear at its body's origin, in the body's axes


class Heightfields(Table):
    """Grids of at least 2 by 2 heights. Rows follow each other along +y, and run along +x."""

    start: Ints = ints()
    row_count: Ints = ints()
    column_count: Ints = ints()


class Heights(Table):
    z: Floats = floats()  # metres, in the geom's frame, and never below 0


class Hulls(Table):
    """Convex polytopes. Hull 0 is the cube of half extent 1, which every box scales by its size."""

    vertex_start: Ints = ints()
    vertex_count: Ints = ints()


class Vertices(Table):
    pos: Floats = floats(3)
    edge_start: Ints = ints()  # the half-edges that leave this vertex
    edge_count: Ints = ints()


class Edges(Table):
    """Half-edges of the hulls' faces, grouped by the vertex that they leave."""

    head: Ints = ints()  # the vertex that it points to
    face: Ints = ints()  # the face on its left, seen from outside
    next: Ints = ints()  # the following one, anticlockwise round that face; itself if inside it


class Faces(Table):
    """Polygons: a hull's coplanar triangles are merged, or without `full_manifolds` nearly so."""

    normal: Floats = floats(3)
    edge: Ints = ints()  # one of its half-edges
    edge_count: Ints = ints()


class Terms(Table):
    """The dofs that can change a length, each with the derivative along it.

    A length that is linear in the coordinates of hinges and slides is the sum of its terms. Any
    other has terms with `qpos` -1, in ascending order of dofs, and their derivatives at qpos0.
    """

    qpos: Ints = ints()
    dof: Ints = ints()
    coefficient: Floats = floats()


class Segments(Table):
    """The pieces of spatial tendons from site to site, which are straight unless they wrap."""

    site_a: Ints = ints()
    site_b: Ints = ints()
    weight: Floats = floats()  # 1 over the divisor of the pulley before it


class Wraps(Table):
    """Spheres and endless cylinders in the way of segments."""

    segment: Ints = ints()
    body: Ints = ints()
    pos: Floats = floats(3)  # in the body's frame
    quat: Floats = floats(4)
    radius: Floats = floats()
    is_sphere: Ints = ints()
    side: Ints = ints()  # a site on the side to pass by, or inside to pass through; or -1


class Tendons(Table):
    name: tuple[str, ...]
    term_start: Ints = ints()
    term_count: Ints = ints()
    segment_start: Ints = ints()
    segment_count: Ints = ints()  # 0 for a fixed tendon
    wrap_start: Ints = ints()
    wrap_count: Ints = ints()
    length0: Floats = floats()  # at qpos0
    friction_loss: Floats = floats()
    friction_solref: Floats = floats(2)
    friction_solimp: Floats = floats(5)
    stiffness: Floats = floats()
    damping: Floats = floats()
    higher_stiffness: Floats = floats(2)
    higher_damping: Floats = floats(2)
    polynomial: Ints = ints()  # 1 if any of those is not 0
    armature: Floats = floats()
    actuation_range: Floats = floats(2)  # limits the sum of its actuators' forces, before the gears
    spring_range: Floats = floats(2)  # the spring is slack between these lengths
    range: Floats = floats(2)
    margin: Floats = floats()
    solref: Floats = floats(2)  # of the limit
    solimp: Floats = floats(5)
    invweight: Floats = floats()


class TendonMasses(Table):
    """Where armature enters the mass matrix. As in MuJoCo, it couples no two branches."""

    armature: Floats = floats()
    first: Ints = ints()  # terms of one tendon. The second's dof is the first's, or an ancestor
    second: Ints = ints()


class Equalities(Table):
    """The active equalities, between two joints, two tendons or two bodies.

    Of joints and tendons, the first's displacement from qpos0 is a polynomial of the second's.
    Of bodies, a frame in the first meets one in the second: in position, and for a weld in full.
    """

    type: Ints = ints()  # an EqualityType
    first: Ints = ints()
    second: Ints = ints()  # no joint or tendon is -1, which leaves the constant term
    polynomial: Floats = floats(5)
    first_pos: Floats = floats(3)
    first_quat: Floats = floats(4)
    second_pos: Floats = floats(3)
    second_quat: Floats = floats(4)
    torque_scale: Floats = floats()
    solref: Floats = floats(2)
    solimp: Floats = floats(5)


class Actuators(Table):
    """force = gain . (1, length, velocity) * input + bias . (1, length, velocity)

    The input is the control, or the activation if it has one. The transmission is a run of terms
    with the gear multiplied in. Rows are in the order of `ctrl`, and those with no control last.
    """

    name: tuple[str, ...]
    transmission: Ints = ints()  # a TransmissionType
    target: Ints = ints()  # the tendon, joint or site of a transmission that is not linear
    reference_site: Ints = ints()  # or -1
    rod_length: Floats = floats()
    gear: Floats = floats(6)
    affine: Ints = ints()  # 0 where its law is in a table of `Devices`
    activation: Ints = ints()  # its first, or -1
    term_start: Ints = ints()
    term_count: Ints = ints()
    gain: Floats = floats(3)
    bias: Floats = floats(3)
    ctrl_range: Floats = floats(2)
    force_range: Floats = floats(2)
    max_speed: Floats = floats()  # at which the force that it can give has fallen to 0
    delay: Floats = floats()
    samples: Ints = ints()  # of a file's delay, or 0
    interpolation: Ints = ints()


class Activations(Table):
    """One row per entry of `act`. Its rate is gain * ctrl - decay * act."""

    actuator: Ints = ints()
    gain: Floats = floats()  # 1 for an integrator, and 1 over the time constant for a filter
    decay: Floats = floats()  # 0 for an integrator, and the same as the gain for a filter
    exact: Ints = ints()  # 1 where a step follows the exponential, not its tangent
    early: Ints = ints()  # 1 where the force comes from the activation after the step
    range: Floats = floats(2)


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A state of the whole scene."""

    name: str
    time: float
    qpos: Floats
    qvel: Floats
    ctrl: Floats
    act: Floats
    mocap_pos: Floats  # a row per mocap body
    mocap_quat: Floats


@dataclass(frozen=True)
class EntityRows:
    """The rows that came from one file or one morph. They have gaps where it carries another."""

    name: str
    bodies: range | Ints
    joints: range | Ints
    coordinates: range | Ints
    dofs: range | Ints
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
    full_manifolds: bool = True  # False picks the points of a mesh's contact patch as MuJoCo does
    multiccd: bool = True  # False leaves one point to each pair that GJK searches
    enable_collision: bool = True
    enable_self_collision: bool = True  # between bodies of one entity that share a kinematic tree
    enable_joint_limit: bool = True
    look_ahead: bool = True  # whether contacts are kept from passing through each other
    keep_accelerations: bool = False  # those of the last substep, for getters
    enable_sleep: bool = False
    sleep_tolerance: float = 1e-3  # m/s
    solver: Solver = Solver.AUTO
    iterations: int = 100  # the most Newton steps, or forward-and-backward sweeps, in a substep
    tolerance: float = 5e-4
    max_contacts: int | None = None  # per environment; None sizes it from the model
    max_delay: float = 0.0  # to which an actuator's delay can be raised after the build
    reserve_friction_loss: bool = False  # whether dofs that have none get a row for it too
    noslip_iterations: int = 0  # sweeps that harden friction after the solver has finished
    density: float = 0.0  # of the surrounding fluid
    viscosity: float = 0.0
    wind: tuple[float, float, float] = (0.0, 0.0, 0.0)
    euler_damping: bool = True  # whether `Euler` takes the damping of joints implicitly
    safe_solref: bool = True  # whether a time constant is raised to at least two timesteps


@dataclass(frozen=True, eq=False)
class Model(Pairing, Devices):
    physics: Physics
    body: Bodies
    joint: Joints
    coordinate: Coordinates
    dof: Dofs
    site: Sites
    fluid_shape: FluidShapes
    geom: Geoms
    variant: Variants
    belt: Belts
    heightfield: Heightfields
    height: Heights
    hull: Hulls
    vertex: Vertices
    edge: Edges
    face: Faces
    term: Terms
    segment: Segments
    wrap: Wraps
    tendon: Tendons
    tendon_mass: TendonMasses
    equality: Equalities
    actuator: Actuators
    activation: Activations
    resting_ctrl: tuple[float, ...]
    sensing: Sensing
    scenery: Scenery
    collider_count: int  # the geoms that are meant to collide, in a pair or not
    keyframes: tuple[Keyframe, ...]
    entities: tuple[EntityRows, ...]

    @property
    def has_polynomials(self) -> bool:
        higher = (self.dof.higher_stiffness, self.dof.higher_damping, self.tendon.polynomial)
        return any(column.any() for column in higher)

    def mesh_points(self, geom: int) -> Floats:
        """In its frame: the vertices of its hull, or the corners of its triangles."""
        if (hull := self.geom.hull[geom]) >= 0:
            return self.vertex.pos[self.hull.vertex_start[hull] :][: self.hull.vertex_count[hull]]
        node, facet = self.scenery.bvh_node, self.scenery.facet
        root, count = self.geom.root[geom], self.geom.node_count[geom]
        low, high = root + count // 2, root + count - 1
        rows = slice(node.first[low], node.first[high] + node.triangle_count[high])
        return np.vstack([facet.a[rows], facet.b[rows], facet.c[rows]])
