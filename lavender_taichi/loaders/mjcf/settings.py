"""The model-wide settings of <compiler> and <option>, and the values whose meaning they set."""

import math
import re
from pathlib import Path

import numpy as np

from lavender_taichi import transforms
from lavender_taichi.enums import Cone, Integrator
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import ORIENTATIONS, Schema, Values, read
from lavender_taichi.loaders.mjcf.includes import first_existing, portable_path
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.model import Physics
from lavender_taichi.scene_spec import IDENTITY, UNLIMITED, InertiaRules, Vector, vector


class Settings:
    def __init__(self, root: Element) -> None:
        compilers, options = root.find_all("compiler"), root.find_all("option")
        flags = [flag for option in options for flag in option.children]
        self.folder = root.path.parent
        self.compiler = _merged(compilers, schema.COMPILER)
        self.option = _merged(options, schema.OPTION)
        self._flags = _merged(flags, schema.FLAG)
        self.angle_unit = math.pi / 180 if self.compiler["angle"] == "degree" else 1.0
        self._mesh_folder = Path()
        for element in compilers:
            given = element.attributes
            if (folder := given.get("meshdir", given.get("assetdir"))) is not None:
                self._mesh_folder = portable_path(folder)
            if not re.fullmatch("[xyzXYZ]{3}", given.get("eulerseq", "xyz")):
                raise element.error("eulerseq must be three of the letters x, y, z, X, Y and Z")
        for element in options:
            for name in ("timestep", "impratio"):
                if float(element.attributes.get(name, 1)) <= 0:
                    raise element.error(f"{name} must be positive")

    def enabled(self, flag: str) -> bool:
        if flag in ("contact", "limit", "equality") and not self.enabled("constraint"):
            return False
        return bool(self._flags[flag] == "enable")

    def physics(self) -> Physics:
        return Physics(
            timestep=self.option["timestep"],
            gravity=self.option["gravity"] if self.enabled("gravity") else (0.0, 0.0, 0.0),
            integrator=Integrator(self.option["integrator"]),
            cone=Cone(self.option["cone"]),
            impratio=self.option["impratio"],
            coulomb_sliding=False,
            enable_collision=self.enabled("contact"),
            enable_joint_limit=self.enabled("limit"),
        )

    def inertia_rules(self) -> InertiaRules:
        first, last = self.compiler["inertiagrouprange"]
        from_geoms = self.compiler["inertiafromgeom"] != "false"
        total_mass = self.compiler["settotalmass"]
        return InertiaRules(
            prefer_geoms=self.compiler["inertiafromgeom"] == "true",
            geom_groups=range(first, last + 1) if from_geoms else range(0),
            least_mass=self.compiler["boundmass"],
            least_moment=self.compiler["boundinertia"],
            balance=self.compiler["balanceinertia"] == "true",
            total_mass=total_mass if total_mass > 0 else None,
        )

    def mesh_path(self, element: Element, written: str) -> Path:
        """A mesh is sought from the main file first, and then from the file that names it."""
        file = portable_path(written)
        if self.compiler["strippath"] == "true":
            file = Path(file.name)
        beside = element.path.parent
        inside = self._mesh_folder / file
        return first_existing(self.folder / inside, beside / inside, beside / file)

    def orientation(self, element: Element, values: Values) -> Vector:
        form = next((name for name in ORIENTATIONS if values[name] is not None), None)
        if form is None:
            return IDENTITY
        given = values[form]
        try:
            if form == "quat":
                quat = transforms.normalized(given)
            elif form == "axisangle":
                quat = transforms.axis_angle_to_quat(given[:3], given[3] * self.angle_unit)
            elif form == "euler":
                angles = np.multiply(given, self.angle_unit)
                quat = transforms.euler_to_quat(angles, self.compiler["eulerseq"])
            elif form == "xyaxes":
                quat = transforms.xy_axes_to_quat(given[:3], given[3:])
            else:
                quat = transforms.z_axis_to_quat(given)
        except ValueError:
            problem = "has a zero or a repeated axis" if form == "xyaxes" else "has length 0"
            raise element.error(f"{form} {problem}, so it gives no orientation") from None
        return vector(quat)

    def limits(self, element: Element, values: Values, prefix: str = "") -> Vector:
        """The range in force, from the attributes `{prefix}range` and `{prefix}limited`."""
        low, high = values[f"{prefix}range"]
        limited = values[f"{prefix}limited"]
        if limited == "false" or (limited == "auto" and low == high == 0):
            return UNLIMITED
        if limited == "auto" and self.compiler["autolimits"] == "false":
            raise element.error(f"with autolimits off, {prefix}range needs {prefix}limited")
        if low >= high:
            raise element.error(f"{prefix}range must go from low to high, not {low:g} to {high:g}")
        return (low, high)


def _merged(elements: list[Element], attributes: Schema) -> Values:
    """A section may be repeated, as after an include; the last to give an attribute sets it."""
    values = {name: attribute.default for name, attribute in attributes.items()}
    for element in elements:
        values = read(element, attributes, values)
    return values
