"""What the two friction cones share: a contact's block of rows, and the steps of its update.

A block's axes are the normal and two tangents, and then, in a scene with torsional or rolling
friction, the rotations about those. Each friction row is scaled by its coefficient over the first
tangent's, so that the cone is round. A row that a contact lacks is scaled by 0.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import combinations_with_replacement

from lavender_taichi.kernels.constraints.impedance import least_softness
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Array, Value, Vector, as_value, maximum


class Response(Vector):
    """A block of A, as its upper triangle."""

    @staticmethod
    def entries(axes: int) -> list[tuple[int, int]]:
        return list(combinations_with_replacement(range(axes), 2))

    @staticmethod
    def outer(vector: Vector) -> "Response":
        return Response(*(vector[i] * vector[j] for i, j in Response.entries(len(vector))))

    def rows(self, axes: int) -> list[Vector]:
        at = dict(zip(self.entries(axes), self, strict=True))
        return [Vector(*(at[min(i, j), max(i, j)] for j in range(axes))) for i in range(axes)]


class FrictionCone(ABC):
    def __init__(self, m: ModelView, d: Data, block: Value, axes: int) -> None:
        self.m, self.d, self.block, self.axes = m, d, block, axes
        self.friction = d.block_friction[block]

    @staticmethod
    @abstractmethod
    def unknown_count(axes: int) -> int: ...

    @staticmethod
    @abstractmethod
    def normal_share(m: ModelView, friction: Value, scale: Vector) -> Value:
        """How soft a block is along its normal, over the softness of its law."""

    @abstractmethod
    def slip(self, velocity: Vector) -> Value:
        """The size of a velocity along the friction axes, in the norm dual to the cone's."""

    def softness_scale(self) -> Value:
        return as_value(1.0)

    def unknown_softness(self) -> Value:
        """The entry of R for the first unknown, which then replaces `block_softness`."""
        least = least_softness(self.d.block_invweight[self.block])
        return maximum(self.d.block_softness[self.block] * self.softness_scale(), least)

    @abstractmethod
    def prepare(self, response: Response, present: Value, crowd: Value) -> Vector:
        """Store what `update` needs. Returns the diagonal of A + R.

        `crowd` is the number of contacts between the same two bodies.
        """

    @abstractmethod
    def friction_softness(self) -> Value:
        """The entry of R for a friction axis, once the block is prepared."""

    @abstractmethod
    def unknowns_of(self, force: Vector) -> Vector:
        """The unknowns of a force in the cone near this one."""

    @abstractmethod
    def force_of(self, unknowns: Vector) -> Vector: ...

    @abstractmethod
    def update(self, unknowns: Vector, excess: Vector, forwards: Value) -> Vector:
        """Better unknowns, given by how much the acceleration exceeds aref."""

    @abstractmethod
    def update_without_slip(self, unknowns: Vector, excess: Vector, forwards: Value) -> Vector:
        """The same with no softness in the friction, and the normal force left as it is."""


@dataclass(frozen=True)
class ContactModel:
    """What a kernel for contacts is compiled for."""

    cone_type: type[FrictionCone]
    axes: int
    bouncy: bool = False  # whether some pair has a restitution

    @property
    def unknowns(self) -> int:
        return self.cone_type.unknown_count(self.axes)

    def cone(self, m: ModelView, d: Data, block: Value) -> FrictionCone:
        return self.cone_type(m, d, block, self.axes)

    def vectors(self, array: Array[Value]) -> Array[Vector]:
        """An array with a value for each axis."""
        return array.grouped(self.axes)

    def first_unknown(self, d: Data, block: Value) -> Value:
        return d.active_row_count[0] + block * self.unknowns


def restraint(alike: Value) -> Value:
    """By how much to shorten the steps of rows that nearly repeat each other.

    At full steps the first of them takes the whole load, and hands it on to the rest very slowly.
    """
    return maximum(alike * (1 / 3), 1.0)
