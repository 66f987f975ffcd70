"""How far beyond its margin a pair must be watched, so that nothing passes through in a substep."""

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    maximum,
    minimum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, norm
from lavender_taichi.kernels.maths.boxes import face_separations

_LONGEST_TRAVEL = 2.0  # metres
_SPEEDING_UP = 2.0  # under a steady force, no substep's travel is more than twice the last's
_SAFE_SHARE, _LEAST_DEPTH = 0.25, 5e-4  # of the two half thicknesses; metres


def keep_motion(m: ModelView, d: Data, geom: Value) -> Value:
    """Returns how far it may get. The spin of a sphere brings it no nearer to anything."""
    body, centre = m.geom.body[geom], d.geom_frame[geom].pos
    velocity, arm = d.body_velocity[body], centre - d.body_pos[m.topology.tree_root[body]]
    radius = select(m.geom.type[geom] == int(GeomType.SPHERE), 0.0, d.geom_radius[geom])
    linear = d.geom_velocity[geom] = velocity.velocity_at(arm)
    spin = d.geom_spin_speed[geom] = norm(velocity.angular) * radius
    return _SPEEDING_UP * _travel(m, d, norm(linear) + spin)


def further_margin(m: ModelView, d: Data, a: Value, b: Value, kind: Value) -> Value:
    """A pair with a restitution must land on the surface. Any other may sink to its safe depth."""
    velocity = d.geom_velocity[b] - d.geom_velocity[a]
    spin = d.geom_spin_speed[a] + d.geom_spin_speed[b]
    travel, pairs = _travel(m, d, norm(velocity) + spin), m.pair_kind
    margin = var(select(pairs.restitution[kind] >= 0.0, travel, 0.0))
    with when(has_backstop(m, kind)):
        depth = safe_depth(m, d, a, b)
        margin.set(maximum(_SPEEDING_UP * travel - depth, 0.0))
        with when(any_lane(margin > 0.0) & (m.geom.type[a] != int(GeomType.PLANE))):
            # What only skims a neighbour, as at the seam of two floor tiles, must not be braked.
            time, frame = _SPEEDING_UP * m.settings.timestep, d.geom_frame[b]
            half_way = velocity * (0.5 * time)
            middle = Frame.of(frame.pos + half_way, frame.rotation).seen_from(d.geom_frame[a])
            gaps = face_separations(middle, d.geom_box[a], d.geom_box[b])
            along_a, along_b = (
                (gap - abs(d.geom_frame[geom].to_local_axes(half_way))).largest()
                for gap, geom in zip(gaps, (a, b), strict=True)
            )
            margin.set(select(maximum(along_a, along_b) - spin * time < -0.5 * depth, margin, 0.0))
    return margin.get()


def has_backstop(m: ModelView, kind: Value) -> Value:
    """Not where a restitution, a compliance or an adhesion gives the pair a law of its own."""
    pairs = m.pair_kind
    plain = (pairs.compliance[kind] == 0.0) & (pairs.adhesion[kind] == 0.0)
    return (m.settings.look_ahead != 0) & (pairs.restitution[kind] < 0.0) & plain


def safe_depth(m: ModelView, d: Data, a: Value, b: Value) -> Value:
    """An overlap from which they are still pushed apart the way they came."""
    (one, solid_a), (other, solid_b) = (_half_thickness(m, d, geom) for geom in (a, b))
    thinner = minimum(select(solid_a, one, HUGE), select(solid_b, other, HUGE))
    return maximum(minimum(_SAFE_SHARE * (one + other), thinner), _LEAST_DEPTH)


def _half_thickness(m: ModelView, d: Data, geom: Value) -> tuple[Value, Value]:
    """And whether it is a convex solid. A plane is endlessly thick, and a surface not at all."""
    shape = m.geom.type[geom]
    solid = (shape >= int(GeomType.SPHERE)) & (shape <= int(GeomType.MESH))
    solid = solid & (m.geom.root[geom] < 0)
    otherwise = select(shape == int(GeomType.PLANE), HUGE, 0.0)
    return select(solid, -(-d.geom_box[geom]).largest(), otherwise), solid


def _travel(m: ModelView, d: Data, speed: Value) -> Value:
    """How far something gets in a step, with room for gravity to speed it up."""
    h = m.settings.timestep
    return minimum((speed + 2.0 * h * norm(d.gravity[0])) * h, _LONGEST_TRAVEL)
