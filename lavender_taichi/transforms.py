"""Rotations on the host, one at a time. Quaternions are `wxyz` and angles are in radians."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def normalized(vector: ArrayLike) -> Array:
    values = np.asarray(vector, np.float64)
    length = float(np.linalg.norm(values))
    if not 1e-14 < length < np.inf:
        raise ValueError(f"{values.tolist()} cannot be scaled to length 1")
    return values / length


def quat_multiply(first: ArrayLike, second: ArrayLike) -> Array:
    """The rotation that turns by `second` and then by `first`."""
    w, x, y, z = np.asarray(first, np.float64)
    product = np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
    return np.asarray(product @ np.asarray(second, np.float64))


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
    m = np.asarray(matrix, np.float64)
    # This is 4 q q^T, so every row is a multiple of q; the largest is the most accurate.
    outer = np.empty((4, 4))
    outer[0, 0] = 1 + np.trace(m)
    outer[0, 1:] = outer[1:, 0] = m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1]
    outer[1:, 1:] = m + m.T + (1 - np.trace(m)) * np.eye(3)
    quat = normalized(outer[np.argmax(np.diag(outer))])
    return quat if quat[0] >= 0 else -quat


def axis_angle_to_quat(axis: ArrayLike, angle: float) -> Array:
    return np.array([np.cos(angle / 2), *(np.sin(angle / 2) * normalized(axis))])


def euler_to_quat(angles: ArrayLike, sequence: str = "xyz") -> Array:
    """Lower-case axes turn with the frame; upper-case axes stay fixed."""
    quat = np.array([1.0, 0.0, 0.0, 0.0])
    for letter, angle in zip(sequence, np.asarray(angles, np.float64), strict=True):
        turn = axis_angle_to_quat(np.eye(3)["xyz".index(letter.lower())], angle)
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
