"""Each kernel's time, the solver's sweeps and the lanes' occupancy, under random controls.

python bench/stages.py [FILE ...] [--backend cpu] [--envs 1024]
"""

import argparse

import mujoco
import numpy as np
from engines import FRANKA, Lavender, random_controls

import lavender_taichi as lt
from lavender_taichi.cli.profile import print_profile
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.engine.profiling import Profile
from lavender_taichi.scene.internals import internals


def main() -> None:
    parser = argparse.ArgumentParser(description="Where the time of a substep goes.")
    parser.add_argument("files", nargs="*", default=[FRANKA])
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--envs", type=int, default=1024)
    args = parser.parse_args()
    lt.init(backend=args.backend)
    for path in map(find_model_file, args.files):
        model, profile = mujoco.MjModel.from_xml_path(str(path)), Profile()
        engine = Lavender(path, model, args.envs)
        for turn, ctrl in enumerate(
            random_controls(model, (150, args.envs), np.random.default_rng(0))
        ):
            internals(engine.scene).world.simulation.profile = profile if turn >= 25 else None
            engine.advance(ctrl, 4)
        print(f"\n{path}")
        print_profile(profile.summary())


if __name__ == "__main__":
    main()
