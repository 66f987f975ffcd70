"""One environment's search: RRT-Connect (Kuffner and LaValle 2000), and then shortcuts.

A search is a generator. It yields edges, and is sent the share of each that is clear. So the edges
of many searches are checked together, and none of them knows of the others. The trees grow on
glances at their edges, and only a way from root to root is proven.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints

T = TypeVar("T")
Steps = Generator[tuple[Floats, Floats, bool], Floats, T]  # from, to, and whether to prove it

_FIRST_BRANCHES, _MOST_BRANCHES = 24, 64  # that a tree tries at a time
_RANGES = 0.3, 3.0  # of a branch, as shares of the robot's longest lever
_BACK_OFF = 0.6  # a node right at an obstacle has few ways on
_MOST_TRIALS = 24  # of the new nodes, so many try to meet the other tree
_STATIONS, _PASSES = 7, 2
_CORNER_COST = 0.1  # of the path's length, since the robot stops at each


@dataclass(frozen=True, eq=False)
class Problem:
    start: Floats
    goal: Floats
    low: Floats
    high: Floats
    explored: Array  # the other coordinates go from the start to the goal, in step with each other
    levers: Floats

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        shares = random.random((count, len(self.start) + 1))
        anywhere = self.low + (self.high - self.low) * shares[:, 1:]
        return np.where(
            self.explored, anywhere, self.start + (self.goal - self.start) * shares[:, :1]
        )

    def distance(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(np.sqrt(np.square((a - b) * self.levers).sum(axis=-1)))


class _Tree:
    def __init__(self, problem: Problem, root: Floats) -> None:
        self._problem, self.nodes, self._parents = problem, root[None], np.array([0])

    def nearest(self, targets: Floats) -> tuple[Ints, Floats]:
        from scipy.spatial.distance import cdist

        distances = cdist(targets * self._problem.levers, self.nodes * self._problem.levers)
        return distances.argmin(axis=1), distances.min(axis=1)

    def grow(self, parents: Ints, targets: Floats) -> Steps[tuple[Ints, Array]]:
        """Returns the new nodes, and for each target the node that is at it, or -1."""
        origins = self.nodes[parents]
        shares = yield origins, targets, False
        grown, reached = shares > 0, shares == 1
        short = origins + _BACK_OFF * shares[:, None] * (targets - origins)
        rows = len(self.nodes) + np.cumsum(grown) - 1
        self.nodes = np.vstack([self.nodes, np.where(reached[:, None], targets, short)[grown]])
        self._parents = np.concatenate([self._parents, parents[grown]])
        return rows[grown], np.where(reached, rows, -1)

    def way_from_root(self, node: int) -> list[int]:
        way = [node]
        while way[-1]:
            way.append(self._parents[way[-1]])
        return way[::-1]

    def cut(self, nodes: Ints) -> None:
        """With all that grew from them."""
        gone = np.isin(np.arange(len(self.nodes)), nodes)
        while (gone[self._parents] > gone).any():
            gone |= gone[self._parents]
        self.nodes, self._parents = self.nodes[~gone], (np.cumsum(~gone) - 1)[self._parents[~gone]]


def find_path(
    problem: Problem, random: np.random.Generator, most_draws: int, shorten: bool
) -> Steps[Floats | None]:
    """The corners of a clear path, from the start to the goal."""
    if (yield problem.start[None], problem.goal[None], True)[0] == 1:
        return np.array([problem.start, problem.goal])
    path = (yield from _connect(problem, random, most_draws)) if problem.explored.any() else None
    for _ in range(_PASSES * shorten):
        path = None if path is None else (yield from _shorten(problem, path))
    return path


def _connect(
    problem: Problem, random: np.random.Generator, most_draws: int
) -> Steps[Floats | None]:
    trees, drawn = (_Tree(problem, problem.start), _Tree(problem, problem.goal)), 0
    shortest, longest = np.log(problem.levers.max() * np.array(_RANGES) + 1e-9)
    while drawn < most_draws:
        own, other = sorted(trees, key=lambda tree: len(tree.nodes))
        count = min(_FIRST_BRANCHES + drawn // 4, _MOST_BRANCHES, most_draws - drawn)
        targets, drawn = problem.draw(random, count), drawn + count
        parents, distances = own.nearest(targets)
        shares = np.minimum(
            np.exp(random.uniform(shortest, longest, count)) / (distances + 1e-9), 1
        )
        origins = own.nodes[parents]
        new, _ = yield from own.grow(parents, origins + shares[:, None] * (targets - origins))
        if not len(new):
            continue
        partners, distances = other.nearest(own.nodes[new])
        tried = np.argsort(distances, kind="stable")[:_MOST_TRIALS]
        _, met = yield from other.grow(partners[tried], own.nodes[new[tried]])
        if not (met >= 0).any():
            continue
        best = np.argmax(met >= 0)
        first, second = own.way_from_root(new[tried][best]), other.way_from_root(met[best])
        a = np.vstack([own.nodes[first[:-1]], other.nodes[second[:-1]]])
        b = np.vstack([own.nodes[first[1:]], other.nodes[second[1:]]])
        if not (blocked := (yield a, b, True) < 1).any():
            path = np.vstack([own.nodes[first], other.nodes[second[-2::-1]]])
            return path if own is trees[0] else path[::-1]
        own.cut(np.array(first[1:])[blocked[: len(first) - 1]])
        other.cut(np.array(second[1:])[blocked[len(first) - 1 :]])
    return None


def _shorten(problem: Problem, path: Floats) -> Steps[Floats]:
    """The cheapest way through the corners and some stations between them, by the clear chords."""
    along = np.r_[0, np.cumsum(problem.distance(path[1:], path[:-1]))]
    stations = np.linspace(0, along[-1], _STATIONS)
    places = np.union1d(along, stations)
    points = np.column_stack([np.interp(places, along, column) for column in path.T])
    segment = np.searchsorted(along, places, side="right") - 1
    first, last = np.triu_indices(len(places), 1)
    clear = segment[first] == segment[last - 1]  # part of one edge
    is_station = np.isin(places, stations if len(path) > _STATIONS else places)
    tried = ~clear & (is_station[first] & is_station[last] | (last - first == 2))
    tried[len(places) - 2] = False  # from the start to the goal
    if tried.any():
        clear[tried] = (yield points[first[tried]], points[last[tried]], True) == 1
    costs = np.full((len(places),) * 2, np.inf)
    first, last = first[clear], last[clear]
    costs[first, last] = problem.distance(points[first], points[last]) + _CORNER_COST * along[-1]
    best, before = np.zeros(len(places)), [0]
    for node in range(1, len(places)):
        before.append(int(np.argmin(best[:node] + costs[:node, node])))
        best[node] = best[before[node]] + costs[before[node], node]
    way = [len(places) - 1]
    while way[-1]:
        way.append(before[way[-1]])
    return points[way[::-1]]
