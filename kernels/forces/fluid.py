"""The forces of a surrounding fluid, by MuJoCo's two models. Wrenches are in the shape's axes."""

from math import pi

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.dynamics.kinematics import dofs_moving
from lavender_taichi.kernels.forces.drag import add_drag
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    loop,
    maximum,
    select,
    sqrt,
    total,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Pose, Vec3, norm
from lavender_taichi.kernels.maths.spatial import Spatial

_NUDGE = 3e-3  # of the speed, for central differences: truncation and rounding are then alike


def sum_fluid_forces(m: ModelView, d: Data) -> None:
    for shape in m.fluid_shape.rows():
        frame = _frame(m, d, shape)
        force = _force(m, shape, frame, frame.velocity())
        for dof in dofs_moving(m, frame.body):
            d.passive_force[dof] += frame.jacobian(dof).dot(force)


def add_fluid_drag(m: ModelView, d: Data) -> None:
    for shape in m.fluid_shape.rows():
        frame = _frame(m, d, shape)
        velocity = frame.velocity()
        nudge = _NUDGE * (norm(velocity) + 0.01)
        for dof in dofs_moving(m, frame.body):
            direction, change = frame.jacobian(dof), var(Spatial.zero())
            for turn in loop(2):
                side = select(turn == 0, 1.0, -1.0)
                force = _force(m, shape, frame, velocity + direction * (nudge * side))
                change.set(change - force * side)
            resistance = change.get() / (2.0 * nudge)
            torque = resistance.angular + frame.arm.cross(resistance.linear)
            add_drag(m, d, frame.body, dof, Spatial.of(torque, resistance.linear))


def _frame(m: ModelView, d: Data, shape: Value) -> Attachment:
    local = Pose(m.fluid_shape.pos[shape], m.fluid_shape.quat[shape])
    return Attachment.on(m, d, m.fluid_shape.body[shape], local)


def _force(m: ModelView, shape: Value, frame: Attachment, velocity: Spatial) -> Spatial:
    """In world axes, about the shape's centre."""
    rotation = frame.pose.quat.matrix()
    spin = rotation.transposed() @ velocity.angular
    speed = rotation.transposed() @ (velocity.linear - m.settings.wind)
    wrench, is_ellipsoid = var(Spatial.zero()), m.fluid_shape.ellipsoid[shape] != 0
    with when(~is_ellipsoid):
        wrench.set(_box_drag(m, m.fluid_shape.size[shape] * 2.0, spin, speed))
    with when(is_ellipsoid):
        wrench.set(_ellipsoid_wrench(m, shape, spin, speed))
    stokes = _viscous_drag(m, total(m.fluid_shape.size[shape]) * (2 / 3), spin, speed)
    whole = wrench.get() + stokes
    return Spatial.of(rotation @ whole.angular, rotation @ whole.linear)


def _viscous_drag(m: ModelView, diameter: Value, spin: Vec3, speed: Vec3) -> Spatial:
    """Stokes's law, for a sphere of the mean diameter."""
    return Spatial.of(spin * (diameter * diameter), speed * 3.0) * (
        -pi * diameter * m.settings.viscosity
    )


def _box_drag(m: ModelView, sides: Vec3, spin: Vec3, speed: Vec3) -> Spatial:
    others = sides.cycled(), sides.cycled().cycled()
    area, levers = others[0].times(others[1]), _fourth(others[0]) + _fourth(others[1])
    torque = sides.times(levers).times(abs(spin)).times(spin) * (1 / 64)
    return Spatial.of(torque, area.times(abs(speed)).times(speed) * 0.5) * -m.settings.density


def _ellipsoid_wrench(m: ModelView, shape: Value, spin: Vec3, speed: Vec3) -> Spatial:
    """Added mass, Magnus and Kutta lift, and quadratic drag."""
    blunt, slender, angular, kutta, magnus = m.fluid_shape.coefficients[shape]
    radii = m.fluid_shape.size[shape]
    momentum = m.fluid_shape.added_mass[shape].times(speed)
    turning = m.fluid_shape.added_inertia[shape].times(spin)

    sections = radii.cycled().times(radii.cycled().cycled()) * pi
    widest, direction = sections.largest(), speed.unit()
    share = sections / widest
    normal = share.times(share).times(direction)  # of the section that faces the flow
    facing = normal.dot(direction)
    shadow = widest * sqrt(normal.dot(normal) / maximum(facing, TINY))
    incidence = facing / maximum(normal.dot(normal), TINY)
    lift = normal.cross(speed).cross(speed) * (kutta * incidence * shadow)
    volume = 4 / 3 * pi * radii.x * radii.y * radii.z
    drag = norm(speed) * (blunt * shadow + slender * (widest - shadow))
    force = momentum.cross(spin) + spin.cross(speed) * (magnus * volume) + lift - speed * drag

    moments = radii.times(_fourth(radii.cycled().map(maximum, radii.cycled().cycled())))
    longest = radii.largest()
    greatest = widest / (pi * longest) * (longest * longest) * (longest * longest)
    levers = moments.map(lambda moment: angular * moment + slender * (greatest - moment))
    spin_drag = 8 / 15 * pi * greatest * norm(spin.times(levers / greatest))
    torque = momentum.cross(speed) + turning.cross(spin) - spin * spin_drag
    return Spatial.of(torque, force) * m.settings.density


def _fourth(vector: Vec3) -> Vec3:
    squared = vector.times(vector)
    return squared.times(squared)
