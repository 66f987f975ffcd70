"""`utils.geom` against SciPy."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

torch = pytest.importorskip("torch")
geom = pytest.importorskip("lavender_taichi.genesis.utils.geom")

RANDOM = np.random.default_rng(0)
FIRST, SECOND = (Rotation.from_quat(RANDOM.normal(size=(20, 4))) for _ in range(2))
POINTS = RANDOM.normal(size=(20, 3))
U, V = (np.roll(each.as_quat(), 1, axis=1) for each in (FIRST, SECOND))


@pytest.mark.parametrize("kind", [np.array, torch.tensor])
@pytest.mark.parametrize(
    ("name", "inputs", "flags", "expected"),
    [
        ("quat_to_R", [U], {}, FIRST.as_matrix()),
        ("quat_to_rotvec", [U], {}, FIRST.as_rotvec()),
        ("quat_to_xyz", [U], {}, FIRST.as_euler("XYZ")),
        ("quat_to_xyz", [U], {"rpy": True, "degrees": True}, FIRST.as_euler("xyz", degrees=True)),
        ("transform_by_quat", [POINTS, U], {}, FIRST.apply(POINTS)),
        ("inv_transform_by_trans_quat", [3 * POINTS, POINTS, U], {}, FIRST.inv().apply(2 * POINTS)),
        ("transform_quat_by_quat", [U, V], {}, SECOND * FIRST),
        ("R_to_quat", [FIRST.as_matrix()], {}, FIRST),
        ("xyz_to_quat", [POINTS], {}, Rotation.from_euler("XYZ", POINTS)),
        ("euler_to_quat", [POINTS], {}, Rotation.from_euler("xyz", POINTS, degrees=True)),
        (
            "axis_angle_to_quat",
            [np.linalg.norm(POINTS, axis=1), POINTS],
            {},
            Rotation.from_rotvec(POINTS),
        ),
    ],
)
def test_rotations(kind, name, inputs, flags, expected):
    result = getattr(geom, name)(*map(kind, inputs), **flags)
    assert type(result) is type(kind(0))
    result = np.asarray(result)
    if isinstance(expected, Rotation):
        result = Rotation.from_quat(np.roll(result, -1, axis=1)).as_matrix()
        expected = expected.as_matrix()
    assert result == pytest.approx(expected)


def test_poses():
    poses = geom.trans_quat_to_T(POINTS, U)
    assert (poses @ [1, 2, 3, 1])[:, :3] == pytest.approx(FIRST.apply([1.0, 2, 3]) + POINTS)
    trans, quat = geom.T_to_trans_quat(geom.inv_T(poses))
    assert geom.transform_by_trans_quat(POINTS, trans, quat) == pytest.approx(0 * POINTS)
