"""A patch is all the contacts between two rigid parts. It acts in their six relative motions."""

from collections.abc import Iterator

from lavender_taichi.kernels.constraints.cones import ContactModel, FrictionCone
from lavender_taichi.kernels.constraints.contact_blocks import (
    contact_frame,
    fill_block,
    inherited_force,
    judge_motion,
    reference_acceleration,
)
from lavender_taichi.kernels.constraints.newton.contact_laws import contact_law
from lavender_taichi.kernels.constraints.newton.islands import join_trees
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    Array,
    Value,
    Vector,
    break_if,
    largest_lane,
    loop,
    maximum,
    minimum,
    repeat,
    select,
    shared_var,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.maths.spatial import Spatial

_DEALT = 2**31 - 1


class Patch:
    """`a` and `b` are the last dofs that move its parts, with a < b. The ground's is -1."""

    def __init__(self, m: ModelView, d: Data, index: Value) -> None:
        self.m, self.d, self.index = m, d, index
        self.a, self.b = d.patch_dof_a[index], d.patch_dof_b[index]
        self.tree = m.chain.tree[self.b]

    def blocks(self) -> Iterator[Value]:
        """Those in which some unconverged lane has a contact."""
        return span(self.d.patch_start[self.index], self.d.patch_live[self.index])

    def at_origin(self, motion: Spatial, dof: Value) -> Spatial:
        """A motion in the terms of that dof's tree, referred to the patch's origin."""
        arm = self.d.patch_origin[self.index] - self.d.body_pos[self.m.chain.tree_root[dof]]
        return Spatial.of(motion.angular, motion.velocity_at(arm))

    def relative(self, motions: Array[Spatial], of_a: Value, of_b: Value) -> Spatial:
        motion = var(motions[of_b])
        with when(self.a >= 0):
            own = self.at_origin(motion.get(), self.b)
            motion.set(own - self.at_origin(motions[of_a], self.a))
        return motion.get()


def live_patches(m: ModelView, d: Data) -> Iterator[Patch]:
    for index in loop(d.live_patch_count[0]):
        yield Patch(m, d, d.live_patch[index])


def jacobian(d: Data, block: Value, model: ContactModel) -> list[Spatial]:
    """A block's rows, as the wrenches that unit forces put on its patch."""
    sliding = [d.block_sliding_row[3 * block + k] for k in range(3)]
    turning = [d.block_turning_row[3 * block + k] for k in range(model.axes - 3)]
    return [*sliding, *(Spatial.of(axis, Vec3.zero()) for axis in turning)]


def along(rows: list[Spatial], motion: Spatial) -> Vector:
    return Vector(*(row.dot(motion) for row in rows))


def deal_patches(m: ModelView, d: Data, model: ContactModel) -> None:
    """Give each patch a run of blocks. Patches are in an order that no lane has a say in."""
    most, block, patches, last = largest_lane(d.found_count[0]), *map(shared_var, (0, 0, _DEALT))
    taken = var(-1)
    for contact in loop(most):
        d.found_bodies[contact] = select(
            contact < d.found_count[0], d.found_bodies[contact], _DEALT
        )
    with repeat():
        least, waiting = var(_DEALT), var(-1)
        for contact in loop(most):
            bodies = select(taken == contact, _DEALT, d.found_bodies[contact])
            d.found_bodies[contact] = bodies
            waiting.set(select(bodies < least, contact, waiting))
            least.set(minimum(bodies, least))
        first = -largest_lane(-least)
        break_if(first == _DEALT)
        taken.set(select(least == first, waiting, -1))
        d.patch_start[patches] = block
        patches.set(patches + select(first != last, 1, 0))
        fill_block(m, d, block.get(), taken.get(), model)
        block.set(block + 1)
        last.set(first)
    d.block_count[0], d.patch_count[0], d.patch_start[patches] = block, patches, block


def build_patches(
    m: ModelView, d: Data, model: ContactModel, references: Array[Vector] | None = None
) -> None:
    """Their rows, and the excess over aref at the acceleration that the solve starts from.

    A derivative needs aref itself, which it gets in `references`.
    """
    for index in loop(d.patch_count[0]):
        first = d.patch_start[index]
        ends = d.block_last_dof_a[first], d.block_last_dof_b[first]
        a, b = largest_lane(minimum(*ends)), largest_lane(maximum(*ends))
        d.patch_dof_a[index], d.patch_dof_b[index] = select(b < 0, 0, a), maximum(b, 0)
        patch = Patch(m, d, index)
        # Against the ground, a patch adds to an inertia, and so shares its origin.
        root = d.body_pos[m.chain.tree_root[patch.b]]
        d.patch_origin[index] = origin = select(patch.a < 0, root, d.block_pos[first])
        with when(patch.a >= 0):
            join_trees(m, d, patch.a, patch.b, d.block_contact[first] >= 0)
        bodies = m.dof.body[maximum(patch.a, 0)], m.dof.body[patch.b]
        velocity = patch.relative(d.body_velocity, *bodies)
        acceleration = patch.relative(d.dof_motion, patch.a, patch.b)
        for block in loop(first, d.patch_start[index + 1]):
            rows = _build_rows(d, block, origin, patch, model)
            speeds = judge_motion(m, d, block, along(rows, velocity))
            last = inherited_force(d, block, model)
            cone = model.cone(m, d, block)
            softness = cone.unknown_softness()
            acts = (d.block_contact[block] >= 0) & (patch.a != patch.b)
            d.block_softness[block] = softness
            d.block_stiffness[block] = select(acts, 1.0 / softness, 0.0)
            held = _held(m, cone, last)
            reached = along(rows, acceleration)
            reference = reference_acceleration(m, d, cone, speeds, held)
            if references is not None:
                references[block] = reference
            excess = reached - reference
            law = contact_law(m, d, block, model)
            law.keep(law.first_guess(last, excess))


def _held(m: ModelView, cone: FrictionCone, last: Vector) -> Vector:
    """The part of the last force that is within the cone, which Coulomb friction remembers."""
    held = var(last)
    with when(m.settings.coulomb_sliding != 0):
        held.set(cone.force_of(cone.unknowns_of(last)))
    return held.get()


def _build_rows(
    d: Data, block: Value, origin: Vec3, patch: Patch, model: ContactModel
) -> list[Spatial]:
    side = select(d.block_last_dof_b[block] == patch.b, 1.0, -1.0)
    axes, arm = contact_frame(d, block).columns, d.block_pos[block] - origin
    for k, scale in enumerate(model.vectors(d.block_scale)[block] * side):
        axis = axes[k % 3] * scale
        if k < 3:
            d.block_sliding_row[3 * block + k] = Spatial.of(arm.cross(axis), axis)
        else:
            d.block_turning_row[3 * block + k - 3] = axis
    return jacobian(d, block, model)
