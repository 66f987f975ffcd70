"""What a collision query adds to the kinematics, the broadphase and the narrowphase."""

from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.query_fields import Side
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.kinematics import body_pose
from lavender_taichi.kernels.language import HUGE, each_lane, largest_lane, loop, select, when
from lavender_taichi.kernels.maths.algebra import Pose


def carry_held_bodies(m: ModelView, d: Data) -> None:
    """They keep the poses that they have in the scene, as seen from their holder."""
    back = d.holder_quat[0].inverse()
    carry = body_pose(d, largest_lane(d.asked_link[0])) @ Pose(-back.rotate(d.holder_pos[0]), back)
    for body in m.body.rows():
        with when(d.body_side[body] == int(Side.HELD)):
            pose = carry @ body_pose(d, body)
            d.body_pos[body], d.body_quat[body] = pose.pos, pose.quat


def keep_nearest_pairs(m: ModelView, d: Data) -> None:
    for within in range(2):
        d.nearest_distance[within], d.nearest_pair[within] = HUGE, -1
    with each_lane(d.found_count[0] > 0):
        for contact in loop(d.found_count[0]):
            pair = Pair(m, d.found_pair[contact])
            row = select(d.body_side[pair.body_a] == d.body_side[pair.body_b], 1, 0)
            with when(d.found_distance[contact] < d.nearest_distance[row]):
                d.nearest_distance[row], d.nearest_pair[row] = d.found_distance[contact], pair.index
