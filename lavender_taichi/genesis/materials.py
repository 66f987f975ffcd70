"""The rigid material. The others are refused when they are made."""

from typing import Any

from lavender_taichi.genesis.arguments import SOFT, Arguments, refused


class Rigid(Arguments):
    honoured = {"rho": None, "friction": None, "gravity_compensation": 0.0}
    pinned = {"coup_type": None, "contact_resistance": None}
    # The coupling is with solvers that are refused.
    ignored = """sdf_cell_size sdf_min_res sdf_max_res needs_coup coup_friction coup_softness
        coup_restitution coup_links enable_coup_collision coup_collision_links"""


class _Family:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, member: str) -> Any:
        if member.startswith("_"):
            raise AttributeError(member)
        return refused(f"materials.{self._name}.{member}", SOFT)


FEM, MPM, PBD, SF, SPH = map(_Family, ("FEM", "MPM", "PBD", "SF", "SPH"))
Hybrid, Tool = refused("materials.Hybrid", SOFT), refused("materials.Tool", SOFT)
Kinematic = refused("materials.Kinematic", "use a morph with collision=False")
