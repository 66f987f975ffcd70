"""Where each field lies in its arena. An arena is laid out (tile, slot, lane)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import Integrator
from lavender_taichi.engine.pipeline import sensors
from lavender_taichi.kernels.collision.narrowphase.boxes import STAGED_POINTS
from lavender_taichi.kernels.collision.narrowphase.epa import MOST_FACES, MOST_VERTICES
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import BLOCK_VERTICES
from lavender_taichi.kernels.collision.narrowphase.terrain.points import TERRAIN_SLOTS
from lavender_taichi.kernels.collision.narrowphase.triangles.nearby import (
    FACET_SLOTS,
    LIST_PARTS,
    NODE_SLOTS,
)
from lavender_taichi.kernels.collision.narrowphase.triangles.shares import SHARE_WORDS
from lavender_taichi.kernels.collision.neighbours import BLOCK
from lavender_taichi.kernels.collision.search import most_found
from lavender_taichi.kernels.data.field import Arena, Field, Role
from lavender_taichi.kernels.data.fields import FIELDS, Data
from lavender_taichi.kernels.data.plan import Family, Plan
from lavender_taichi.kernels.data.tables import TABLES, table_of
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.model.tables import Model

WARP = 32  # environments in a tile on a GPU
ArrayKey = tuple[Arena, Kind]
TAPE: ArrayKey = Arena.TAPE, Kind.REAL
ARRAYS = [(arena, kind) for arena in Arena for kind in (Kind.REAL, Kind.INT)][
    :-1
]  # no integer tape
_PASSING = (Role.FIXED, Role.OUTPUT)
LASTING = [f for f in FIELDS if f.arena is Arena.ENVIRONMENT and f.role not in _PASSING]
OF_AXES = {f for f in LASTING if f.length in ("axis_slot", "axis_corner")}
OF_CONTACTS = {f for f in LASTING if f.role is Role.CACHE} - OF_AXES
# These grow with each new pair of welded bodies. They come last, so that no others move.
OF_WELDS: set[Field[Any]] = {Data.weld, Data.row_force, Data.row_invweight}


class Arenas:
    """The places of some fields, which follow each other."""

    def __init__(self, fields: Sequence[Field[Any]], lengths: Mapping[str, int]) -> None:
        self.sizes: Counter[tuple[Arena, Kind]] = Counter()  # in slots
        self._slots: dict[Field[Any], range] = {}
        for field in fields:
            self.append(field, lengths)

    def append(self, field: Field[Any], lengths: Mapping[str, int]) -> None:
        length = field.length if isinstance(field.length, int) else lengths[field.length]
        start = self.sizes[field.arena, field.kind]
        self.sizes[field.arena, field.kind] += length * field.width
        self._slots[field] = range(start, start + length * field.width)

    @property
    def starts(self) -> list[int]:
        return [self._slots[field].start for field in sorted(self._slots, key=lambda f: f.number)]

    def bytes_per_env(self, float64: bool, *arenas: Arena) -> int:
        """In the given arenas, or in all."""
        return sum(
            size * (8 if float64 and kind is Kind.REAL else 4)
            for (arena, kind), size in self.sizes.items()
            if arena in (arenas or Arena)
        )

    def run_of(self, field: Field[Any]) -> range:
        return self._slots[field]


class Layout(Arenas):
    """`together` is the number of environments that share their loops: a CPU's lanes, or 1."""

    def __init__(self, model: Model, plan: Plan, together: int, queries: bool = False) -> None:
        lengths = self.lengths = _lengths(model, plan, together, queries)
        self._contacts = lengths["contact"]
        super().__init__(sorted(FIELDS, key=OF_WELDS.__contains__), lengths)

    def lasting_slots(self, field: Field[Any], contacts: int) -> range:
        """All of a field's slots, or in one with a row for each contact those of the first few."""
        slots = self._slots[field]
        return (
            slots[: len(slots) // max(self._contacts, 1) * contacts]
            if field in OF_CONTACTS
            else slots
        )

    def slots(self, field: Field[Any], rows: range | Ints | None = None) -> range | Ints:
        """The slots of some rows of a field, or of all. A row of -1 reads as zeros."""
        slots, width = self._slots[field], field.width
        if rows is None:
            return slots
        if isinstance(rows, range):
            return slots[rows.start * width : rows.stop * width]
        chosen = slots.start + rows[:, None] * width + np.arange(width)
        return (
            np.where(rows[:, None] < 0, self._slots[Data.zero].start, chosen)
            .astype(np.int32)
            .ravel()
        )


def _lengths(model: Model, plan: Plan, together: int, queries: bool) -> dict[str, int]:
    contacts, axes = int(plan.settings.max_contacts[0]), int(plan.settings.contact_axes[0])
    dofs, bouncy = len(model.dof), int(plan.settings.bouncy[0])
    convex_pairs = int(plan.family.count[[Family.CONVEX, Family.CURVED]].sum())
    axis_slots = min(convex_pairs, int(plan.settings.axis_slots[0]))
    convex = bool(convex_pairs) or queries
    searched = convex or len(model.sensing.solid) > 0
    faceted = len(model.scenery.corner) > 0
    on_planes = bool(plan.family.count[Family.PLANE_MESH])
    blocks, found_pairs = -(-len(plan.cluster) // BLOCK), most_found(contacts) * bool(plan.cluster)
    candidates = min(plan.pair_count, len(plan.watched) + found_pairs * together)
    facet_lists = int(plan.geom_list.index.max(initial=-1)) + 1
    newton, squares = int(plan.settings.newton[0]), int(plan.settings.triple_pairs[0])
    widest_block = min(dofs, 2 * (int(plan.chain.depth.max(initial=0)) + 1) * together)
    block_entries = contacts * widest_block * (1 - newton)
    newton_blocks = contacts * together * newton  # no two lanes need share a patch
    integrator = model.physics.integrator
    dragged = bool(plan.chain.skewed.any()) or len(model.fluid_shape) > 0
    return {
        **{name: len(table_of(model, plan, name)) for name in TABLES},
        **sensors.lengths(model, plan),
        "control": len(model.resting_ctrl),
        "delayed_control": len(model.actuator) * int(plan.settings.longest_delay[0]),
        "query": int(queries),
        "query_result": 2 * queries,
        "query_body": len(model.body) * queries,
        "wrap_end": 2 * len(model.wrap),
        "watched_geom": len(model.geom) * (bouncy | int(plan.settings.look_ahead[0])),
        "drifting_contact": contacts * int(plan.settings.drifting[0]),
        "bouncy_contact": contacts * bouncy,
        "base": int(plan.topology.base.max()) + 1,
        "dragged_entry": len(plan.entry_dof) * dragged,
        "dragged_dof": dofs * dragged,
        "staged_coordinate": len(model.coordinate) * (integrator == Integrator.RK4),
        "staged_dof": dofs * (integrator == Integrator.RK4),
        "contact": contacts,
        "contact_axis": contacts * axes,
        "block": newton_blocks or contacts,
        "block_axis": (newton_blocks or contacts) * axes,
        "newton_block": newton_blocks,
        "newton_axis": newton_blocks * axes,
        "newton_sliding_axis": newton_blocks * 3,
        "newton_turning_axis": newton_blocks * (axes - 3),
        "patch_bound": min(newton_blocks, (dofs + 1) ** 2 // 2) + 1,
        "sleeping_tree": (len(plan.tree) + 1) * model.physics.enable_sleep,
        "sleeping_coordinate": len(model.coordinate) * model.physics.enable_sleep,
        "tree_sum": 6 * len(plan.tree),
        "triple_seat": 3 * len(plan.triple),
        "triple_pair": squares,
        "hessian_cell": 9 * squares,
        "block_axis_pair": contacts * axes * (axes + 1) // 2,
        "block_unknown": contacts * 2 * (axes - 1),
        "dof_axis": dofs * axes,
        "staged": (TERRAIN_SLOTS if len(model.heightfield) or faceted else STAGED_POINTS)
        * (contacts > 0),
        "facet_slot": FACET_SLOTS * faceted,
        "node_slot": NODE_SLOTS * faceted,
        "facet_edge": 3 * faceted,
        "faceted_candidate": candidates * faceted,
        "share_word": SHARE_WORDS * faceted,
        "facet_list": facet_lists,
        "listed_part": LIST_PARTS * facet_lists,
        "listed_facet": FACET_SLOTS * facet_lists,
        "eyed_geom": len(model.geom) * faceted,
        "terrain_vertex": len(BLOCK_VERTICES) * (len(model.heightfield) > 0),
        "axis_slot": axis_slots,
        "axis_corner": 3 * axis_slots,
        "plane_vertex": int(model.hull.vertex_count.max()) * on_planes,
        "candidate": candidates,
        "cluster_block": blocks,
        "neighbour_word": len(plan.moving_cluster) * blocks,
        "polytope_vertex": MOST_VERTICES * searched,
        "polytope_face": MOST_FACES * searched,
        "polytope_corner": 3 * MOST_FACES * searched,
        "polygon_point": 3 * int(plan.settings.polygon_capacity[0]) * convex,
        "block_bound": contacts + 1,
        "block_entry": block_entries,
        "block_entry_axis": block_entries * axes,
        "unknown": len(plan.row) + contacts * 2 * (axes - 1),
    }
