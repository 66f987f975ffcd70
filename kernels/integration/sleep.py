"""Trees that have come to rest are frozen, with no contacts, until something disturbs them.

As in MuJoCo, those that touch or are tied together fall asleep and wake together.
"""

from collections.abc import Callable, Iterator

from lavender_taichi.kernels.collision.narrowphase.contacts import drop_contact
from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.data.progress import is_running
from lavender_taichi.kernels.data.state_fields import ASLEEP
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    HUGE,
    Array,
    Value,
    any_lane,
    as_value,
    break_if,
    each_lane,
    each_value,
    largest_lane,
    loop,
    loop_down,
    maximum,
    minimum,
    repeat,
    select,
    shared_var,
    total,
    var,
    when,
)

Links = Callable[[ModelView, Data], Iterator[tuple[Value, Value, Value]]]  # trees, and if joined


def cull_sleepers(m: ModelView, d: Data) -> None:
    """Wake what the user has moved. Keep only the candidates that an awake tree may reach."""
    for tree in m.tree.rows():
        with when(_is_asleep(d, tree) & _is_disturbed(m, d, tree)):
            for other in m.tree.rows():
                with when(_is_asleep(d, other) & (d.rest_island[other] == d.rest_island[tree])):
                    d.tree_calm[other] = 0
    _stir(m, d, lambda tree: ~_is_asleep(d, tree), _candidates)
    with when(m.settings.max_contacts > 0):
        kept = shared_var(0)
        for slot in loop(d.candidate_count[0]):
            a, b = d.candidate_a[slot], d.candidate_b[slot]
            stirred = _is_stirred(m, d, m.geom.body[a]) | _is_stirred(m, d, m.geom.body[b])
            margin = d.candidate_margin[kept] = select(stirred, d.candidate_margin[slot], -HUGE)
            d.candidate_pair[kept] = d.candidate_pair[slot]
            d.candidate_a[kept], d.candidate_b[kept] = a, b
            kept.set(kept + select(any_lane(margin > -HUGE), 1, 0))
        d.candidate_count[0] = kept


def wake_on_contact(m: ModelView, d: Data) -> None:
    near_miss = var(False)
    for tree in m.tree.rows():
        near_miss.set(near_miss | (_is_asleep(d, tree) & (d.tree_stirred[tree] != 0)))
    with when(any_lane(near_miss)):
        _stir(m, d, lambda tree: ~_is_asleep(d, tree), _contacts)
        for tree in m.tree.rows():
            with when(_is_asleep(d, tree) & (d.tree_stirred[tree] != 0)):
                d.tree_calm[tree] = 0
        with when(m.settings.max_contacts > 0), each_lane(near_miss.get()):
            for contact in loop_down(0, d.found_count[0]):
                pair = Pair(m, d.found_pair[contact])
                with when(~_is_stirred(m, d, pair.body_a) & ~_is_stirred(m, d, pair.body_b)):
                    drop_contact(d, contact)


def hold_sleepers(m: ModelView, d: Data) -> None:
    """Newton's method then passes them over, and an accelerometer feels them stand."""
    for tree in m.tree.rows():
        with when(_is_asleep(d, tree)):
            d.tree_residual[tree] = 0.0
            for dof in _dofs(m, tree):
                d.qacc[dof] = 0.0


def fall_asleep(m: ModelView, d: Data) -> None:
    """After the integration, which is undone for those that slept through it."""
    drowsy = var(False)
    for tree in m.tree.rows():
        asleep, slow = _is_asleep(d, tree), var(m.sleeper.allowed[tree] != 0)
        for q in _coordinates(m, tree):
            d.qpos[q] = d.rest_qpos[q] = select(asleep, d.rest_qpos[q], d.qpos[q])
        for dof in _dofs(m, tree):
            d.qvel[dof] = select(asleep, 0.0, d.qvel[dof])
            slow.set(slow & (abs(d.qvel[dof]) <= m.sleep_speed.weight[dof]))
        with when(~asleep & is_running(d)):
            calm = slow & ~_is_driven(m, d, tree)
            d.tree_calm[tree] = select(calm, minimum(d.tree_calm[tree] + 1, ASLEEP - 1), 0)
            drowsy.set(drowsy | (d.tree_calm[tree] == ASLEEP - 1))
    with when(any_lane(drowsy)):
        _stir(m, d, lambda tree: d.tree_calm[tree] < ASLEEP - 1, _contacts)
        dozes = var(False)
        for tree in m.tree.rows():
            with when(drowsy & ~_is_asleep(d, tree) & (d.tree_stirred[tree] == 0)):
                dozes.set(True)
                d.tree_calm[tree], d.rest_island[tree] = ASLEEP, tree
                for dof in _dofs(m, tree):
                    d.qvel[dof] = 0.0
        with when(dozes.get()):
            _spread(m, d, d.rest_island, _contacts)


def _is_asleep(d: Data, tree: Value) -> Value:
    return d.tree_calm[tree] == ASLEEP


def _is_stirred(m: ModelView, d: Data, body: Value) -> Value:
    tree: Value = m.body_tree.index[body]
    return (tree >= 0) & (d.tree_stirred[maximum(tree, 0)] != 0)


def _is_driven(m: ModelView, d: Data, tree: Value) -> Value:
    driven, root = var(False), m.chain.tree_root[m.tree.dof_start[tree]]
    for dof in _dofs(m, tree):
        driven.set(driven | (d.command[dof] != int(Command.ACTUATORS)))
    with when(d.any_external[0] != 0):
        for body in loop(root, m.topology.subtree_end[root]):
            driven.set(driven | (total(abs(d.external_wrench[body])) > 0.0))
    return driven.get()


def _is_disturbed(m: ModelView, d: Data, tree: Value) -> Value:
    disturbed = var(_is_driven(m, d, tree))
    for q in _coordinates(m, tree):
        disturbed.set(disturbed | (d.qpos[q] != d.rest_qpos[q]))
    for dof in _dofs(m, tree):
        disturbed.set(disturbed | (d.qvel[dof] != 0.0))
    return disturbed.get()


def _stir(m: ModelView, d: Data, source: Callable[[Value], Value], links: Links) -> None:
    """Mark the sources, and all that they reach. Mocap bodies are one more tree, never at rest."""
    for tree in m.tree.rows():
        d.tree_stirred[tree] = select(source(tree), 1, 0)
    d.tree_stirred[m.tree.length] = 1
    _spread(m, d, d.tree_stirred, links)


def _spread(m: ModelView, d: Data, marks: Array[Value], links: Links) -> None:
    """Until linked trees all have the largest of their marks."""
    with repeat():
        changed = shared_var(0)
        for each in (_ties, links):
            for a, b, joined in each(m, d):
                with when((a >= 0) & (b >= 0)), when(joined & (marks[a] != marks[b])):
                    marks[a] = marks[b] = maximum(marks[a], marks[b])
                    changed.set(1)
        break_if(changed == 0)


def _ties(m: ModelView, d: Data) -> Iterator[tuple[Value, Value, Value]]:
    for tie in m.tie.rows():
        yield m.tie.first[tie], m.tie.second[tie], as_value(True)
    for weld in m.weld.rows():
        a, b = (m.body_tree.index[bodies[weld]] for bodies in (m.weld.first, m.weld.second))
        yield a, b, d.weld[weld].holds


def _candidates(m: ModelView, d: Data) -> Iterator[tuple[Value, Value, Value]]:
    for slot in loop(select(m.settings.max_contacts > 0, d.candidate_count[0], 0)):
        a, b = (
            m.body_tree.index[m.geom.body[geoms[slot]]] for geoms in (d.candidate_a, d.candidate_b)
        )
        yield a, b, d.candidate_margin[slot] > -HUGE


def _contacts(m: ModelView, d: Data) -> Iterator[tuple[Value, Value, Value]]:
    for contact in loop(select(m.settings.max_contacts > 0, largest_lane(d.found_count[0]), 0)):
        for index in each_value(d.found_pair[contact], contact < d.found_count[0]):
            pair = Pair(m, index)
            yield m.body_tree.index[pair.body_a], m.body_tree.index[pair.body_b], as_value(True)


def _dofs(m: ModelView, tree: Value) -> Iterator[Value]:
    return span(m.tree.dof_start[tree], m.tree.dof_count[tree])


def _coordinates(m: ModelView, tree: Value) -> Iterator[Value]:
    return span(m.sleeper.qpos_start[tree], m.sleeper.qpos_count[tree])
