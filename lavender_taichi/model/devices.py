"""The tables of special actuators. `spec/devices.py` explains their columns."""

from dataclasses import dataclass

from lavender_taichi.core.columns import Floats, Ints, Table, floats, ints


class Muscles(Table):
    actuator: Ints = ints()
    excitable: Ints = ints()  # 1 where its activation follows a muscle's dynamics
    times: Floats = floats(3)
    # Each curve starts with the slope and offset that give optimal lengths, and the peak force.
    active: Floats = floats(7)  # then lmin, lmax, vmax and fvmax
    passive: Floats = floats(5)  # then lmax and fpmax


class Pids(Table):
    actuator: Ints = ints()
    inputs: Ints = ints(4)  # the controls that are pos, vel, ff and voltage, or -1
    setpoint: Ints = ints()  # each state is an activation, or -1
    integral: Ints = ints()
    ki: Floats = floats()
    integral_limit: Floats = floats()
    slew_rate: Floats = floats()


class Motors(Pids):
    warmth: Ints = ints()
    bristle: Ints = ints()
    current: Ints = ints()
    resistance: Floats = floats()
    constant: Floats = floats()
    voltage_limit: Floats = floats()
    current_rate_limit: Floats = floats()
    thermal_resistance: Floats = floats()
    heat_capacity: Floats = floats()
    temperature_coefficient: Floats = floats()
    ambient: Floats = floats()
    cogging: Floats = floats(3)
    bristle_stiffness: Floats = floats()
    bristle_damping: Floats = floats()
    stribeck: Floats = floats(3)


class Orientations(Table):
    actuator: Ints = ints()  # the first of three
    takes_quaternion: Ints = ints()


class Cups(Table):
    """Actuators whose transmission is the contacts of a body."""

    actuator: Ints = ints()
    body: Ints = ints()


@dataclass(frozen=True, eq=False)
class Devices:
    muscle: Muscles
    pid: Pids
    motor: Motors
    orientation: Orientations
    cup: Cups
