"""The images of a camera: as the scene is now, or as a sensor remembers it."""

from dataclasses import replace

import numpy as np

from lavender_taichi.core.arrays import rows_like
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.render.view import Images, Lens, Outputs, View
from lavender_taichi.scene.cameras.reading import Reader
from lavender_taichi.scene.cameras.setup import Setup
from lavender_taichi.scene.cameras.signal import Frame, ticks_of
from lavender_taichi.scene.cameras.visualizer import Visualizer

MOST_PIXELS = 2**28  # of one call


def stays_on_device(visualizer: Visualizer, setup: Setup) -> bool:
    """Whether its images of single environments can be made without the host."""
    return (
        visualizer.simulation.runtime.shares_tensors
        and not (setup.signal and setup.signal.changes_images)
        and not setup.aim.has_target
        and visualizer.choose(setup.renderer, setup.lens, 1) == "raycast"
    )


def poses(
    visualizer: Visualizer, setup: Setup, envs: Ints, overview: bool, on_device: bool = False
) -> tuple[Floats, Floats]:
    """A row for each image. In an overview, a camera on a link is on that of the first shown."""
    read = Reader(visualizer.simulation, envs[:1] if overview else envs, on_device)
    pos, quat = setup.aim.placed(read, visualizer.up)
    is_attached = setup.aim.body or setup.aim.mode != "fixed"
    return pos + visualizer.offsets[envs[:1]] if overview and is_attached else pos, quat


def take(
    visualizer: Visualizer,
    setup: Setup,
    envs: Ints,
    outputs: Outputs,
    overview: bool,
    on_device: bool = False,
) -> Images:
    """With noise, but with nothing of the past."""
    count = 1 if overview else len(envs)
    _require_room(count, setup.lens)
    if not (count and any(outputs)):
        return _blank(count, setup.lens, outputs)
    pos, quat = poses(visualizer, setup, envs, overview, on_device)
    shown = visualizer.shown(envs, on_device)
    view = View(
        setup.lens,
        camera_pos=rows_like(shown.body_pos, pos),
        camera_quat=rows_like(shown.body_pos, quat),
        shown=shown,
        offsets=visualizer.offsets[envs] if overview else None,
        outputs=outputs,
        up=(visualizer.up[0], visualizer.up[1], visualizer.up[2]),
        shadows=visualizer.options.shadow,
    )
    name = visualizer.choose(setup.renderer, setup.lens, len(envs) if overview else 1)
    images = visualizer.renderer(name).render(view)
    if setup.signal:
        setup.signal.add_noise(images, setup.lens, visualizer.simulation, envs)
    return images


def recall(
    visualizer: Visualizer, camera: object, setup: Setup, envs: Ints, outputs: Outputs
) -> Images:
    """An environment that has not stepped since its state jumped is shown as it is."""
    frames, signal = visualizer.state.frames.get(camera), setup.signal
    if frames is None or signal is None:
        on_device = stays_on_device(visualizer, setup)
        return take(visualizer, setup, envs, outputs, overview=False, on_device=on_device)
    _require_room(len(envs), setup.lens)
    images, ticks = _blank(len(envs), setup.lens, outputs), ticks_of(visualizer.simulation, envs)
    is_new = np.array([not frames[env] for env in envs], bool)
    taken = take(visualizer, setup, envs[is_new], outputs, overview=False)
    for whole, part in zip(images, taken, strict=True):
        if whole is not None and part is not None:
            whole[is_new] = part
    for row in np.flatnonzero(~is_new):
        for whole, part in zip(images, signal.shown(frames[envs[row]], ticks[row]), strict=True):
            if whole is not None:
                whole[row] = part
    return images


def remember(visualizer: Visualizer, camera: object, setup: Setup) -> None:
    """Take a frame in each environment where one is due."""
    signal, ticks = setup.signal, ticks_of(visualizer.simulation, None)
    assert signal is not None
    frames = list(visualizer.state.frames.get(camera) or [()] * len(ticks))
    due = np.flatnonzero(list(map(signal.is_due, frames, ticks))).astype(np.int32)
    images = take(visualizer, setup, due, Outputs(True, True, True, True), overview=False)
    for row, env in enumerate(due):
        new = Frame(ticks[env], [each[row] for each in images if each is not None])
        frames[env] = signal.extended(frames[env], new)
    state = visualizer.state
    visualizer.state = replace(state, frames={**state.frames, camera: tuple(frames)})


def _require_room(count: int, lens: Lens) -> None:
    if count * lens.width * lens.height > MOST_PIXELS:
        raise ShapeError(
            f"{count:,} images of {lens.width} by {lens.height} are more than the {MOST_PIXELS:,} "
            "pixels of one call; lower the resolution, or choose fewer with envs_idx"
        )


def _blank(count: int, lens: Lens, outputs: Outputs) -> Images:
    shape = count, lens.height, lens.width
    return Images(
        np.empty((*shape, 3), np.uint8) if outputs.rgb else None,
        np.empty(shape, np.float32) if outputs.depth else None,
        np.empty(shape, np.int32) if outputs.segmentation else None,
        np.empty((*shape, 3), np.float32) if outputs.normal else None,
    )
