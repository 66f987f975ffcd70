"""The bundled tasks, and their registration with Gymnasium, which is too slow to import for it."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# Each class, and its module in `env/tasks`.
BUNDLED_TASKS = {
    "CartPoleBalance": "cart_pole",
    "AcrobotSwingup": "acrobot",
    "ReactionWheelCube": "reaction_wheel_cube",
    "TiltMaze": "tilt_maze",
    "RoverWaypoint": "rover",
    "HopperCommand": "hopper",
    "WalkerCommand": "walker",
    "QuadrupedCommand": "quadruped",
    "QuadrupedTerrain": "quadruped_terrain",
    "ArmReach": "arm_reach",
    "ManipulatorPush": "manipulator_push",
    "TactileGripperLift": "gripper_lift",
    "PegInsertion": "peg_insertion",
}
_REGISTRY = "lavender_taichi.env.registry"


def register_with_gymnasium() -> None:
    """Now if it has been imported, and otherwise as soon as it is."""
    if "gymnasium" in sys.modules:
        import_module(_REGISTRY)
    else:
        sys.meta_path.insert(0, _AfterGymnasium())


class _AfterGymnasium:
    """Gymnasium has no plug-in hook, so this lets Python find it as usual and then follows it."""

    _searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "gymnasium" or self._searching:
            return None
        self._searching = True
        try:
            found = find_spec(name)
        finally:
            self._searching = False
        if found and found.loader:
            loader: Any = found.loader
            execute = loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    import_module(_REGISTRY)

            loader.exec_module = execute_and_register
        return found
