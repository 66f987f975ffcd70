"""The inverse mass matrix at qpos0, and the inverse weights that scale soft constraints.

Spatial vectors are (linear, angular), in world axes about the origin of their tree's first body.
Inverting the mass matrix outright would lose every digit on a long chain, so this follows the
articulated-body recursion (Featherstone, Rigid Body Dynamics Algorithms, chapter 7).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.compiler.rows import Term
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import JointType
from lavender_taichi.geometry.solids import MassProperties
from lavender_taichi.spec.parts import JointSpec

MAX_TREE_DOFS = 3000


@dataclass(frozen=True, eq=False)
class Block:
    """The part of the inverse mass matrix that belongs to one child of the world."""

    dofs: range
    inverse: Floats


class Mobility:
    def __init__(
        self,
        tree: Tree,
        posture: Posture,
        masses: Sequence[MassProperties],
        added: Sequence[tuple[int, int, float]],
    ) -> None:
        """`added` are further entries of the mass matrix's lower triangle, after their dofs."""
        self._tree, self._posture, self._masses, self._added = tree, posture, masses, added
        self.blocks: list[Block] = []
        self.body_invweight = np.zeros((len(tree.bodies), 2))
        self.dof_invweight = np.zeros(len(tree.dof_parent))
        for _, rows in groupby(range(len(tree.bodies)), key=lambda row: tree.bodies[row].root):
            self._add_tree(list(rows))
        self._block_of_dof = [block for block in self.blocks for _ in block.dofs]
        for joint in tree.joints:
            if not joint.is_scalar:
                triples = self.dof_invweight[joint.dofs].reshape(-1, 3)
                self.dof_invweight[joint.dofs] = triples.mean(axis=1).repeat(3)
        parents = {body.parent for body in tree.bodies}
        leaves = set(range(len(tree.bodies))) - parents
        self.plain_sliders = set(filter(self._is_plain_slider, leaves))
        for row in self.plain_sliders:
            self.body_invweight[row] = 1 / masses[row].mass, 0
            for index in tree.bodies[row].joints:
                self.dof_invweight[tree.joints[index].dofs] = 1 / masses[row].mass

    def along(self, terms: Sequence[Term]) -> float:
        """`J M^-1 J^T` for one row of J."""
        return sum(float(row @ response[local]) for local, row, response in self._responses(terms))

    def acceleration(self, terms: Sequence[Term]) -> float:
        """The size of `M^-1 J^T`."""
        return float(np.sqrt(sum(response @ response for _, _, response in self._responses(terms))))

    def _responses(self, terms: Sequence[Term]) -> Iterator[tuple[list[int], Floats, Floats]]:
        """For each block: the places of the terms in it, their coefficients, and `M^-1 J^T`."""
        jacobian = {term.dof: term.coefficient for term in terms}
        for block, run in groupby(sorted(jacobian), key=self._block_of_dof.__getitem__):
            local = [dof - block.dofs.start for dof in run]
            row = np.array([jacobian[block.dofs[place]] for place in local])
            yield local, row, block.inverse[:, local] @ row

    def _add_tree(self, rows: list[int]) -> None:
        tree = self._tree
        joints = [tree.joints[index] for row in rows for index in tree.bodies[row].joints]
        if not joints:
            return
        dofs = range(joints[0].dofs.start, joints[-1].dofs.stop)
        if len(dofs) > MAX_TREE_DOFS:
            root = tree.bodies[rows[0]].spec
            raise root.error(f"a tree of bodies may have at most {MAX_TREE_DOFS:,} dofs")
        parents = [max(tree.dof_parent[dof] - dofs.start, -1) for dof in dofs]
        motion, at_com, own_inertia = self._spatial_quantities(rows, dofs)
        inertia = np.zeros((len(dofs), 6, 6))
        for row in rows:
            if (last := tree.bodies[row].last_dof) >= 0:
                inertia[last - dofs.start] += own_inertia[row]
        owners = [joint.spec for joint in joints for _ in joint.dofs]
        pivots, reaction = _articulate(owners, parents, motion, inertia)
        inverse = _inverse_mass(parents, motion, pivots, reaction)

        # How the body that each dof carries accelerates under a force on itself: J M^-1 J^T.
        response = np.einsum("di,dj,d->dij", motion, motion, 1 / pivots)
        for dof, parent in enumerate(parents):
            if parent >= 0:
                passed_on = np.eye(6) - np.outer(motion[dof], reaction[dof])
                response[dof] += passed_on @ response[parent] @ passed_on.T
        if (lost := self._lost_to_added_mass(dofs, inverse)) is not None:
            inverse = inverse - lost
            for dof in dofs:
                chain = np.array(list(tree.lineage(dof))) - dofs.start
                jacobian = motion[chain]
                response[dof - dofs.start] -= jacobian.T @ lost[np.ix_(chain, chain)] @ jacobian
        self.blocks.append(Block(dofs, inverse))
        self.dof_invweight[dofs] = np.diag(inverse)
        for row in rows:
            if (last := tree.bodies[row].last_dof) >= 0:
                moved = np.diag(at_com[row] @ response[last - dofs.start] @ at_com[row].T)
                self.body_invweight[row] = np.maximum(moved.reshape(2, 3).mean(axis=1), 0)

    def _lost_to_added_mass(self, dofs: range, inverse: Floats) -> Floats | None:
        if not (entries := [entry for entry in self._added if entry[0] in dofs]):
            return None
        added = np.zeros_like(inverse)
        for i, j, mass in entries:
            added[i - dofs.start, j - dofs.start] += mass
        share = inverse @ (added + np.tril(added, -1).T)
        return np.asarray(np.linalg.solve(np.eye(len(dofs)) + share, share @ inverse), np.float64)

    def _spatial_quantities(
        self, rows: list[int], dofs: range
    ) -> tuple[Floats, dict[int, Floats], dict[int, Floats]]:
        """Each dof's motion; and by body, the map of motions to its com, and its inertia."""
        posture, at_com, inertia = self._posture, {}, {}
        origin = posture.pos[rows[0]]
        for row in rows:
            mass, rotation = self._masses[row], posture.rotation[row]
            at_com[row] = np.eye(6)
            at_com[row][:3, 3:] = -_cross_matrix(posture.pos[row] - origin + rotation @ mass.com)
            central = mass.mass * np.eye(6)
            central[3:, 3:] = rotation @ mass.inertia @ rotation.T
            inertia[row] = at_com[row].T @ central @ at_com[row]
        return posture.motion(dofs, origin), at_com, inertia

    def _is_plain_slider(self, row: int) -> bool:
        """MuJoCo weighs a childless body by its mass alone if it only slides along its own axes."""
        tree, mass = self._tree, self._masses[row]
        body = tree.bodies[row]
        parent = tree.bodies[body.parent]
        joints = [tree.joints[index] for index in body.joints]
        return (
            bool(joints)
            and all(joint.spec.type == JointType.SLIDE for joint in joints)
            and all(np.count_nonzero(joint.axis) == 1 and not joint.pos.any() for joint in joints)
            and len({int(np.abs(joint.axis).argmax()) for joint in joints}) == len(joints)
            and body.spec.may_be_simple
            and not any(dof in joint.dofs for dof, _, _ in self._added for joint in joints)
            and parent.last_dof < 0
            and parent.parent == 0
            and np.allclose(mass.com, 0, atol=1e-6)
            and np.allclose(mass.axes, np.eye(3), atol=1e-6)
        )


def _cross_matrix(vector: Floats) -> Floats:
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def _articulate(
    owners: Sequence[JointSpec], parents: list[int], motion: Floats, inertia: Floats
) -> tuple[Floats, Floats]:
    """For each dof, with those beyond it free: its inertia, and its momentum over that inertia."""
    articulated, magnitude = inertia.copy(), np.abs(inertia)
    pivots, reaction = np.empty(len(parents)), np.empty_like(motion)
    for dof in reversed(range(len(parents))):
        momentum = articulated[dof] @ motion[dof]
        pivots[dof] = motion[dof] @ momentum + owners[dof].armature
        if pivots[dof] <= 1e-14 * (abs(motion[dof]) @ magnitude[dof] @ abs(motion[dof])):
            raise owners[dof].error(
                "the mass matrix is singular, as later joints make the same motion as this one: "
                "remove it, or give it armature"
            )
        reaction[dof] = momentum / pivots[dof]
        if parents[dof] >= 0:
            articulated[parents[dof]] += articulated[dof] - np.outer(momentum, reaction[dof])
            magnitude[parents[dof]] += magnitude[dof]
    return pivots, reaction


def _inverse_mass(parents: list[int], motion: Floats, pivots: Floats, reaction: Floats) -> Floats:
    felt = np.eye(len(parents))  # [i, j]: the force left on dof i by a unit force on dof j
    handed_up: dict[int, Floats] = {}
    for dof in reversed(range(len(parents))):
        forces = handed_up.pop(dof, np.zeros((6, len(parents))))
        felt[dof] -= motion[dof] @ forces
        forces += np.outer(reaction[dof], felt[dof])
        handed_up[parents[dof]] = handed_up.get(parents[dof], 0) + forces
    return np.asarray(felt.T / pivots @ felt)
