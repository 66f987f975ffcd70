"""Where each environment's parameters start, and the keys of its random numbers."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.core.columns import Ints
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.model.tables import Model

_word = partial(np.array, dtype=np.uint64)  # NumPy converts a scalar anew at each use
GOLDEN_GAMMA, _LAST_SHIFT = _word(0x9E3779B97F4A7C15), _word(31)
_MIXERS = (_word(30), _word(0xBF58476D1CE4E5B9)), (_word(27), _word(0x94D049BB133111EB))


def initial_parameters(model: Model, plan: Plan) -> dict[Field[Any], ArrayLike]:
    """Those that are left out start at 0."""
    body, dof, geom, actuator = model.body, model.dof, model.geom, model.actuator
    bases = plan.topology.base >= 0
    return {
        Data.base_pos: body.pos[bases],
        Data.base_quat: body.quat[bases],
        Data.kp: dof.kp,
        Data.kv: dof.kv,
        Data.force_range: dof.force_range.clip(-HUGE, HUGE),
        Data.gravity: model.physics.gravity,
        Data.body_mass: body.mass,
        Data.body_com: body.com,
        Data.body_moments: body.inertia,
        Data.body_gyration: body.inertia / np.where(body.mass > 0, body.mass, 1)[:, None],
        Data.damping: dof.damping,
        Data.armature: dof.armature,
        Data.geom_size: geom.size,
        Data.geom_box: geom.bounding_box,
        Data.geom_radius: geom.bounding_radius,
        Data.geom_friction: np.full((len(geom), 2), -1.0),
        Data.actuator_gains: np.c_[actuator.gain[:, 0], actuator.bias[:, 1:]],
        Data.actuator_strength: np.ones(len(actuator)),
        Data.actuator_delay: np.rint(actuator.delay / model.physics.timestep),
        Data.body_invweight: body.invweight,
        Data.dof_invweight: dof.invweight,
        Data.row_invweight: plan.row_law.invweight,
        Data.servo_invweight: plan.servo.invweight,
    }


def random_keys(seeds: NDArray[np.uint64], streams: ArrayLike) -> Ints:
    """Two words for each pair of a seed and a stream's number. No two pairs are related."""
    keys = scramble(scramble(seeds) + np.asarray(streams, np.uint64))
    return keys.astype("<u8").view("<i4").reshape(-1, 2)


def scramble(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One round of SplitMix64."""
    words = words + GOLDEN_GAMMA
    for shift, factor in _MIXERS:
        words ^= words >> shift
        words *= factor
    return np.asarray(words ^ (words >> _LAST_SHIFT))
