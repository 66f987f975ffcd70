"""Makes the pictures of the README and the docs, from fixed cameras and seeds.

    python scripts/pictures.py [NAME ...] [--out DIR]

To add one, write a function that takes a path and writes it, under `@picture("name.jpg")`.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import lavender_taichi as lt
from lavender_taichi.env.task_ids import BUNDLED_TASKS
from lavender_taichi.render.video import VideoWriter, mosaic

Maker = Callable[[Path], None]

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "images"
PICTURES: dict[str, Maker] = {}
SHARPNESS = 2  # a picture is drawn this many times as large, and then shrunk
DOWN = (0.0, 1.0, 0.0, 0.0)


def picture(name: str) -> Callable[[Maker], Maker]:
    return lambda maker: PICTURES.setdefault(name, maker)


def camera(scene: lt.Scene, width: int, height: int, **view: Any) -> Any:
    res = SHARPNESS * width, SHARPNESS * height
    return scene.add_camera(res=res, renderer="pyrender", **view)


def shrunk(image: Any) -> Image.Image:
    return Image.fromarray(image).reduce(SHARPNESS)


def save(image: Any, path: Path) -> None:
    shrunk(image).save(path, quality=88, subsampling=0, optimize=True)


def arms(count: int, **grid: Any) -> tuple[lt.Scene, Any, Any]:
    """Frankas at home, each with a cube of its own colour somewhere before it."""
    scene, random = lt.Scene(), np.random.default_rng(1)
    scene.add_entity(lt.morphs.Plane())
    franka = scene.add_entity(
        lt.morphs.MJCF(file="xml/franka_emika_panda/panda.xml", gravity_compensation=1)
    )
    cube = scene.add_entity(lt.morphs.Box(size=(0.05, 0.05, 0.05), pos=(0.5, 0, 0.025)))
    scene.build(n_envs=count, **grid)
    scene.reset(keyframe="home")
    cube.set_pos(random.uniform((0.42, -0.12, 0.025), (0.58, 0.3, 0.025), (count, 3)))
    colours = np.array([(0.95, 0.6, 0.2), (0.2, 0.68, 0.64), (0.9, 0.36, 0.42), (0.3, 0.55, 0.92)])
    cube.links[0].set_color(colours[np.arange(count) % len(colours)])
    return scene, franka, cube


def above(franka: Any, cube: Any, height: Any) -> Any:
    """The joint positions that hold the hand so high over the cube."""
    goal = cube.get_pos() + np.outer(height, (0, 0, 1))
    return franka.inverse_kinematics(franka.get_link("hand"), pos=goal, quat=DOWN)


@picture("arms.jpg")
def many_arms(path: Path) -> None:
    scene, franka, cube = arms(400, env_spacing=(1.3, 1.3), center_envs_at_origin=False)
    franka.set_qpos(above(franka, cube, np.random.default_rng(2).uniform(0.11, 0.55, 400)))
    eye = camera(scene, 1280, 560, pos=(26.6, -2.1, 1.45), lookat=(23.8, 1.3, 0.15), fov=32)
    save(eye.render()[0], path)


@picture("lift.gif")
def lifting(path: Path) -> None:
    scene, franka, cube = arms(3, env_spacing=(0, 0.9), n_envs_per_row=3)
    eye = camera(scene, 560, 280, pos=(2.6, -2.0, 1.25), lookat=(0.3, -0.15, 0.3), fov=24)
    over, at = (above(franka, cube, height)[:, :7] for height in (0.3, 0.105))
    home = franka.get_qpos()[:, :7]
    moves = [(over, 0.04, 14), (at, 0.04, 10), (at, 0, 5), (home, 0, 18), (home, 0.04, 12)]
    with VideoWriter(path, fps=1 / (6 * scene.dt)) as video:
        start = home
        for goal, opening, frames in moves:
            franka.control_dofs_position([opening] * 2, [7, 8])
            for share in np.linspace(0, 1, 6 * frames + 1)[1:].reshape(frames, 6):
                for eased in share * share * (3 - 2 * share):
                    franka.control_dofs_position(start + eased * (goal - start), range(7))
                    scene.step()
                video.add(np.asarray(shrunk(eye.render()[0])))
            start = goal


@picture("channels.png")
def four_channels(path: Path) -> None:
    from matplotlib import colormaps

    scene, franka, cube = arms(1)
    franka.set_qpos(above(franka, cube, 0.25))
    eye = camera(scene, 260, 260, pos=(1.1, -1.2, 0.85), lookat=(0.28, 0.04, 0.29), fov=34)
    rgb, depth, segments, normals = eye.render(True, True, True, True)
    nearness = colormaps["magma"](np.clip((2.6 - depth) / 1.4, 0, 1), bytes=True)[..., :3]
    links = colormaps["tab20"]((segments + 13) % 20, bytes=True)[..., :3]
    save(mosaic([rgb, nearness, links, (127.5 * (normals + 1)).astype(np.uint8)], 4), path)


@picture("terrain.jpg")
def terrain(path: Path) -> None:
    scene, random = lt.Scene(up="y"), np.random.default_rng(3)
    x, z = np.meshgrid(*[np.linspace(-5, 5, 81)] * 2)
    heights = 0.04 * (x * x + z * z) + 0.16 * np.sin(1.9 * x) * np.cos(1.6 * z)
    scene.heightfield("hills", heights=heights, size=(10, 10))
    for number in range(15):
        name, where = f"body{number}", (number % 5 * 0.7 - 1.4, 0.8, number // 5 * 0.7 - 0.7)
        pose: dict[str, Any] = {"position": where, "euler": random.uniform(0, 90, 3), "mass": 1}
        if number % 3 == 0:
            scene.box(name, size=(0.3, 0.3, 0.3), **pose)
        elif number % 3 == 1:
            scene.sphere(name, radius=0.17, **pose)
        else:
            scene.capsule(name, radius=0.11, length=0.5, **pose)
    scene.build()
    scene.step(round(0.8 / scene.dt))
    eye = camera(scene, 1040, 440, pos=(2.4, 2.0, 3.4), lookat=(0, 0.05, 0), fov=32)
    save(eye.render()[0], path)


def task_picture(task: str, path: Path) -> None:
    """The start of an episode, from the task's own view."""
    env = lt.make(task)
    env.reset(seed=3)
    scene, (pos, lookat) = env.sim.scene, np.array(env.view, float)
    if env.followed:
        shift = scene.get_link(env.followed).get_pos()[0] * (1, 1, 0)
        pos, lookat = pos + shift, lookat + shift
    image = shrunk(camera(scene, 400, 260, pos=pos, lookat=lookat).render()[0])
    image.quantize(dither=Image.Dither.NONE).save(path, optimize=True)


for _task in BUNDLED_TASKS:
    picture(f"{_task}.png")(partial(task_picture, _task))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PICTURES))
    parser.add_argument("--out", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PICTURES):
        parser.error(f"there is no picture {min(unknown)}; there are {', '.join(PICTURES)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or PICTURES:
        lt.init(backend=lt.cpu, seed=0)
        PICTURES[name](arguments.out / name)
        print(f"{name}: {(arguments.out / name).stat().st_size // 1024} KiB")


if __name__ == "__main__":
    main()
