"""Frames that are fixed to a body, and how they move."""

from dataclasses import dataclass

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.kinematics import body_pose
from lavender_taichi.kernels.language import Value, select
from lavender_taichi.kernels.maths.algebra import Pose, Vec3
from lavender_taichi.kernels.maths.spatial import Spatial


@dataclass(frozen=True)
class Attachment:
    """Motions are those of the frame's origin, in world axes."""

    m: ModelView
    d: Data
    body: Value
    pose: Pose
    arm: Vec3  # from the origin of its tree's spatial vectors

    @staticmethod
    def on(m: ModelView, d: Data, body: Value, local: Pose) -> "Attachment":
        pose = body_pose(d, body) @ local
        return Attachment(m, d, body, pose, pose.pos - d.body_pos[m.topology.tree_root[body]])

    @staticmethod
    def site(m: ModelView, d: Data, site: Value) -> "Attachment":
        return Attachment.on(m, d, m.site.body[site], Pose(m.site.pos[site], m.site.quat[site]))

    def is_moved_by(self, dof: Value) -> Value:
        carrier = self.m.dof.body[dof]
        return (carrier <= self.body) & (self.body < self.m.topology.subtree_end[carrier])

    def jacobian(self, dof: Value) -> Spatial:
        return select(self.is_moved_by(dof), self._here(self.d.dof_axis[dof]), Spatial.zero())

    def velocity(self) -> Spatial:
        return self._here(self.d.body_velocity[self.body])

    def drift(self) -> Spatial:
        """The acceleration if no dof accelerates, less that of gravity."""
        velocity = self.velocity()
        turning = Spatial.of(Vec3.zero(), velocity.angular.cross(velocity.linear))
        return self._here(self.d.body_acceleration[self.body]) + turning

    def _here(self, motion: Spatial) -> Spatial:
        return Spatial.of(motion.angular, motion.velocity_at(self.arm))
