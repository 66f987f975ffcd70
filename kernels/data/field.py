"""How a field, an array that each environment owns, is declared. `fields.py` lists them."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import Any, Generic, TypeVar, overload

from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Array, Value, Vector
from lavender_taichi.kernels.language.memory import Buffer, T
from lavender_taichi.kernels.language.trace import Kind

F = TypeVar("F", bound="Field[Any]")


class Role(Enum):
    FIXED = "belongs to the slot, and not to the environment in it"
    PARAMETER = "kept by a reset"
    STREAM = "kept by a reset, though steps change it"
    STATE = "restored by a reset"
    WARM_START = "state that is also cleared when a position is set"
    CACHE = "counts only as far as a warm-start field says so"
    OUTPUT = "derived from the state, for getters"
    SCRATCH = "has no meaning between steps"
    TILE_SCRATCH = "scratch with one value for a whole tile"
    TAPE = "lasts for one rollout"


class Arena(Enum):
    """Where a field lives. On a CPU, scratch belongs to a thread and so stays in its cache."""

    ENVIRONMENT = "environment"
    SCRATCH = "scratch"
    TILE = "tile"
    TAPE = "tape"

    __hash__ = object.__hash__  # as for `Kind`


class Interval(Vector):
    WIDTH = 2


class Vec6(Vector):
    WIDTH = 6


class Field(Generic[T]):
    """Read from a `Data`, it is an array of the kernel; read from the class, this declaration."""

    name: str
    number: int  # its place in `FIELDS`

    def __init__(self, element: type[T], length: str | int, role: Role, kind: Kind = Kind.REAL):
        self.element, self.length, self.role, self.kind = element, length, role, kind
        self.width: int = getattr(element, "WIDTH", 1)
        homes = {Role.SCRATCH: Arena.SCRATCH, Role.TILE_SCRATCH: Arena.TILE, Role.TAPE: Arena.TAPE}
        self.arena = homes.get(role, Arena.ENVIRONMENT)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self: F, data: None, owner: type) -> F: ...
    @overload
    def __get__(self, data: Fields, owner: type) -> Array[T]: ...
    def __get__(self, data: Fields | None, owner: type) -> Field[T] | Array[T]:
        if data is None:
            return self
        start = data.tables.field_start(self.number)
        buffer = data.buffers[self.arena, self.kind]
        return Array(buffer, start, self.element, self.width, self.width)


def real(length: str | int, role: Role) -> Field[Value]:
    return Field(Value, length, role)


def integer(length: str | int, role: Role) -> Field[Value]:
    return Field(Value, length, role, Kind.INT)


FIXED, PARAMETER, STREAM, STATE, WARM_START, CACHE, OUTPUT, SCRATCH, TILE_SCRATCH, TAPE = Role


class Fields:
    """The base of a group of fields."""

    def __init__(self, tables: ModelView, buffers: Mapping[tuple[Arena, Kind], Buffer]) -> None:
        self.tables, self.buffers = tables, buffers


def numbered(group: type[Fields]) -> list[Field[Any]]:
    """All fields of a group and its bases, which learn their places in this list.

    Those of one role follow each other, so that a reset or a copy is a few long runs.
    """
    found = [f for base in group.__mro__ for f in vars(base).values() if isinstance(f, Field)]
    found.sort(key=lambda field: list(Role).index(field.role))
    for number, field in enumerate(found):
        field.number = number
    return found
