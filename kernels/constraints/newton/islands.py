"""Trees that constraints join are one island. Each takes its own steps, and stops on its own."""

from collections.abc import Iterator
from typing import Any

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    Array,
    Value,
    each_value,
    loop,
    maximum,
    minimum,
    when,
)


def separate_trees(m: ModelView, d: Data) -> None:
    for tree in m.tree.rows():
        d.tree_island[tree] = tree


def join_trees(m: ModelView, d: Data, dof: Value, other_dof: Value, joined: Value) -> None:
    """An island is named by its first tree."""
    one, other = m.chain.tree[dof], m.chain.tree[other_dof]
    with when(one != other):
        a, b = d.tree_island[one], d.tree_island[other]
        with when(joined & (a != b)):
            for tree in m.tree.rows():
                with when(d.tree_island[tree] == maximum(a, b)):
                    d.tree_island[tree] = minimum(a, b)


def live_trees(d: Data) -> Iterator[Value]:
    """Those on which some lane is still at work."""
    for index in loop(d.live_tree_count[0]):
        yield d.live_tree[index]


def sum_over_islands(d: Data, sums: Array[Any]) -> None:
    """Give each tree the total of its island."""
    for gathering in (True, False):
        for tree in live_trees(d):
            for first in each_value(d.tree_island[tree], d.tree_island[tree] != tree):
                if gathering:
                    sums[first] += sums[tree]
                else:
                    sums[tree] = sums[first]
