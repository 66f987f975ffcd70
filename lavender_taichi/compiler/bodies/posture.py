"""Where bodies and sites are in the world, and how each dof moves them, at one reference pose."""

from collections.abc import Sequence

import numpy as np

from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.transforms import axis_angle_to_quat, quat_to_matrix


class Posture:
    def __init__(self, tree: Tree, qpos: Sequence[float]) -> None:
        """Only hinges and slides may be away from qpos0."""
        self._tree = tree
        self.pos = np.zeros((len(tree.bodies), 3))
        self.rotation = np.tile(np.eye(3), (len(tree.bodies), 1, 1))
        # By dof: it slides along one direction, or turns about one through an anchor.
        self._slide, self._turn, self._anchor = np.zeros((3, len(tree.dof_parent), 3))
        for row in range(1, len(tree.bodies)):
            self._place(row, qpos)

    def motion(self, dofs: Sequence[int], point: Floats) -> Floats:
        """For each dof, the linear and angular velocity of a point that it carries."""
        turn = self._turn[dofs]
        return np.hstack([self._slide[dofs] + np.cross(turn, point - self._anchor[dofs]), turn])

    def site_frame(self, row: int) -> tuple[Floats, Floats]:
        site = self._tree.sites[row]
        rotation = self.rotation[site.body]
        return self.pos[site.body] + rotation @ site.pos, rotation @ quat_to_matrix(site.quat)

    def site_motion(self, row: int, reference: int = -1) -> tuple[list[int], Floats]:
        """The dofs that move a site or its reference but not both, and their relative `motion`."""
        tree = self._tree
        own = tree.dofs_moving(tree.sites[row].body)
        others = tree.dofs_moving(tree.sites[reference].body) if reference >= 0 else set()
        dofs = sorted(own ^ others)
        motion = self.motion(dofs, self.site_frame(row)[0])
        if others:
            is_other = np.isin(dofs, list(others))
            motion[is_other] = -self.motion(dofs, self.site_frame(reference)[0])[is_other]
        return dofs, motion

    def _place(self, row: int, qpos: Sequence[float]) -> None:
        tree, body = self._tree, self._tree.bodies[row]
        pos = self.pos[body.parent] + self.rotation[body.parent] @ body.pos
        rotation = self.rotation[body.parent] @ quat_to_matrix(body.quat)
        for joint in (tree.joints[index] for index in body.joints):
            anchor, axis = pos + rotation @ joint.pos, rotation @ joint.axis
            travel = qpos[joint.qpos_start] - tree.qpos0[joint.qpos_start]
            self._anchor[joint.dofs] = anchor
            if joint.spec.type == JointType.SLIDE:
                self._slide[joint.dofs] = axis
                pos = pos + travel * axis
            elif joint.spec.type == JointType.HINGE:
                self._turn[joint.dofs] = axis
                if travel:
                    rotation = rotation @ quat_to_matrix(axis_angle_to_quat(joint.axis, travel))
                    pos = anchor - rotation @ joint.pos
            else:
                self._turn[joint.dofs[-3:]] = rotation.T
                if joint.spec.type == JointType.FREE:
                    self._slide[joint.dofs[:3]] = np.eye(3)
        self.pos[row], self.rotation[row] = pos, rotation
