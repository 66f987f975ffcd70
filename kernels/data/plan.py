"""Tables that the engine derives from a model once, so that kernels need not at every step."""

from dataclasses import dataclass
from enum import IntEnum

from lavender_taichi.core.columns import Floats, Ints, OneRow, Setting, Table, floats, ints
from lavender_taichi.model.pairs import Pairing
from lavender_taichi.model.tables import Heightfields, Heights, Terms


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


WITH_TRIANGLES = Family.CONVEX, Family.CURVED  # the families of a fixed mesh's pairs


class RowKind(IntEnum):
    EQUALITY = 0  # of joints or tendons
    FRICTION = 1
    LIMIT = 2
    BALL_LIMIT = 3
    ATTACHMENT = 4  # a part of a connect or a weld
    SPEED_LIMIT = 5  # its `margin` is the speed, with the sign of its direction
    WELD = 6  # a part of one that is made while running


class Settings(OneRow):
    timestep: Setting = floats()
    density: Setting = floats()
    viscosity: Setting = floats()
    wind: Setting = floats(3)
    damping_step: Setting = floats()  # how far ahead dampers are judged: h, or 0
    gyroscopic_step: Setting = floats()  # how far ahead a lone body's gyroscopic torque is taken
    lookahead: Setting = floats()  # how far ahead springs and saturation are judged: h, or 0
    contact_band: Setting = floats()  # what the margins of `Plan.pair_kind` have been widened by
    newton: Setting = ints()  # 1 if it is the solver
    in_plain_mass: Setting = ints()  # 1 if constraints are solved in M, and not the effective mass
    triple_pairs: Setting = ints()
    impratio: Setting = floats()
    coulomb_sliding: Setting = ints()
    multiccd: Setting = ints()
    tolerance: Setting = floats()
    iterations: Setting = ints()
    noslip_iterations: Setting = ints()
    iterations_per_launch: Setting = ints()
    contact_axes: Setting = ints()
    look_ahead: Setting = ints()
    drifting: Setting = ints()  # 1 if some surface moves along itself
    bouncy: Setting = ints()  # 1 if some pair has a restitution
    pair_shift: Setting = ints()  # a block of `pair_block` holds 2 to this power of pairs
    max_contacts: Setting = ints()
    polygon_capacity: Setting = ints()
    axis_slots: Setting = ints()  # a power of two: the most convex pairs that keep their axes
    controls: Setting = ints()  # the length of `ctrl`
    staged: Setting = ints()  # 1 under RK4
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
    tree: Ints = ints()
    first_turning: Ints = ints()  # of the three dofs of its ball or free rotation; or itself
    last_turning: Ints = ints()
    skewed: Ints = ints()  # 1 where drag is taken implicitly in full, not just its symmetric part


class Trees(Table):
    """One row per kinematic tree that can move."""

    dof_start: Ints = ints()
    dof_count: Ints = ints()
    triple_start: Ints = ints()
    triple_count: Ints = ints()


class Triples(Table):
    """Up to three dofs of one chain: see `kernels.constraints.newton.triples`."""

    row: Ints = ints()  # its first square in the lower triangle
    ancestor_start: Ints = ints()
    depth: Ints = ints()


class Seats(Table):
    """One row per dof, under Newton's method."""

    triple: Ints = ints()
    place: Ints = ints()  # in a vector with three entries for each triple
    row_cell: Ints = ints()
    column_cell: Ints = ints()


class Sleepers(Table):
    """One row per tree."""

    allowed: Ints = ints()
    at_start: Ints = ints()
    qpos_start: Ints = ints()
    qpos_count: Ints = ints()


class Ties(Table):
    """Trees that a tendon, an actuator or a constraint joins."""

    first: Ints = ints()
    second: Ints = ints()


class Welds(Table):
    """The pairs of bodies that some environment has welded, in ascending order. Each has 6 rows."""

    first: Ints = ints()
    second: Ints = ints()


class Indices(Table):
    index: Ints = ints()


class Weights(Table):
    weight: Floats = floats()


class Servos(Table):
    """One row per actuator."""

    invweight: Floats = floats()
    turn: Floats = floats()  # the change in its length over a whole turn, if it wraps; otherwise 0
    period: Floats = floats()  # the same for a plain position servo; otherwise 0


class Blends(Table):
    """A control that lies between past ones, at one stage of the integrator."""

    actuator: Ints = ints()
    stage: Ints = ints()
    delay: Ints = ints()  # as built
    ages: Ints = ints(4)
    weights: Floats = floats(4)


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


class VertexBoxes(Table):
    """Boxes round runs of a hull's vertices, and then outer boxes round runs of those."""

    centre: Floats = floats(3)
    half: Floats = floats(3)
    start: Ints = ints()
    count: Ints = ints()


class Cores(Table):
    """For each hull, a box along its axes that is well inside it, about its centroid."""

    centre: Floats = floats(3)
    half: Floats = floats(3)


class Frictions(Table):
    """One row per kind of pair: see `kernels.cones`."""

    coefficient: Floats = floats()  # 0 for a frictionless pair
    scale: Floats = floats(5)
    damping: Floats = floats()


class ScalarRows(Table):
    """The rows of all constraints but contacts, in the order of their kinds."""

    kind: Ints = ints()
    owner: Ints = ints()  # an equality, the joint of a ball limit, or a dof
    first: Ints = ints()  # a transmission; or the row's place in its attachment
    second: Ints = ints()  # another transmission, or -1
    origin: Floats = floats(2)  # their lengths at qpos0
    tree: Ints = ints()  # one of those that it acts on
    support_start: Ints = ints()  # the dofs that it acts on, last first; for PGS, ancestors too
    support_count: Ints = ints()
    range: Floats = floats(2)
    margin: Floats = floats()
    force_range: Floats = floats(2)  # as built: solvers read `Data.row_force_range`


class BoxNodes(Table):
    """Trees of boxes around geoms, depth first."""

    geom: Ints = ints()  # of a leaf; otherwise -1
    end: Ints = ints()  # its descendants are the nodes between it and this one


class RigidNodes(BoxNodes):
    """Boxes that never change, in the frame of a static body."""

    low: Floats = floats(3)
    high: Floats = floats(3)


class Clusters(Table):
    """Geoms that stay together. Those that move come first."""

    node: Ints = ints()
    body: Ints = ints()  # if its geoms are in a rigid tree, in place of being below its node
    rigid_node: Ints = ints()  # the root of that tree, or -1


class NodePairs(Table):
    node_a: Ints = ints()
    node_b: Ints = ints()


class WatchedPairs(NodePairs):
    pair: Ints = ints()
    kind: Ints = ints()


class Gates(NodePairs):
    """Two bodies with a run of watched pairs. The first gate has the other pairs, and is open."""

    start: Ints = ints()
    count: Ints = ints()


class Placements(Table):
    """One row per geom."""

    axes: Floats = floats(9)  # in its body's frame, one after another
    padding: Floats = floats()  # those of two geoms add up to at least the margin of their pair


@dataclass(frozen=True, eq=False)
class Broadphase:
    """Pairs are either watched at every substep, or searched for between clusters that meet."""

    placement: Placements
    node: BoxNodes  # fitted at every substep
    carried: Runs  # of leaves on one body
    inner_node: Indices  # last first
    watched: WatchedPairs
    gate: Gates
    rigid_node: RigidNodes
    cluster: Clusters  # empty where all pairs are watched, as are the tables below
    moving_cluster: Indices
    shape_family: Indices  # by the types of two geoms
    searched: Runs  # of `pair_run`, by family and geom


@dataclass(frozen=True, eq=False)
class Plan(Pairing, Broadphase):
    """Its pairs are the model's, in the order of their families."""

    loop_budget: int | None  # the loop turns that one launch may take, on a device that limits them
    families_without_triangles: Ints  # of each kind of pair that has no triangle mesh
    shapes_on_triangles: Ints  # the other geom of each kind that has
    settings: Settings
    topology: Topology
    chain: Chains
    entry_dof: Indices  # the column of each entry of the mass matrix
    tree: Trees
    triple: Triples
    triple_ancestor: Indices
    seat: Seats
    entry_cell: Indices  # where the Hessian holds each entry of the mass matrix
    body_tree: Indices  # -1 for a fixed body, and one past the last tree for what mocap moves
    sleeper: Sleepers
    sleep_speed: Weights  # of each dof
    tie: Ties
    lone_body: Indices  # free bodies that carry no further joint
    coupling: Couplings
    couplings: Runs  # of each transmission
    transmission: Runs  # of terms
    term: Terms  # the model's, and then one for each dof
    activation_step: Weights  # the time for which a step follows an activation's rate
    servo: Servos
    blend: Blends
    rated_dof: Indices  # those whose rated speed is only watched
    row: ScalarRows
    row_law: Laws
    row_kind: Runs
    row_support: Indices
    weld: Welds
    pair_block: Indices  # the run of its first pair
    pair_law: Laws  # of each kind
    pair_friction: Frictions
    family: Runs
    heightfield: Heightfields  # the model's, each with a border
    height: Heights
    crest: Heights  # the highest point of the block of cells that starts at each vertex
    vertex_box: VertexBoxes
    hull_boxes: Runs  # the outer ones
    hull_core: Cores  # empty unless a mesh collides as its triangles
    geom_list: Indices  # likewise: the list of near triangles of each geom that moves

    @property
    def sweeps_per_iteration(self) -> int:
        """Over the constraints: PGS goes forwards and back."""
        return 1 if self.settings.newton[0] else 2
