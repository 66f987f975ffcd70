"""Tables that the engine derives from a model once, so that kernels need not at every step."""

from dataclasses import dataclass
from enum import IntEnum

from lavender_taichi.core.columns import Floats, Ints, OneRow, Setting, Table, floats, ints
from lavender_taichi.model.tables import Heightfields, Heights, Pairs, Terms


class Family(IntEnum):
    """Pairs of shapes that one narrowphase stage handles.

    Round means a sphere or a capsule, and curved a cylinder or an ellipsoid.
    """

    PLANE_PRIMITIVE = 0
    PLANE_CURVED = 1
    PLANE_MESH = 2
    ROUND_ROUND = 3
    ROUND_BOX = 4
    BOX_BOX = 5
    CONVEX = 6
    CURVED = 7
    HEIGHTFIELD = 8
    HEIGHTFIELD_ROUND = 9


class RowKind(IntEnum):
    EQUALITY = 0  # of joints or tendons
    FRICTION = 1
    LIMIT = 2
    BALL_LIMIT = 3
    ATTACHMENT = 4  # a part of a connect or a weld


class Settings(OneRow):
    timestep: Setting = floats()
    density: Setting = floats()
    viscosity: Setting = floats()
    wind: Setting = floats(3)
    damping_step: Setting = floats()  # how far ahead dampers are judged: h, or 0
    gyroscopic_step: Setting = floats()  # how far ahead a lone body's gyroscopic torque is taken
    lookahead: Setting = floats()  # how far ahead springs and saturation are judged: h, or 0
    contact_band: Setting = floats()  # what the margins of `Plan.pair` have been widened by
    impratio: Setting = floats()
    coulomb_sliding: Setting = ints()
    tolerance: Setting = floats()
    iterations: Setting = ints()
    noslip_iterations: Setting = ints()
    iterations_per_launch: Setting = ints()
    contact_axes: Setting = ints()
    bouncy: Setting = ints()  # 1 if some pair has a restitution
    max_contacts: Setting = ints()
    polygon_capacity: Setting = ints()
    longest_delay: Setting = ints()  # of an actuator, in substeps


class Topology(Table):
    """One row per body."""

    subtree_end: Ints = ints()  # its descendants are the bodies between it and this one
    tree_root: Ints = ints()  # its first moving ancestor, or itself
    base: Ints = ints()  # for a child of the world, its row of `base_pos`; otherwise -1
    dof_start: Ints = ints()
    dof_count: Ints = ints()


class Chains(Table):
    """One row per dof. Its row of the mass matrix lists its ancestors, root first, then itself."""

    entry_start: Ints = ints()
    depth: Ints = ints()  # the number of its ancestors
    tree_root: Ints = ints()
    first_turning: Ints = ints()  # of the three dofs of its ball or free rotation; or itself
    last_turning: Ints = ints()
    skewed: Ints = ints()  # 1 where drag is taken implicitly in full, not just its symmetric part


class Indices(Table):
    index: Ints = ints()


class Weights(Table):
    weight: Floats = floats()


class Servos(Table):
    """One row per actuator."""

    invweight: Floats = floats()
    period: Floats = floats()  # of the length of a position servo on an orientation; otherwise 0


class Runs(Table):
    start: Ints = ints()
    count: Ints = ints()


class Couplings(Table):
    """Where a transmission's damping enters the effective mass, times two of its moments."""

    entry: Ints = ints()
    first: Ints = ints()  # terms
    second: Ints = ints()
    bounding: Ints = ints()  # 1 where the product's size stands in for an entry off the diagonal


class Laws(Table):
    """How constraints yield: `solref` as a stiffness and a damping, and the impedance curve."""

    stiffness: Floats = floats()
    damping: Floats = floats()
    solimp: Floats = floats(5)
    invweight: Floats = floats()  # as built. It follows the masses, but for a compliant pair


class Reaches(Table):
    """One row per pair: how near its centres must be for the bounding spheres to meet."""

    squared: Floats = floats()


class Owners(Table):
    """One row per pair: what moves its geoms."""

    last_dof_a: Ints = ints()
    last_dof_b: Ints = ints()
    bodies: Ints = ints()  # the same for all pairs with those two dofs
    tree: Ints = ints()  # the root of b's tree


class VertexBoxes(Table):
    """Boxes round runs of a hull's vertices, and then outer boxes round runs of those."""

    centre: Floats = floats(3)
    half: Floats = floats(3)
    start: Ints = ints()
    count: Ints = ints()


class Frictions(Table):
    """One row per pair: see `kernels.cones`."""

    coefficient: Floats = floats()  # 0 for a frictionless pair
    scale: Floats = floats(5)
    damping: Floats = floats()


class ScalarRows(Table):
    """The rows of all constraints but contacts, in the order of their kinds."""

    kind: Ints = ints()
    owner: Ints = ints()  # an equality, or the joint of a ball limit
    first: Ints = ints()  # a transmission; or the row's place in its attachment
    second: Ints = ints()  # another transmission, or -1
    origin: Floats = floats(2)  # their lengths at qpos0
    support_start: Ints = ints()  # the dofs that it acts on and their ancestors, last first
    support_count: Ints = ints()
    range: Floats = floats(2)
    margin: Floats = floats()
    force_range: Floats = floats(2)


@dataclass(frozen=True, eq=False)
class Plan:
    loop_budget: int | None  # the loop turns that one launch may take, on a device that limits them
    settings: Settings
    topology: Topology
    chain: Chains
    entry_dof: Indices  # the column of each entry of the mass matrix
    lone_body: Indices  # free bodies that carry no further joint
    coupling: Couplings
    couplings: Runs  # of each transmission
    transmission: Runs  # of terms
    term: Terms  # the model's, and then one for each dof
    activation_step: Weights  # the time for which a step follows an activation's rate
    servo: Servos
    row: ScalarRows
    row_law: Laws
    row_kind: Runs
    row_support: Indices
    pair: Pairs  # the model's, ordered by family
    pair_law: Laws
    pair_reach: Reaches
    pair_owner: Owners
    pair_friction: Frictions
    family: Runs
    heightfield: Heightfields  # the model's, each with a border
    height: Heights
    crest: Heights  # the highest point of the block of cells that starts at each vertex
    vertex_box: VertexBoxes
    hull_boxes: Runs  # the outer ones
