"""Pictures as plain data, and the canvas that sends a page what changed from one to the next."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals
from lavender_taichi.viewer.server import Server

ROOT = "/world"
FIELD_OF_VIEW = np.radians(40)  # across a window's shorter side
LAVENDER = (124, 98, 208)


@dataclass(frozen=True, eq=False)
class Node:
    """Something in viser's scene. Its path is made of `role` and a number, never a model's text."""

    role: str
    kind: str  # it is made by viser's `add_` and this
    fixed: Mapping[str, Any]
    bodies: Ints | None = None  # of the instances in one environment, if they can be pushed


Props = dict[str, Any]
Picture = dict[Node, Props]  # a node that is not in it is hidden


class Canvas:
    def __init__(self, server: Server, scene: Scene) -> None:
        up = scene.up
        self.on_new: Callable[[Node, Any], None] = lambda node, handle: None
        self._server, self._scene = server, server.viser.scene
        self._handles: dict[Node, Any] = {}
        self._sent: Picture = {}
        server.viser.gui.configure_theme(
            show_logo=False, show_share_button=False, brand_color=LAVENDER
        )
        server.keep_field_of_view(FIELD_OF_VIEW)
        self._scene.set_up_direction("+y" if up == "y" else "+z")
        # An environment map would take a browser without a GPU many seconds to prepare.
        self._scene.configure_environment_map(None)
        self._scene.configure_default_lights(
            cast_shadow=internals(scene).description.settings.vis_options.shadow
        )
        self._scene.add_light_ambient("/ambient", color=(240, 238, 255), intensity=1.1)
        self._scene.add_light_directional(
            "/fill", intensity=1.0, position=(3, 1, 2) if up == "y" else (3, -2, 1)
        )
        self.root = self._scene.add_frame(ROOT, show_axes=False)

    def aim(self, position: Floats, look_at: Floats, now: bool = False) -> None:
        """For tabs that open later, and `now` for those that are open."""
        camera = self._server.viser.initial_camera
        camera.position, camera.look_at, camera.fov = position, look_at, FIELD_OF_VIEW
        if now:
            self._server.move_cameras(position.tolist(), look_at.tolist())

    def show(self, picture: Picture) -> None:
        with self._server.viser.atomic():
            for node, props in picture.items():
                if node in self._handles:
                    self._update(node, props)
                else:
                    self._add(node, props)
                self._sent[node] = props
            for node, handle in self._handles.items():
                if handle.visible != (node in picture):
                    handle.visible = node in picture

    def _add(self, node: Node, props: Props) -> None:
        path = f"{ROOT}/{node.role} {len(self._handles)}"
        self._handles[node] = getattr(self._scene, f"add_{node.kind}")(path, **node.fixed, **props)
        self.on_new(node, self._handles[node])

    def _update(self, node: Node, props: Props) -> None:
        handle, sent = self._handles[node], self._sent[node]
        changed = {key: new for key, new in props.items() if not np.array_equal(new, sent[key])}
        for key in {"position", "wxyz"} & changed.keys():
            setattr(handle, key, changed.pop(key))
        if changed:
            self._server.update(handle.name, changed)


def instances(pos: Floats, quat: Floats, scale: Array) -> Props:
    """One that is not finite is not drawn."""
    props = {"batched_positions": pos, "batched_wxyzs": quat, "batched_scales": scale}
    props = {key: np.array(v, np.float32).reshape(-1, v.shape[-1]) for key, v in props.items()}
    if not (sound := np.isfinite(np.hstack(list(props.values()))).all(axis=1)).all():
        for key, values in props.items():
            values[~sound] = (1, 0, 0, 0) if key == "batched_wxyzs" else 0
    return props


def linear(srgb: Any) -> Floats:
    """Meshes take their colours in linear light."""
    values = np.clip(srgb, 0, 1)
    return np.asarray(
        np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    )


def as_bytes(colour: Any) -> Array:
    return np.asarray(np.rint(255 * np.clip(colour, 0, 1)), np.uint8)
