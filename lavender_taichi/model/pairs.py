"""The pairs of geoms that can touch. They are numbered, but no table has a row for each.

A geom's partners are a run of one table, and geoms that are alike share a run: a thousand shelves
have the same robot to meet. Pairs of one kind share their shapes and their contact parameters.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from lavender_taichi.core.arrays import Array, like, namespace
from lavender_taichi.core.columns import Floats, Ints, Table, floats, ints


class Pairs(Table):
    """Pairs of geoms with their mixed contact parameters.

    `geom_a` has the lower GeomType, or the lower index where the types are equal.
    """

    geom_a: Ints = ints()
    geom_b: Ints = ints()
    condim: Ints = ints()
    friction: Floats = floats(5)  # sliding along each tangent, torsional, rolling about each
    margin: Floats = floats()  # the distance under which the pair exerts a force
    solref: Floats = floats(2)
    friction_solref: Floats = floats(2)  # of an elliptic cone's friction rows; `solref` by default
    solimp: Floats = floats(5)
    adhesion: Floats = floats()  # newtons with which each contact pulls
    pull_reach: Floats = floats()  # the part of the margin in which it only pulls
    sliding_share: Floats = floats()  # what is left of the friction once it slides
    restitution: Floats = floats()  # negative leaves impacts to `solref`
    compliance: Floats = floats()  # metres per newton, in place of `solref` and `solimp`; or 0


class PairRuns(Table):
    """Pairs that follow each other: a geom with each of a run of partners, which ascend."""

    first_pair: Ints = ints()
    geom: Ints = ints()
    start: Ints = ints()
    count: Ints = ints()

    @staticmethod
    def of(geom: Array, start: Array, count: Array) -> "PairRuns":
        return PairRuns(np.cumsum(count) - count, geom, start, count)


class Partners(Table):
    geom: Ints = ints()  # always after the run's own
    leads: Ints = ints()  # 1 where it is the pair's geom a
    kind: Ints = ints()


@dataclass(frozen=True, eq=False)
class Pairing:
    """The stated pairs come first, each a run of its own, and then the others by their geoms."""

    pair_run: PairRuns
    partner: Partners
    pair_kind: Pairs  # a pair of each kind
    stated_kinds: int  # the first kinds, which are those of one stated pair each

    @property
    def pair_count(self) -> int:
        return int(self.pair_run.count.sum())

    @property
    def pair(self) -> Pairs:
        """A row for every pair, which is more than a large scene has room for."""
        return self.listed(np.arange(self.pair_count, dtype=np.int32))

    def listed(self, pairs: Ints) -> Pairs:
        a, b, kind = self.members(pairs)
        columns = {part.name: getattr(self.pair_kind, part.name)[kind] for part in fields(Pairs)}
        return replace(Pairs(**columns), geom_a=a, geom_b=b)

    def members(self, pairs: Ints) -> tuple[Ints, Ints, Ints]:
        """The geom a, the geom b and the kind of each."""
        runs, partner, xp = self.pair_run, self.partner, namespace(pairs)
        first, start, geom = (like(pairs, c) for c in (runs.first_pair, runs.start, runs.geom))
        run = xp.searchsorted(first, pairs, side="right") - 1
        row = start[run] + pairs - first[run]
        other, leads, kind = (
            like(pairs, c)[row] for c in (partner.geom, partner.leads, partner.kind)
        )
        own, leads = geom[run], leads != 0
        return xp.where(leads, other, own), xp.where(leads, own, other), kind
