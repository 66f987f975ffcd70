"""Tables that the engine derives from a model once, so that kernels need not at every step."""

from dataclasses import dataclass
from enum import IntEnum

from lavender_taichi.model import Floats, Ints, Pairs, Table, Terms, floats, ints


class Family(IntEnum):
    """Pairs of shapes that one narrowphase stage handles. Round means a sphere or a capsule."""

    PLANE_PRIMITIVE = 0
    PLANE_MESH = 1
    ROUND_ROUND = 2
    ROUND_BOX = 3
    BOX_BOX = 4
    CONVEX = 5


@dataclass(frozen=True, eq=False)
class Settings(Table):
    """One row."""

    timestep: Floats = floats()
    gravity: Floats = floats(3)
    gyroscopic_step: Floats = floats()  # how far ahead a lone body's gyroscopic torque is taken
    lookahead: Floats = floats()  # how far ahead springs and saturation are judged: h, or 0
    impratio: Floats = floats()
    coulomb_sliding: Ints = ints()
    tolerance: Floats = floats()
    iterations: Ints = ints()
    iterations_per_launch: Ints = ints()
    max_contacts: Ints = ints()
    polygon_capacity: Ints = ints()


@dataclass(frozen=True, eq=False)
class Topology(Table):
    """One row per body."""

    subtree_end: Ints = ints()  # its descendants are the bodies between it and this one
    tree_root: Ints = ints()  # its first moving ancestor, or itself
    base: Ints = ints()  # for a child of the world, its row of `base_pos`; otherwise -1
    dof_start: Ints = ints()
    dof_count: Ints = ints()


@dataclass(frozen=True, eq=False)
class Chains(Table):
    """One row per dof. Its row of the mass matrix lists its ancestors, root first, then itself."""

    entry_start: Ints = ints()
    depth: Ints = ints()  # the number of its ancestors
    tree_root: Ints = ints()
    turns_with_previous: Ints = ints()  # the second and third axes of a ball or free rotation


@dataclass(frozen=True, eq=False)
class Indices(Table):
    index: Ints = ints()


@dataclass(frozen=True, eq=False)
class Weights(Table):
    weight: Floats = floats()


@dataclass(frozen=True, eq=False)
class Runs(Table):
    start: Ints = ints()
    count: Ints = ints()


@dataclass(frozen=True, eq=False)
class Couplings(Table):
    """Where a tendon's or an actuator's damping enters the effective mass, and with what weight."""

    entry: Ints = ints()
    weight: Floats = floats()


@dataclass(frozen=True, eq=False)
class Laws(Table):
    """How constraints yield: `solref` as a stiffness and a damping, and the impedance curve."""

    stiffness: Floats = floats()
    damping: Floats = floats()
    solimp: Floats = floats(5)
    invweight: Floats = floats()


@dataclass(frozen=True, eq=False)
class ScalarRows(Table):
    """Constraints of one row each: equalities, then limits of joints, then of tendons."""

    equality: Ints = ints()  # -1 for a limit
    term_start: Ints = ints()
    term_count: Ints = ints()
    support_start: Ints = ints()  # the dofs of its terms and their ancestors, last first
    support_count: Ints = ints()
    range: Floats = floats(2)
    margin: Floats = floats()


@dataclass(frozen=True, eq=False)
class Plan:
    settings: Settings
    topology: Topology
    chain: Chains
    entry_dof: Indices  # the column of each entry of the mass matrix
    lone_body: Indices  # free bodies that carry no further joint
    coupling: Couplings
    tendon_couplings: Runs
    actuator_couplings: Runs
    actuator_invweight: Weights
    row: ScalarRows
    row_law: Laws
    row_term: Terms
    row_support: Indices
    pair: Pairs  # the model's, ordered by family
    pair_law: Laws
    family: Runs
