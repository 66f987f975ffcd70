"""A scene as MJCF, with the parameters and the state of one of its environments."""

from pathlib import Path
from typing import Any

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import write_whole
from lavender_taichi.core.folders import writing
from lavender_taichi.core.paths import expanded
from lavender_taichi.core.progress import quietly
from lavender_taichi.core.validation import describe, require_count
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.loaders.mjcf_writer import mjcf_text
from lavender_taichi.scene.built.length_ranges import with_length_ranges
from lavender_taichi.scene.built.welds import welds
from lavender_taichi.scene.built.world import World
from lavender_taichi.spec.parts import SceneSpec


def write_mjcf(name: str, spec: SceneSpec, world: World, path: str | Path | None, env: int) -> str:
    if not (path is None or (isinstance(path, str | Path) and Path(path).suffix.lower() == ".xml")):
        raise ConfigError(f"expected a path that ends in .xml, got {describe(path)}")
    require_count("env_idx", env, 0, max(world.n_envs - 1, 0))
    spec = with_length_ranges(spec, quietly)
    if world.built:
        selection = world.select([env] if world.n_envs else None)

        def read(field: Field[Any]) -> Floats:
            return world.simulation.read(field, selection.envs)[0]  # type: ignore[no-any-return]

        if welds(world.simulation, selection)["valid"].any():
            warn_caller("the welds of add_weld are not written as MJCF")
        text = mjcf_text(name, spec, world.model, read)
    else:
        text = mjcf_text(name, spec, compile_model(spec), None)
    if path is not None:
        with writing(file := expanded(path, Path.cwd())):
            write_whole(file, text.encode())
    return text
