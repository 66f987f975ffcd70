"""Rollouts with parameters, and with inputs that require a gradient."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array, Indices, wants_gradient
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.engine.derivatives.replay import Replay
from lavender_taichi.engine.snapshots import restore_snapshot, take_snapshot
from lavender_taichi.scene.built import rollouts
from lavender_taichi.scene.built.rollouts import Request
from lavender_taichi.scene.built.unknowns import Unknown
from lavender_taichi.scene.built.world import World

Parameters = Sequence[tuple[Unknown, Any]]


def roll_out(
    world: World,
    controls: Any,
    request: Request,
    substeps: int,
    parameters: Parameters,
    envs_idx: Indices,
) -> dict[str, Array]:
    def play(request: Request) -> dict[str, Array]:
        with _setting(world, parameters, envs_idx):
            if envs_idx is None:
                return rollouts.roll_out(world, controls, request, substeps)
            chosen = world.select(envs_idx)
            return rollouts.roll_out_some(world, controls, request, substeps, chosen)

    inputs = [controls, *request.starts, *(value for _, value in parameters)]
    wanted = [k for k, each in enumerate(inputs) if wants_gradient(each)]
    if not wanted:
        return play(request)
    for unknown, value in parameters:
        if wants_gradient(value):
            unknown.require_derivative(value)
    if world.detached:
        warn_caller(
            f"no gradient will reach the {', '.join(sorted(world.detached))} that a setter was "
            "given; pass such a tensor to rollout itself, or detach it"
        )
    from lavender_taichi.scene.built import autograd

    simulation, envs, sites = world.simulation, world.select(envs_idx).indices, request.sites
    links = np.r_[request.links, world.model.site.body[sites]]
    linked = replace(request, links=links, sites=sites[:0])
    tape, shapes = rollouts.tape_for(world, controls, linked)
    replay = Replay(simulation, tape, substeps)
    try:
        results = play(replace(linked, before=lambda played: replay.begin(simulation, played)))
    finally:
        world.detached.clear()  # of its own inputs too

    def pull_back(by_results: list[Array]) -> list[Array]:
        seeds = np.zeros((simulation.n_envs, tape.steps, sum(tape.widths[1:])), by_results[0].dtype)
        given = dict(zip(results, by_results, strict=True))
        seeds[envs] = np.concatenate(
            [given[key].reshape(len(envs), tape.steps, math.prod(shapes[key])) for key in shapes], 2
        )
        starts = tape.recorded[: len(request.starts)]
        tracks = [track for unknown, _ in parameters for track in unknown.tracks]
        found = iter(world.lock.call(replay.pull_back, seeds, [*starts, *tracks]))
        gradients = list(islice(found, 1 + len(starts)))
        for unknown, _ in parameters:
            gradients.append(unknown.gradient([next(found)[:, None] for _ in unknown.tracks]))
        return [gradients[k][envs] for k in wanted]

    tensors = autograd.attach(results, [inputs[k] for k in wanted], pull_back)
    if len(sites):
        count, site = len(request.links), world.model.site
        pos, quat = (tensors[key][..., count:, :] for key in ("link_pos", "link_quat"))
        pos, quat = autograd.carry(pos, quat, site.pos[sites], site.quat[sites])
        of_links = {key: tensors.pop(key)[..., :count, :] for key in rollouts.OF_LINKS}
        tensors |= (of_links if count else {}) | {"site_pos": pos, "site_quat": quat}
    return tensors


@contextmanager
def _setting(world: World, parameters: Parameters, envs_idx: Indices) -> Iterator[None]:
    """If one of them or the rollout is refused, all are put back."""
    before = take_snapshot(world.simulation, None) if parameters else None
    try:
        for unknown, value in parameters:
            unknown.set(value, envs_idx)
        yield
    except Exception:
        if before is not None:
            restore_snapshot(world.simulation, before, None)
        raise
