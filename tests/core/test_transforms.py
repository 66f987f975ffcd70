import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lavender_taichi.core import transforms


@pytest.mark.parametrize("sequence", ["xyz", "ZYX", "zxz"])
def test_euler_angles_agree_with_scipy(sequence):
    angles = (0.3, -1.1, 2.5)
    matrix = transforms.quat_to_matrix(transforms.euler_to_quat(angles, sequence))
    np.testing.assert_allclose(matrix, Rotation.from_euler(sequence.swapcase(), angles).as_matrix())


@pytest.mark.parametrize(
    "quat", [(1, 0, 0, 0), (0, 1, 0, 0), (0, 1, -1, 0), (1e-9, 0, 3, 4), (1, 2, 3, 4)]
)
def test_a_matrix_gives_back_its_quaternion(quat):
    found = transforms.matrix_to_quat(transforms.quat_to_matrix(quat))
    np.testing.assert_allclose(found, transforms.normalized(quat), atol=1e-12)
