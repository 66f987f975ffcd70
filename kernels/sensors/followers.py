"""Cameras that track a body or look at one, for the sensors that are mounted on them."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.kinematics import body_pose
from lavender_taichi.kernels.language import TINY, Value, Vector, maximum, select, var, when
from lavender_taichi.kernels.maths.algebra import Pose, Quat, Vec3, norm
from lavender_taichi.kernels.sensors.masses import centre_of, present_bodies


def aim_followers(m: ModelView, d: Data) -> None:
    for row in m.follower.rows():
        carrier, anchor = body_pose(d, m.follower.body[row]), _anchor(m, d, row)
        own = Pose(m.follower.pos[row], m.follower.quat[row])
        tracks = m.follower.tracks[row] != 0
        pos = select(tracks, anchor + own.pos, carrier.apply(own.pos))
        quat = select(tracks, own.quat, _upright(pos - anchor))
        d.follower_pos[row] = carrier.quat.inverse().rotate(pos - carrier.pos)
        d.follower_quat[row] = carrier.quat.inverse() @ quat


def _anchor(m: ModelView, d: Data, row: Value) -> Vec3:
    origin, mass, moment = d.body_pos[m.follower.anchor[row]], var(0.0), var(Vec3.zero())
    with when(m.follower.at_com[row] != 0):
        for body in present_bodies(m, d, m.follower.anchor[row]):
            mass.set(mass + d.body_mass[body])
            moment.set(moment + (centre_of(d, body) - origin) * d.body_mass[body])
    return origin + moment.get() / maximum(mass, TINY)


def _upright(back: Vec3) -> Quat:
    """The rotation that takes z to this direction and keeps x level."""
    cosine, sine = _half_angle(-back.y, back.x)
    heading = Quat(cosine, 0, 0, sine).unit()
    return heading @ Quat(*_half_angle(back.z, norm(Vector(back.x, back.y))), 0, 0).unit()


def _half_angle(x: Value, y: Value) -> Vector:
    length = norm(Vector(x, y))
    return select(x >= 0.0, Vector(length + x, y), Vector(y, length - x))
