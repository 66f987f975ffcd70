"""Rotations outside kernels. Quaternions are `wxyz` and angles are in radians."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.core.arrays import alike, is_tensor, namespace

Array = NDArray[np.float64]
_BASIS = dict(zip("wxyz", np.eye(4), strict=True))


def normalized(vector: ArrayLike) -> Array:
    values = np.asarray(vector, np.float64)
    length = float(np.linalg.norm(values))
    if not 1e-14 < length < np.inf:
        raise ValueError(f"{values.tolist()} cannot be scaled to length 1")
    return values / length


def quat_multiply(first: ArrayLike, second: ArrayLike) -> Array:
    """Turn by `second` and then by `first`. Of arrays, each row is rounded as it is alone."""
    (w, x, y, z), (s, a, b, c) = map(_parts, _doubles(first, second))
    parts = (
        w * s - x * a - y * b - z * c,
        w * a + x * s + y * c - z * b,
        w * b - x * c + y * s + z * a,
        w * c + x * b - y * a + z * s,
    )
    return (
        np.array(parts)
        if isinstance(parts[0], float)
        else namespace(parts[0]).stack(parts, axis=-1)
    )


def _doubles(*given: Any) -> list[Any]:
    """Arrays, or tensors if one of them is."""
    if not any(map(is_tensor, given)):
        return [np.asarray(each, np.float64) for each in given]
    return [each.double() for each in alike(*given)]


def _parts(quats: Any) -> Any:
    return quats.movedim(-1, 0) if is_tensor(quats) else quats.transpose(-1, *range(quats.ndim - 1))


def quat_inverse(quat: ArrayLike) -> Array:
    return normalized(quat) * (1, -1, -1, -1)


def quat_to_matrix(quat: ArrayLike) -> Array:
    w, x, y, z = normalized(quat)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def matrix_to_quat(matrix: ArrayLike) -> Array:
    """Of one rotation matrix or an array of them. No `w` is negative."""
    m = np.asarray(matrix, np.float64)
    # This is 4 q q^T, so every row is a multiple of q; the largest is the most accurate.
    outer, trace = np.empty((*m.shape[:-2], 4, 4)), np.trace(m, axis1=-2, axis2=-1)
    outer[..., 0, 0] = 1 + trace
    outer[..., 0, 1:] = outer[..., 1:, 0] = (m - m.swapaxes(-1, -2))[..., (2, 0, 1), (1, 2, 0)]
    outer[..., 1:, 1:] = m + m.swapaxes(-1, -2) + (1 - trace)[..., None, None] * np.eye(3)
    best = np.diagonal(outer, axis1=-2, axis2=-1).argmax(axis=-1)[..., None, None]
    quats = _units(np.take_along_axis(outer, best, axis=-2)[..., 0, :])
    return np.where(quats[..., :1] < 0, -quats, quats)


def axis_angle_to_quat(axis: ArrayLike, angle: float) -> Array:
    return np.array([np.cos(angle / 2), *(np.sin(angle / 2) * normalized(axis))])


def euler_to_quat(angles: ArrayLike, sequence: str = "xyz") -> Array:
    """Of three angles or rows of them. Lower-case axes turn with the frame; upper-case stay."""
    quat, halves = np.array([1.0, 0.0, 0.0, 0.0]), _parts(*_doubles(angles))[..., None] / 2
    for letter, half in zip(sequence, halves, strict=True):
        turn = np.cos(half) * _BASIS["w"] + np.sin(half) * _BASIS[letter.lower()]
        quat = quat_multiply(quat, turn) if letter.islower() else quat_multiply(turn, quat)
    return quat


def z_axis_to_quat(direction: ArrayLike) -> Array:
    """The shortest rotation that takes +z to `direction`; a half turn about x for -z."""
    x, y, z = normalized(direction)
    sine = float(np.hypot(x, y))
    return axis_angle_to_quat((-y, x, 0) if sine > 1e-10 else (1, 0, 0), np.arctan2(sine, z))


def xy_axes_to_quat(x_axis: ArrayLike, y_hint: ArrayLike) -> Array:
    """The frame with this x axis, whose y axis is as near to `y_hint` as a right angle allows."""
    x = normalized(x_axis)
    z = normalized(np.cross(x, np.asarray(y_hint, np.float64)))
    return matrix_to_quat(np.column_stack([x, np.cross(z, x), z]))


def invert(pos: ArrayLike, quat: ArrayLike) -> tuple[Array, Array]:
    """The pose of a frame's parent, in that frame."""
    return -np.asarray(pos, np.float64) @ quat_to_matrix(quat), quat_inverse(quat)


def compose(
    outer_pos: ArrayLike, outer_quat: ArrayLike, pos: ArrayLike, quat: ArrayLike
) -> tuple[Array, Array]:
    """Express a pose that is given in the outer frame in that frame's parent."""
    offset = quat_to_matrix(outer_quat) @ np.asarray(pos, np.float64)
    return np.asarray(outer_pos, np.float64) + offset, normalized(quat_multiply(outer_quat, quat))


def quats_rotate(quats: ArrayLike, points: ArrayLike) -> Array:
    """Turn arrays of points by arrays of unit quaternions."""
    turns, vectors = _doubles(quats, points)
    twice = 2 * cross(turns[..., 1:], vectors)
    turned: Array = vectors + turns[..., :1] * twice + cross(turns[..., 1:], twice)
    return turned


def cross(a: Any, b: Any) -> Any:
    """Of arrays or of tensors, along the last axis."""
    return (
        namespace(a).linalg.cross(*namespace(a).broadcast_arrays(a, b))
        if is_tensor(a)
        else np.cross(a, b)
    )


def quats_to_axes(quats: ArrayLike) -> Array:
    """The x, y and z axes of each frame, as rows."""
    return quats_rotate(_doubles(quats)[0][..., None, :], np.eye(3))


def looking_along(forward: ArrayLike, up: ArrayLike) -> Array:
    """The quaternions of cameras, which look along -z with +y up. No `forward` may be zero.

    One that looks along `up` has +x to its right, or +y if `up` is nearly x itself.
    """
    back, up = np.broadcast_arrays(-_units(forward), _units(up))
    right = np.cross(up, back)
    spare = np.where(abs(back[..., :1]) < 0.9, (1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
    spare = spare - back * (spare * back).sum(axis=-1, keepdims=True)
    right = _units(np.where(np.linalg.norm(right, axis=-1, keepdims=True) > 1e-9, right, spare))
    return matrix_to_quat(np.stack([right, np.cross(back, right), back], axis=-1))


def _units(vectors: ArrayLike) -> Array:
    values = np.asarray(vectors, np.float64)
    return np.asarray(values / np.linalg.norm(values, axis=-1, keepdims=True))
