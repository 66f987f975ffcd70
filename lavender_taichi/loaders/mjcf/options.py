"""The physical settings of <option> and its flags."""

import operator
from collections.abc import Callable
from typing import Any

from lavender_taichi.core.enums import Cone, Integrator
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Values
from lavender_taichi.loaders.mjcf.settings import merged
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.model.tables import Physics
from lavender_taichi.spec.parts import ContactRules, ContactSpec

_CONSTRAINTS = ("contact", "limit", "equality", "frictionloss")
_MERGERS: dict[str, Callable[[Any, Any], Any]] = {
    "timestep": min,
    "sleep_tolerance": min,
    "noslip_iterations": max,
    "actuatorgroupdisable": operator.add,
}


class Options:
    def __init__(self, root: Element) -> None:
        self.elements = root.find_all("option")
        self._flag_elements = root.grandchildren("option")
        self.option = merged(self.elements, schema.OPTION)
        self.flags = merged(self._flag_elements, schema.FLAG)
        for element in self.elements:
            for name in ("timestep", "impratio"):
                if float(element.attributes.get(name, 1)) <= 0:
                    raise element.error(f"{name} must be positive")
            for name in ("density", "viscosity", "noslip_iterations", "sleep_tolerance"):
                if float(element.attributes.get(name, 0)) < 0:
                    raise element.error(f"{name} cannot be negative")

    @property
    def values(self) -> Values:
        return self.option | self.flags

    def merge(self, attached: "Options") -> None:
        """Take over what an attached model states. A flag that either has changed stays so."""
        for name, value in attached.flags.items():
            if value not in (schema.FLAG[name].default, "enable" * (name == "sensor")):
                self.flags[name] = value
        stated = {name for each in self.elements for name in each.attributes}
        for element in attached.elements:
            for name in element.attributes:
                own, other = self.option[name], attached.option[name]
                if name not in stated:
                    self.option[name] = other
                elif name in _MERGERS:
                    self.option[name] = _MERGERS[name](own, other)
                elif own != other and schema.OPTION[name].default is not None:
                    raise element.error(f"{name} cannot be merged with the main model's, {own}")
        self.elements = list(dict.fromkeys(self.elements + attached.elements))

    def enabled(self, flag: str) -> bool:
        if flag in _CONSTRAINTS and not self.enabled("constraint"):
            return False
        return bool(self.flags[flag] == "enable")

    @property
    def has_passive_forces(self) -> bool:
        """Turning off both springs and dampers also ends gravity compensation and fluid forces."""
        return self.enabled("spring") or self.enabled("damper")

    @property
    def disables_sensors(self) -> bool:
        return bool(self.flags["sensor"] == "disable")

    @property
    def magnetic(self) -> str | None:
        """The field as it is written, if it is."""
        field: str | None = self.option["magnetic"]
        return field

    def actuates(self, group: int) -> bool:
        return self.enabled("actuation") and group not in self.option["actuatorgroupdisable"]

    def physics(self) -> Physics:
        option = self.option
        return Physics(
            timestep=option["timestep"],
            gravity=option["gravity"] if self.enabled("gravity") else (0.0, 0.0, 0.0),
            integrator=Integrator(option["integrator"]),
            cone=Cone(option["cone"]),
            impratio=option["impratio"],
            coulomb_sliding=False,
            full_manifolds=False,
            multiccd=self.enabled("multiccd"),
            look_ahead=False,
            enable_collision=self.enabled("contact"),
            enable_joint_limit=self.enabled("limit"),
            noslip_iterations=option["noslip_iterations"],
            density=option["density"] * self.has_passive_forces,
            viscosity=option["viscosity"] * self.has_passive_forces,
            wind=option["wind"],
            euler_damping=self.enabled("eulerdamp"),
            enable_sleep=self.enabled("sleep"),
            sleep_tolerance=option["sleep_tolerance"],
            safe_solref=self.enabled("refsafe"),
        )

    def contact_rules(self) -> ContactRules:
        override = None
        if self.enabled("override"):
            names = ("margin", "solref", "solimp", "friction")
            given = {name: self.option[f"o_{name}"] for name in names}
            override = ContactSpec(source=self.elements[-1].source, **given)
        return ContactRules(
            friction_mixing=self.option["fricmix"],
            softness_mixing=self.option["solmix"],
            override=override,
        )

    def overruled_by(self, other: "Options") -> list[str]:
        """The physical settings that this model states, and that the other has otherwise."""
        own, others = self.values, other.values
        known = {**schema.OPTION, **schema.FLAG}
        stated = {name for each in self.elements + self._flag_elements for name in each.attributes}
        # Only what is passed over has no default.
        return sorted(n for n in stated if known[n].default is not None and own[n] != others[n])
