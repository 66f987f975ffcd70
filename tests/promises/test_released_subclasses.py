"""What a subclass that was written against the release reads from its task."""

import numpy as np
from numpy.testing import assert_allclose

import lavender_taichi as lt


def test_the_rover_turns_complex_numbers_into_its_axes():
    lt.init(backend=lt.cpu)
    envs = lt.make_vec("RoverWaypoint", 2)
    envs.reset(seed=0)
    envs.sim.scene.get_link("hull").set_quat([1, 0, 0, 1])
    envs.task.measure()
    assert_allclose(1j * envs.task.to_own_axes, np.ones(2), atol=1e-6)


def test_the_maze_has_its_board():
    lt.init(backend=lt.cpu)
    assert lt.make_vec("TiltMaze", 1).task.board.name == "board"
