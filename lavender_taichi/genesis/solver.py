"""`scene.rigid_solver`: links by their numbers in the whole scene."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from lavender_taichi.core.arrays import Array, Indices, as_array, resolve_indices
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.genesis.arguments import Partial, refuse
from lavender_taichi.genesis.parameters import fitted
from lavender_taichi.genesis.parts import RigidLink
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals


class RigidSolver(Partial):
    def __init__(self, native: Scene, entities: list[Any]) -> None:
        self._native, self._entities, self._world = native, entities, internals(native).world
        self._loads: dict[RigidLink, Array] = {}  # a force and a torque, for the next step alone

    @property
    def links(self) -> list[RigidLink]:
        return [link for entity in self._entities for link in entity.links]

    @property
    def qpos(self) -> Any:
        """It has `to_numpy` and `from_numpy`, in which the environments come last."""

        def write(values: Array) -> None:
            self._native.set_qpos(values.T if self._native.n_envs else values[:, 0])

        def read() -> Array:
            return np.atleast_2d(as_array("qpos", self._native.get_qpos())).T

        return SimpleNamespace(to_numpy=read, from_numpy=write)

    @property
    def links_info(self) -> Any:
        """It has `inertial_mass.to_numpy`, for the first environment."""

        def read() -> Array:
            return np.concatenate([entity.parameters.mass[0] for entity in self._entities])

        return SimpleNamespace(inertial_mass=SimpleNamespace(to_numpy=read))

    def get_links_pos(self, links_idx: Indices = None, envs_idx: Indices = None) -> Any:
        return self._gather("get_pos", links_idx, envs_idx)

    def get_links_quat(self, links_idx: Indices = None, envs_idx: Indices = None) -> Any:
        return self._gather("get_quat", links_idx, envs_idx)

    def get_links_vel(self, links_idx: Indices = None, envs_idx: Indices = None) -> Any:
        return self._gather("get_vel", links_idx, envs_idx)

    def add_weld_constraint(self, link1_idx: Any, link2_idx: Any, envs_idx: Indices = None) -> None:
        (a,), (b,) = self._pick(link1_idx), self._pick(link2_idx)
        self._native.add_weld(a.native, b.native, envs_idx)

    def delete_weld_constraint(
        self, link1_idx: Any, link2_idx: Any, envs_idx: Indices = None
    ) -> None:
        (a,), (b,) = self._pick(link1_idx), self._pick(link2_idx)
        self._native.remove_weld(a.native, b.native, envs_idx)

    def apply_links_external_force(
        self, force: Any, links_idx: Indices = None, envs_idx: Indices = None, **frame: Any
    ) -> None:
        self._load("force", force, links_idx, envs_idx, **frame)

    def apply_links_external_torque(
        self, torque: Any, links_idx: Indices = None, envs_idx: Indices = None, **frame: Any
    ) -> None:
        self._load("torque", torque, links_idx, envs_idx, **frame)

    def clear_external_force(self, envs_idx: Indices = None) -> None:
        for link, load in self._loads.items():
            load[self._world.select(envs_idx).indices] = 0
            link.native.set_external_force(envs_idx=envs_idx)
        if envs_idx is None:
            self._loads.clear()

    def _load(
        self,
        name: str,
        given: Any,
        links_idx: Indices,
        envs_idx: Indices,
        ref: str = "link_origin",
        local: bool = False,
    ) -> None:
        if ref != "link_origin" and (ref != "link_com" or local):
            refuse(
                f"ref={ref!r} with local={local}", "give 'link_origin', or 'link_com' in the world"
            )
        links, envs = self._pick(links_idx), self._world.select(envs_idx).indices
        self._world.select(None).take(name, given, *as_array(name, given).shape)  # it is finite
        vectors = fitted(name, given, len(envs), len(links), 3).swapaxes(0, 1)
        for link, vector in zip(links, vectors, strict=True):
            if link.is_fixed:
                continue
            quat = as_array("quat", link.get_quat(envs_idx))
            turned = quats_rotate(quat, vector) if local else vector
            load = self._loads.setdefault(link, np.zeros((max(self._native.n_envs, 1), 2, 3)))
            load[envs, int(name == "torque")] += turned
            if name == "force" and ref == "link_origin":
                arm = -quats_rotate(quat, as_array("com", link.native.get_com(envs_idx)))
                load[envs, 1] += np.cross(arm, turned)
            rows = load if self._native.n_envs else load[0]
            link.native.set_external_force(rows[..., 0, :], rows[..., 1, :])

    def _gather(self, getter: str, links_idx: Indices, envs_idx: Indices) -> Any:
        return torch.stack([getattr(link, getter)(envs_idx) for link in self._pick(links_idx)], -2)

    def _pick(self, links_idx: Indices) -> list[RigidLink]:
        links, wanted = self.links, slice(None) if links_idx is None else links_idx
        return [links[k] for k in resolve_indices("links_idx", wanted, len(links), "links")]
