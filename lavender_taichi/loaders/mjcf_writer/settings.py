"""The options, and the keyframes."""

import numpy as np

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf_writer.actuators import IDLE_GROUP
from lavender_taichi.loaders.mjcf_writer.draft import Draft, add

_COPIED = "timestep impratio noslip_iterations density viscosity wind sleep_tolerance"


def write_options(draft: Draft) -> None:
    physics = draft.model.physics
    add(draft.root, "compiler", {}, angle="radian", inertiafromgeom="false")
    option = add(
        draft.root,
        "option",
        schema.OPTION,
        integrator=physics.integrator.value,
        cone=physics.cone.value,
        gravity=draft.value(Data.gravity, physics.gravity),
        actuatorgroupdisable=IDLE_GROUP,
        **{name: getattr(physics, name) for name in _COPIED.split()},
    )
    flags = {
        "contact": physics.enable_collision,
        "limit": physics.enable_joint_limit,
        "eulerdamp": physics.euler_damping,
        "refsafe": physics.safe_solref,
        "multiccd": physics.multiccd,
        "sleep": physics.enable_sleep,
    }
    add(
        option, "flag", schema.FLAG, **{k: "enable" if on else "disable" for k, on in flags.items()}
    )
    for name in ("coulomb_sliding", "look_ahead", "full_manifolds"):
        if getattr(physics, name) and draft.model.pair_count:
            draft.lose("options that MuJoCo lacks, so that its contacts differ", name)


def write_keyframes(draft: Draft, targets: list[float]) -> None:
    """`targets` are the controls of the actuators that were added for commands."""
    keys = [
        vars(frame) | {"mpos": frame.mocap_pos, "mquat": frame.mocap_quat}
        for frame in draft.model.keyframes
    ]
    if draft.read:
        taken, name = {key["name"] for key in keys}, "present"
        while name in taken:
            name += "_"
        parts = ("qpos", "qvel", "ctrl", "act")
        keys.append({"name": name} | {part: draft.read(getattr(Data, part)) for part in parts})
    for key in keys:
        key["ctrl"] = np.append(key["ctrl"], targets)
        parts = ("time", "qpos", "qvel", "ctrl", "act", "mpos", "mquat")  # type: ignore[assignment]
        stated = {part: key[part] for part in parts if np.size(key.get(part, ()))}
        add(draft.section("keyframe"), "key", {}, name=key["name"] or None, **stated)
