"""Writes a scene as a page, or as a module without the drawing."""

import html
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import write_whole
from lavender_taichi.core.folders import writing
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.core.validation import describe
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals
from lavender_taichi.web.looks import looks_of
from lavender_taichi.web.packing import SCRIPTS, linked, packed
from lavender_taichi.web.parts import parts_of
from lavender_taichi.web.physics import kernels_of, physics_of
from lavender_taichi.web.task import task_of

MOST_ENVS = 64
_MODULE = ".mjs"


def checked_path(path: str | os.PathLike[str]) -> Path:
    """Its suffix also keeps a page off a model's file."""
    suffixes = (".html", ".htm", _MODULE)
    path = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not (isinstance(path, str) and Path(path).suffix.lower() in suffixes):
        raise ConfigError(
            f"the file's name must end in .html, or in {_MODULE} for Node, got {describe(path)}"
        )
    if not os.path.isdir(folder := Path(path).parent):  # noqa: PTH112 - Path's can raise
        raise ConfigError(f"cannot write {path}: there is no folder {folder}")
    return Path(path)


def export(
    scene: Scene,
    path: str | os.PathLike[str],
    policy: Any = None,
    paused: bool = False,
    progress: Progress = quietly,
    title: str = "",
) -> None:
    path, simulation = checked_path(path), internals(scene).world.simulation
    envs = np.arange(min(simulation.n_envs, MOST_ENVS), dtype=np.int32)
    task, of_task = (None, set()) if policy is None else task_of(scene, policy, MOST_ENVS)
    physics, names = physics_of(simulation, envs)
    parts = parts_of(scene) | {"name": title or scene.name}
    contents: dict[str, Any] = {"physics": physics, "parts": parts, "task": task}
    is_page = path.suffix.lower() != _MODULE
    with ThreadPoolExecutor(1) as pool:  # meshes are read while the kernels compile
        code = pool.submit(kernels_of, [*names, *of_task], simulation.runtime.float64, progress)
        if is_page:
            contents |= {"looks": looks_of(scene, envs), "paused": bool(paused)}
        physics["kernels"] = code.result()
    if not is_page:
        opening = f'(await openScene("{packed(contents)}")).api'
        text = f"{linked('api.js')}\nexport default {opening};\n"
    else:
        text = Template((SCRIPTS / "page.html").read_text(encoding="utf-8")).substitute(
            title=html.escape(parts["name"]),
            style=(SCRIPTS / "page.css").read_text(encoding="utf-8"),
            contents=packed(contents),
            script=linked("page.js"),
        )
    with writing(path):
        write_whole(path, text.encode(errors="replace"))
