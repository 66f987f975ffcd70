"""The rows of muscles, PID controllers, DC motors and orientation servos."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

from lavender_taichi.compiler.bodies.mobility import Mobility
from lavender_taichi.compiler.rows import Term, table
from lavender_taichi.model.devices import Cups, Devices, Motors, Muscles, Orientations, Pids
from lavender_taichi.spec.devices import (
    MotorSpec,
    MuscleCurve,
    MuscleSpec,
    OrientationSpec,
    PidSpec,
    RangeSearch,
)
from lavender_taichi.spec.parts import ActuatorSpec, Vector

_INPUTS = ("pos", "vel", "ff", "voltage")
_TINY = 1e-15


class DeviceList:
    def __init__(self, mobility: Mobility) -> None:
        self._mobility = mobility
        self._rows: dict[type, list[dict[str, Any]]] = defaultdict(list)

    def add(self, actuator: ActuatorSpec, row: int, activation: int, terms: list[Term]) -> None:
        """`activation` is its first."""
        match device := actuator.device:
            case MuscleSpec():
                columns = _curves(device, terms, self._mobility)
                columns["excitable"] = actuator.dynamics == "muscle"
            case PidSpec(inputs=inputs):
                states = count(activation)
                columns = {name: next(states) if has else -1 for name, has in device.states.items()}
                columns["inputs"] = [row + inputs.index(i) if i in inputs else -1 for i in _INPUTS]
            case OrientationSpec(axis=0):
                columns = {}
            case _:
                return
        self._rows[type(device)].append({**vars(device), **columns, "actuator": row})

    def add_cup(self, actuator: ActuatorSpec, row: int, body: int) -> None:
        if actuator.device or actuator.gain[2] or actuator.bias[2]:
            raise actuator.error("a force that depends on speed is not supported yet on a body")
        self._rows[Cups].append({"actuator": row, "body": body})

    def tables(self) -> Devices:
        return Devices(
            muscle=table(Muscles, self._rows[MuscleSpec]),
            pid=table(Pids, self._rows[PidSpec]),
            motor=table(Motors, self._rows[MotorSpec]),
            orientation=table(Orientations, self._rows[OrientationSpec]),
            cup=table(Cups, self._rows[Cups]),
        )


def _curves(muscle: MuscleSpec, terms: Sequence[Term], mobility: Mobility) -> dict[str, Any]:
    """A range that is still to be found, as `scene/built/length_ranges.py` does, gives no force."""
    span = muscle.length_range

    def scaled(curve: MuscleCurve | None) -> Vector:
        if curve is None or isinstance(span, RangeSearch):
            return 0.0, 0.0, 0.0
        slope, force = (curve.longest - curve.shortest) / (span[1] - span[0]), curve.force
        if force < 0:
            force = curve.acceleration / max(mobility.acceleration(terms), _TINY)
        return slope, curve.shortest - slope * span[0], force

    active, passive = muscle.active or MuscleCurve(), muscle.passive or MuscleCurve()
    return {
        "active": (*scaled(muscle.active), active.lmin, active.lmax, active.vmax, active.fvmax),
        "passive": (*scaled(muscle.passive), passive.lmax, passive.fpmax),
    }
