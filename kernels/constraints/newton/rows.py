"""The scalar rows, as springs on the acceleration whose force is limited."""

from collections.abc import Iterator

from lavender_taichi.kernels.constraints.scalar_rows import support
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Value, clamp, loop, select


class Row:
    def __init__(self, m: ModelView, d: Data, slot: Value) -> None:
        self.m, self.d, self.slot, self.index = m, d, slot, d.active_row[slot]
        self.tree: Value = m.row.tree[self.index]

    def terms(self) -> Iterator[tuple[Value, Value]]:
        """Each dof, last first, with the row's derivative along it."""
        for entry, dof in support(self.m, self.index):
            yield dof, self.d.row_term[entry]

    def law(self, excess: Value) -> tuple[Value, Value]:
        """The force at an excess over aref, and the rate at which it falls."""
        low, high = self.d.row_force_range[self.index]
        stiffness = self.d.row_stiffness[self.slot]
        free = -excess * stiffness
        return clamp(free, low, high), select((free > low) & (free < high), stiffness, 0.0)

    def model(self, excess: Value) -> tuple[Value, Value]:
        """The same, if the law were linear from the expected excess."""
        force, stiffness = self.law(self.d.row_expected[self.slot])
        return select(stiffness > 0.0, -excess * stiffness, force), stiffness

    def improved(self, force: Value, excess: Value) -> tuple[Value, Value]:
        """The force and the excess of the law's nearest point, as for an elliptic contact."""
        softness = self.d.row_softness[self.slot]
        give = softness + self.d.row_weight[self.slot]
        trial = force - (excess + softness * force) / give
        nearest = clamp(trial, *self.d.row_force_range[self.index])
        return nearest, (nearest - trial) * give - nearest * softness


def all_rows(m: ModelView, d: Data) -> Iterator[Row]:
    for slot in loop(d.active_row_count[0]):
        yield Row(m, d, slot)


def live_rows(m: ModelView, d: Data) -> Iterator[Row]:
    for index in loop(d.live_row_count[0]):
        yield Row(m, d, d.live[index])
