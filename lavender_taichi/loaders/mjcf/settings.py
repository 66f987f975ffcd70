"""The settings of <compiler>, and the values whose meaning they set."""

import math
import re
from pathlib import Path

import numpy as np

from lavender_taichi.core import transforms
from lavender_taichi.core.paths import SearchPath
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import ORIENTATIONS, Schema, Values, read
from lavender_taichi.loaders.mjcf.includes import portable_path
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import IDENTITY, UNLIMITED, InertiaRules, Vector, vector


class Settings:
    def __init__(self, root: Element, search: SearchPath) -> None:
        compilers = root.find_all("compiler")
        self.folder, self._search = root.path.parent, search
        self.compiler = merged(compilers, schema.COMPILER)
        searches = [each for element in compilers for each in element.find_all("lengthrange")]
        self.length_range = merged(searches, schema.LENGTH_RANGE)
        self.angle_unit = math.pi / 180 if self.compiler["angle"] == "degree" else 1.0
        self._folders = {"meshdir": Path(), "texturedir": Path()}
        for element in compilers:
            given = element.attributes
            for name in self._folders:
                if (folder := given.get(name, given.get("assetdir"))) is not None:
                    self._folders[name] = portable_path(folder)
            if not re.fullmatch("[xyzXYZ]{3}", given.get("eulerseq", "xyz")):
                raise element.error("eulerseq must be three of the letters x, y, z, X, Y and Z")

    def inertia_rules(self) -> InertiaRules:
        first, last = self.compiler["inertiagrouprange"]
        from_geoms = self.compiler["inertiafromgeom"] != "false"
        total_mass = self.compiler["settotalmass"]
        return InertiaRules(
            prefer_geoms=self.compiler["inertiafromgeom"] == "true",
            geom_groups=range(first, last + 1) if from_geoms else range(0),
            least_mass=self.compiler["boundmass"],
            least_moment=self.compiler["boundinertia"],
            balance=self.compiler["balanceinertia"],
            total_mass=total_mass if total_mass > 0 else None,
        )

    def asset_path(self, element: Element, written: str) -> Path:
        """An asset is sought from the main file first, and then from the file that names it."""
        file = portable_path(written)
        if self.compiler["strippath"]:
            file = Path(file.name)
        beside = element.path.parent
        inside = self._folders["texturedir" if element.tag == "texture" else "meshdir"] / file
        return self._search.find(self.folder / inside, beside / inside, beside / file)

    def orientation(self, element: Element, values: Values) -> Vector:
        form = next((name for name in ORIENTATIONS if values.get(name) is not None), None)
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
        if limited == "auto" and not self.compiler["autolimits"]:
            raise element.error(f"with autolimits off, {prefix}range needs {prefix}limited")
        if low < high:
            return (low, high)
        problem = f"{prefix}range must go from low to high, not {low:g} to {high:g}"
        if limited == "true":
            raise element.error(problem)
        element.warn(f"{problem}; as in MuJoCo, it sets no limit")
        return UNLIMITED


def merged(elements: list[Element], attributes: Schema) -> Values:
    """A section may be repeated, as after an include; the last to give an attribute sets it."""
    values = {name: attribute.default for name, attribute in attributes.items()}
    for element in elements:
        values = read(element, attributes, values)
    return values
