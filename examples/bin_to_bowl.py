"""An arm with a mounted gripper takes another mesh in each environment from a bin to a bowl.

python examples/bin_to_bowl.py [--envs 256] [--view]
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

import lavender_taichi as lt

BIN, BOWL = np.array([0.45, -0.3, 0]), np.array([0.45, 0.3, 0])
HOME, DOWN, PADS = (0.6, 0.2, 1.5, 0, 1.44, 0), (0, 1, 0, 0), (0, 0, 0.1)


def random_block(random: np.random.Generator) -> trimesh.Trimesh:
    """The hull of two uneven hexagons, with a flat side for each pad. It stands on its origin."""
    half_width, height = random.uniform(0.012, 0.028), random.uniform(0.035, 0.06)
    x = random.uniform(0.6, 1.4, (2, 6)) * [-0.028, -0.014, 0.014, 0.028, 0.014, -0.014]
    y = np.tile([0, half_width, half_width, 0, -half_width, -half_width], 2)
    corners = np.c_[x.ravel(), y, np.repeat([0, height], 6)]
    hull: trimesh.Trimesh = trimesh.convex.convex_hull(corners)
    return hull


def success_rate(n_envs: int, view: bool = False) -> float:
    random = np.random.default_rng(0)
    scene = lt.Scene("Bin to bowl", show_viewer=view)
    arm = scene.add_entity(lt.morphs.MJCF(file="xml/workcell/arm.xml", gravity_compensation=1))
    gripper = scene.add_entity(
        lt.morphs.MJCF(file="xml/workcell/gripper.xml", gravity_compensation=1)
    )
    gripper.attach(arm, "flange")
    scene.add_entity(lt.morphs.Plane())
    scene.add_entity(lt.morphs.Box(size=(0.5, 0.02, 0.45), pos=(0.55, 0, 0.225), fixed=True))
    scene.add_entity(lt.morphs.Mesh(file="meshes/workcell/bin.obj", pos=BIN, fixed=True))
    scene.add_entity(lt.morphs.Mesh(file="meshes/workcell/bowl.obj", pos=BOWL, fixed=True))
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{k}.obj") for k in range(n_envs)]
        for file in files:
            random_block(random).export(file)
        block = scene.add_entity([lt.morphs.Mesh(file=file) for file in files], name="block")
        scene.build(n_envs=n_envs, env_spacing=(1.5, 1.5))

    def move_pads_to(pos: np.ndarray, **held: Any) -> None:
        goal = arm.inverse_kinematics(
            gripper.get_link("palm"), pos, DOWN, local_point=PADS, avoid_collision=True
        )
        path = arm.plan_path(goal, **held)  # a waypoint for each step; without a path, the start
        for waypoint in path.swapaxes(0, 1):
            arm.control_dofs_position(waypoint)
            scene.step()
        scene.step(20)

    def open_to(width: float) -> None:
        gripper.control_dofs_position([width / 2] * 2)
        scene.step(50)

    arm.set_qpos(HOME)
    arm.control_dofs_position(HOME)
    block.set_pos(BIN + random.uniform((-0.07, -0.06, 0.012), (0.07, 0.06, 0.012), (n_envs, 3)))
    open_to(0.09)
    move_pads_to(block.get_pos() + np.array([0, 0, 0.025]))
    open_to(0)
    move_pads_to(BOWL + np.array([0, 0, 0.06]), with_entity=block, ee_link_name="palm")
    open_to(0.09)
    move_pads_to(BOWL + np.array([0, 0, 0.25]))
    return float((np.linalg.norm(block.get_pos() - BOWL, axis=1) < 0.07).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--envs", type=int, default=256)
    parser.add_argument("--view", action="store_true", help="watch it in a browser")
    arguments = parser.parse_args()
    print(f"{success_rate(arguments.envs, arguments.view):.1%} of the blocks are in their bowls")
