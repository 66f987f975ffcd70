"""Rotations and poses under Genesis's names, for tensors or arrays with any leading dimensions.

A quaternion is wxyz, R is a rotation matrix and T a 4 by 4 pose. Angles `xyz` are about axes that
turn with the frame, or with `rpy` about the fixed x, y and z. `euler` is `rpy` in degrees.
"""
# ruff: noqa: N802, N803 - Genesis's names

from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

import numpy as np
import torch
from torch import Tensor

__all__: list[str] = []


def _of_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """It works on tensors, and gives arrays back unless it was given a tensor."""

    @wraps(function)
    def either(*args: Any, **named: Any) -> Any:
        given = next((each for each in (*args, *named.values()) if torch.is_tensor(each)), None)
        like = given if given is not None else torch.empty(0, dtype=torch.float64)
        dtype = like.dtype if like.is_floating_point() else torch.get_default_dtype()

        def tensor(value: Any) -> Any:
            if value is None or isinstance(value, bool):
                return value
            values = value if torch.is_tensor(value) else torch.from_numpy(np.array(value))
            return values.to(like.device, dtype)

        result = function(*map(tensor, args), **{key: tensor(each) for key, each in named.items()})
        if given is not None:
            return result
        return tuple(map(Tensor.numpy, result)) if isinstance(result, tuple) else result.numpy()

    __all__.append(function.__name__)
    return either


def _joined(w: Tensor, xyz: Tensor) -> Tensor:
    return torch.cat([w.expand(*xyz.shape[:-1], 1), xyz], -1)


def _cross(a: Tensor, b: Tensor) -> Any:
    return a.roll(-1, -1) * b.roll(1, -1) - a.roll(1, -1) * b.roll(-1, -1)


def _eye(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, dtype=like.dtype, device=like.device)


@_of_arrays
def normalize(x: Tensor, eps: float = 1e-12) -> Any:
    return x / x.norm(dim=-1, keepdim=True).clamp(min=eps)


@_of_arrays
def inv_quat(quat: Tensor) -> Any:
    return _joined(quat[..., :1], -quat[..., 1:])


@_of_arrays
def transform_quat_by_quat(v: Tensor, u: Tensor) -> Any:
    """The rotation `v`, and then `u`."""
    (s, a), (t, b) = (u[..., :1], u[..., 1:]), (v[..., :1], v[..., 1:])
    return normalize(_joined(s * t - (a * b).sum(-1, True), s * b + t * a + _cross(a, b)))


@_of_arrays
def transform_by_quat(v: Tensor, quat: Tensor) -> Any:
    unit = normalize(quat)
    twice = 2 * _cross(unit[..., 1:], v)
    return v + unit[..., :1] * twice + _cross(unit[..., 1:], twice)


@_of_arrays
def inv_transform_by_quat(pos: Tensor, quat: Tensor) -> Any:
    return transform_by_quat(pos, inv_quat(quat))


@_of_arrays
def transform_by_trans_quat(pos: Tensor, trans: Tensor, quat: Tensor) -> Any:
    return transform_by_quat(pos, quat) + trans


@_of_arrays
def inv_transform_by_trans_quat(pos: Tensor, trans: Tensor, quat: Tensor) -> Any:
    return inv_transform_by_quat(pos - trans, quat)


@_of_arrays
def transform_pos_quat_by_trans_quat(
    pos: Tensor, quat: Tensor, t_trans: Tensor, t_quat: Tensor
) -> Any:
    return transform_by_trans_quat(pos, t_trans, t_quat), transform_quat_by_quat(quat, t_quat)


@_of_arrays
def axis_angle_to_quat(angle: Tensor, axis: Tensor) -> Any:
    return rotvec_to_quat(angle[..., None] * normalize(axis))


@_of_arrays
def rotvec_to_quat(rotvec: Tensor) -> Any:
    half = rotvec.norm(dim=-1, keepdim=True) / 2
    return _joined(half.cos(), rotvec * (half / torch.pi).sinc() / 2)


@_of_arrays
def quat_to_rotvec(quat: Tensor) -> Any:
    unit = normalize(torch.where(quat[..., :1] < 0, -quat, quat))
    half = torch.atan2(unit[..., 1:].norm(dim=-1, keepdim=True), unit[..., :1])
    return 2 * unit[..., 1:] / (half / torch.pi).sinc()


@_of_arrays
def xyz_to_quat(xyz: Tensor, rpy: bool = False, degrees: bool = False) -> Any:
    turns = rotvec_to_quat((xyz.deg2rad() if degrees else xyz).diag_embed()).unbind(-2)
    return reduce(transform_quat_by_quat, turns if rpy else turns[::-1])


@_of_arrays
def quat_to_xyz(quat: Tensor, rpy: bool = False, degrees: bool = False) -> Any:
    # Turns about the fixed axes are undone by the opposite turns about the moving ones.
    m = quat_to_R(inv_quat(quat) if rpy else quat)
    y = torch.atan2(m[..., 0, 2], m[..., 0, :2].norm(dim=-1))
    x = torch.atan2(-m[..., 1, 2], m[..., 2, 2])
    # From x, so that it holds even where y is a right angle.
    row = x.cos()[..., None] * m[..., 1, :] + x.sin()[..., None] * m[..., 2, :]
    angles = torch.stack([x, y, torch.atan2(row[..., 0], row[..., 1])], -1) * (-1 if rpy else 1)
    return angles.rad2deg() if degrees else angles


@_of_arrays
def euler_to_quat(euler_xyz: Tensor) -> Any:
    return xyz_to_quat(euler_xyz, rpy=True, degrees=True)


@_of_arrays
def euler_to_R(euler_xyz: Tensor) -> Any:
    return quat_to_R(euler_to_quat(euler_xyz))


@_of_arrays
def quat_to_R(quat: Tensor) -> Any:
    return transform_by_quat(_eye(3, quat), quat[..., None, :]).mT


@_of_arrays
def R_to_quat(R: Tensor) -> Any:
    trace = R.diagonal(0, -2, -1).sum(-1)[..., None, None]
    skew = (R - R.mT)[..., None, (2, 0, 1), (1, 2, 0)]
    rest = torch.cat([skew.mT, R + R.mT + (1 - trace) * _eye(3, R)], -1)
    # Every row of this is a multiple of the quaternion. The longest is the most accurate.
    rows = torch.cat([torch.cat([1 + trace, skew], -1), rest], -2)
    best = rows.norm(dim=-1).argmax(-1)[..., None, None]
    return normalize(rows.take_along_dim(best, -2)[..., 0, :])


@_of_arrays
def R_to_xyz(R: Tensor, rpy: bool = False, degrees: bool = False) -> Any:
    return quat_to_xyz(R_to_quat(R), rpy, degrees)


@_of_arrays
def trans_R_to_T(trans: Tensor, R: Tensor) -> Any:
    pose = _eye(4, R).repeat(*(trans + R[..., 0]).shape[:-1], 1, 1)
    pose[..., :3, :3], pose[..., :3, 3] = R, trans
    return pose


@_of_arrays
def trans_to_T(trans: Tensor) -> Any:
    return trans_R_to_T(trans, _eye(3, trans))


@_of_arrays
def R_to_T(R: Tensor) -> Any:
    return trans_R_to_T(R.new_zeros(3), R)


@_of_arrays
def trans_quat_to_T(trans: Tensor, quat: Tensor) -> Any:
    return trans_R_to_T(trans, quat_to_R(quat))


@_of_arrays
def T_to_trans_quat(T: Tensor) -> Any:
    return T[..., :3, 3], R_to_quat(T[..., :3, :3])


@_of_arrays
def inv_T(T: Tensor) -> Any:
    return T.inverse()
