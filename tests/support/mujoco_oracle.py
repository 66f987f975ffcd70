"""Compares every table of a compiled model with MuJoCo's compilation of the same file."""

import copy

import mujoco
import numpy as np

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.enums import EqualityType, GeomType, JointType, TransmissionType
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.loaders import load_mjcf

SPAN = 200.0  # metres, which is more than any scene here


def compiled(path):
    return compile_model(load_mjcf(path))


def close(actual, expected, label="", tolerance=1e-9):
    expected = np.asarray(expected, float)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1e-3)
    np.testing.assert_allclose(actual, expected, tolerance, tolerance * scale, err_msg=label)


def assert_matches_mujoco(path):
    model, reference = compiled(path), mujoco.MjModel.from_xml_path(str(path))
    # MuJoCo holds meshes in float32, and finds principal axes by an iteration that stops early.
    # It also weighs an ellipsoid's shell by a one-sided difference.
    tolerance = 3e-5 if reference.nmesh or b"shellinertia" in path.read_bytes() else 2e-6
    _compare_bodies(model, reference, tolerance)
    _compare_joints(model, reference, tolerance)
    _compare_sites(model, reference, tolerance)
    _compare_tendons(model, reference, tolerance)
    _compare_equalities(model, reference, tolerance)
    _compare_actuators(model, reference, tolerance)
    _compare_fluid_shapes(model, reference, tolerance)
    _compare_keyframes(model, reference, tolerance)
    _compare_collisions(model, reference, tolerance)
    return model


def _is_on(reference, *flags):
    bits = (getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}") for flag in flags)
    return not any(reference.opt.disableflags & int(bit) for bit in bits)


def _same_rotations(ours, theirs, label, tolerance):
    for our_quat, their_quat in zip(ours, theirs, strict=True):
        close(quat_to_matrix(our_quat), quat_to_matrix(their_quat), label, tolerance)


def _compare_keyframes(model, reference, tolerance):
    assert [key.name for key in model.keyframes] == _names(reference.key, len(model.keyframes))
    for row, key in enumerate(model.keyframes):
        expected, difference = reference.key(row), np.zeros(reference.nv)
        qpos = expected.qpos.copy()
        mujoco.mj_normalizeQuat(reference, qpos)
        mujoco.mj_differentiatePos(reference, difference, 1, key.qpos.copy(), qpos)
        np.testing.assert_allclose(difference, 0, atol=tolerance)
        for name in ("time", "qvel", "ctrl", "act"):
            close(getattr(key, name), getattr(expected, name), f"key {name}")
        close(key.mocap_pos.ravel(), expected.mpos, "key mpos")
        _same_rotations(key.mocap_quat, expected.mquat.reshape(-1, 4), "key mquat", 1e-9)


def _compare_sites(model, reference, tolerance):
    assert list(model.site.name) == _names(reference.site, reference.nsite)
    close(model.site.body, reference.site_bodyid, "site body")
    close(model.site.pos, reference.site_pos, "site pos", tolerance)
    _same_rotations(model.site.quat, reference.site_quat, "site quat", tolerance)


def _names(accessor, count):
    return [accessor(row).name for row in range(count)]


def _limits(limited, ranges):
    return np.where(limited[:, None], ranges, [-np.inf, np.inf])


def _clamped(solimp):
    rows = np.clip(solimp, [1e-4, 1e-4, 0, 1e-4, 1], [0.9999, 0.9999, np.inf, 0.9999, np.inf])
    for row in (row for row in rows if row[2] == 0):
        row[:3] = row[:2].mean(), row[:2].mean(), 0.001
    return rows


def _compare_bodies(model, reference, tolerance):
    body, has_passive_forces = (
        model.body,
        _is_on(reference, "spring") or _is_on(reference, "damper"),
    )
    assert list(body.name) == _names(reference.body, reference.nbody)
    close(body.parent, reference.body_parentid, "parent")
    close(body.pos, reference.body_pos, "body pos", tolerance)
    close(body.mocap, reference.body_mocapid, "mocap")
    close(np.abs((body.quat * reference.body_quat).sum(axis=1)), np.ones(len(body)), "body quat")
    close(body.gravity_compensation, reference.body_gravcomp * has_passive_forces, "gravcomp")
    close(body.joint_count, reference.body_jntnum, "joint count")
    jointed = body.joint_count > 0
    close(body.joint_start[jointed], reference.body_jntadr[jointed], "joint start")
    last_own = reference.body_dofadr + reference.body_dofnum - 1
    close(body.last_dof, np.maximum(last_own[reference.body_weldid], -1), "last dof")
    for row in range(len(body)):
        label = f"body {row} {body.name[row]}"
        close(body.mass[row], reference.body_mass[row], f"mass of {label}", tolerance)
        axes = quat_to_matrix(reference.body_iquat[row])
        tensor = axes * reference.body_inertia[row] @ axes.T
        expected = tensor[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        np.testing.assert_allclose(
            body.inertia[row], expected, 0, tolerance * tensor.max(), err_msg=label
        )
        close(body.com[row], reference.body_ipos[row], f"com of {label}", tolerance)
        close(body.invweight[row], reference.body_invweight0[row], f"weight of {label}", tolerance)


def _compare_joints(model, reference, tolerance):
    joint, dof = model.joint, model.dof
    assert list(joint.name) == _names(reference.joint, reference.njnt)
    renamed = {"body": "bodyid", "qpos_start": "qposadr", "dof_start": "dofadr"}
    for name in (*renamed, "type", "pos", "axis", "margin", "solref"):
        close(getattr(joint, name), getattr(reference, f"jnt_{renamed.get(name, name)}"), name)
    close(joint.solimp, _clamped(reference.jnt_solimp), "joint solimp")
    limits = _limits(reference.jnt_limited, reference.jnt_range)
    limits[joint.type == JointType.BALL, 0] = -np.inf
    close(joint.range, limits, "joint range")
    springs = reference.jnt_stiffness * _is_on(reference, "spring")
    close(joint.stiffness, springs, "stiffness", tolerance)
    for ours, theirs in (
        (model.coordinate.qpos0, reference.qpos0),
        (model.coordinate.spring, reference.qpos_spring),
    ):
        difference = np.zeros(reference.nv)
        mujoco.mj_differentiatePos(reference, difference, 1, ours.copy(), theirs)
        np.testing.assert_allclose(difference, 0, atol=tolerance)
    renamed = {"body": "bodyid", "joint": "jntid", "parent": "parentid"}
    for name, theirs in renamed.items():
        close(getattr(dof, name), getattr(reference, f"dof_{theirs}"), name)
    armature, damping = _through_gears(reference, "joint", dof.joint)
    close(dof.armature, reference.dof_armature + armature, "armature")
    dampers = (reference.dof_damping + damping) * _is_on(reference, "damper")
    close(dof.damping, dampers, "damping", tolerance)
    friction = reference.dof_frictionloss * _is_on(reference, "frictionloss", "constraint")
    close(dof.friction_loss, friction, "friction loss")
    close(dof.friction_solref, reference.dof_solref, "friction solref")
    close(dof.friction_solimp, _clamped(reference.dof_solimp), "friction solimp")
    limits = _limits(reference.jnt_actfrclimited, reference.jnt_actfrcrange)
    close(dof.actuation_range, limits[dof.joint], "actuation range")
    close(dof.actuated_compensation, reference.jnt_actgravcomp[dof.joint], "actuatorgravcomp")
    np.testing.assert_allclose(dof.invweight, reference.dof_invweight0, tolerance)


def _through_gears(reference, kind, targets):
    """The armature and the damping that actuators add to each of these joints or tendons."""
    is_on_tendon = reference.actuator_trntype == mujoco.mjtTrn.mjTRN_TENDON
    drives = np.equal.outer(targets, reference.actuator_trnid[:, 0])
    shares = drives * (is_on_tendon == (kind == "tendon")) * reference.actuator_gear[:, 0] ** 2
    return shares @ reference.actuator_armature, shares @ reference.actuator_damping


def _dense(model, table, row):
    run = slice(table.term_start[row], table.term_start[row] + table.term_count[row])
    jacobian = np.zeros(len(model.dof))
    jacobian[model.term.dof[run]] = model.term.coefficient[run]
    return jacobian, model.term.qpos[run], model.term.coefficient[run]


def _state(reference, travel):
    """A random motion, at qpos0 or `travel` away from it."""
    data, rng = mujoco.MjData(reference), np.random.default_rng(0)
    data.qvel = rng.normal(size=reference.nv)
    data.ctrl = 0.2 * rng.normal(size=reference.nu)
    data.act = 0.2 * rng.normal(size=reference.na)
    mujoco.mj_integratePos(reference, data.qpos, rng.normal(size=reference.nv), travel)
    mujoco.mj_fwdPosition(reference, data)
    mujoco.mj_fwdVelocity(reference, data)
    mujoco.mj_fwdActuation(reference, data)
    return data


def _moments(reference, data, kind):
    """The dense Jacobian of the tendons' or the actuators' lengths."""
    speeds, columns = data.qvel.copy(), []
    for unit in (*np.eye(reference.nv), speeds):
        data.qvel = unit
        mujoco.mj_fwdVelocity(reference, data)
        columns.append(getattr(data, f"{kind}_velocity").copy())
    return np.transpose(columns)[:, :-1]


def _compare_terms(model, table, reference, kind, tolerance):
    """Terms hold the moments at qpos0, and name every dof that has one in another pose."""
    reference = copy.copy(reference)
    reference.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    data = _state(reference, 0.3)
    at_rest, elsewhere = (_moments(reference, each, kind) for each in (_state(reference, 0), data))
    for row in range(len(table)):
        run = slice(table.term_start[row], table.term_start[row] + table.term_count[row])
        jacobian, qpos, coefficients = _dense(model, table, row)
        close(jacobian, at_rest[row], f"moments of {kind} {row}", tolerance)
        np.testing.assert_allclose(np.delete(elsewhere[row], model.term.dof[run]), 0, atol=1e-9)
        if len(qpos) and (qpos >= 0).all():
            close(data.qpos[qpos] @ coefficients, getattr(data, f"{kind}_length")[row], "length")
        else:
            assert (qpos == -1).all()
            assert (np.diff(model.term.dof[run]) > 0).all()


def _compare_tendons(model, reference, tolerance):
    tendon, data = model.tendon, _state(reference, 0.3)
    assert list(tendon.name) == _names(reference.tendon, reference.ntendon)
    renamed = {"spring_range": "lengthspring", "solref": "solref_lim", "invweight": "invweight0"}
    for name in (*renamed, "margin", "length0"):
        theirs = getattr(reference, f"tendon_{renamed.get(name, name)}")
        close(getattr(tendon, name), theirs, name, tolerance)
    close(tendon.stiffness, reference.tendon_stiffness * _is_on(reference, "spring"), "stiffness")
    damping = reference.tendon_damping + _through_gears(reference, "tendon", range(len(tendon)))[1]
    close(tendon.damping, damping * _is_on(reference, "damper"), "tendon damping")
    friction = reference.tendon_frictionloss * _is_on(reference, "frictionloss", "constraint")
    close(tendon.friction_loss, friction, "tendon friction loss")
    close(tendon.friction_solref, reference.tendon_solref_fri, "tendon friction solref")
    close(tendon.friction_solimp, _clamped(reference.tendon_solimp_fri), "tendon friction solimp")
    close(tendon.solimp, _clamped(reference.tendon_solimp_lim), "tendon solimp")
    limited = reference.tendon_limited * _is_on(reference, "limit", "constraint")
    close(tendon.range, _limits(limited, reference.tendon_range), "tendon range")
    _compare_terms(model, tendon, reference, "ten", tolerance)
    spans = data.site_xpos[model.segment.site_a] - data.site_xpos[model.segment.site_b]
    lengths = np.linalg.norm(spans, axis=1) * model.segment.weight
    for row in np.flatnonzero(tendon.segment_count * (tendon.wrap_count == 0)):
        own = lengths[tendon.segment_start[row] :][: tendon.segment_count[row]]
        close(own.sum(), data.ten_length[row], "path length")


def _compare_equalities(model, reference, tolerance):
    equality = model.equality
    is_on = _is_on(reference, "equality", "constraint")
    ids = np.flatnonzero(reference.eq_active0 * is_on)
    close(equality.type, reference.eq_type[ids], "equality type")
    close(equality.solref, reference.eq_solref[ids], "equality solref")
    close(equality.solimp, _clamped(reference.eq_solimp[ids]), "equality solimp")
    for row, each in enumerate(ids):
        numbers, kind = reference.eq_data[each], equality.type[row]
        objects = [reference.eq_obj1id[each], reference.eq_obj2id[each]]
        points, quats = numbers[:6].reshape(2, 3), [numbers[6:10], (1, 0, 0, 0)]
        if reference.eq_objtype[each] == mujoco.mjtObj.mjOBJ_SITE:
            points, quats = reference.site_pos[objects], reference.site_quat[objects]
            objects = reference.site_bodyid[objects]
        elif kind == EqualityType.WELD:
            points = points[::-1]
        close([equality.first[row], equality.second[row]], objects, "equality objects")
        if kind in (EqualityType.JOINT, EqualityType.TENDON):
            close(equality.polynomial[row], numbers[:5], "polycoef")
            continue
        close([equality.first_pos[row], equality.second_pos[row]], points, "anchors", tolerance)
        if kind == EqualityType.WELD:
            ours = [equality.first_quat[row], equality.second_quat[row]]
            _same_rotations(ours, quats, "weld frames", tolerance)
            close(equality.torque_scale[row], numbers[10], "torque scale")


def _compare_actuators(model, reference, tolerance):
    actuator, activation, data = model.actuator, model.activation, _state(reference, 0.1)
    assert list(actuator.name) == _names(reference.actuator, reference.nu)
    limited = reference.actuator_ctrllimited * _is_on(reference, "clampctrl")
    close(actuator.ctrl_range, _limits(limited, reference.actuator_ctrlrange), "ctrl range")
    close(actuator.activation, reference.actuator_actadr, "activation")
    close(activation.actuator, np.flatnonzero(actuator.activation >= 0), "stateful actuators")
    limits = _limits(reference.actuator_actlimited, reference.actuator_actrange)
    close(activation.range, limits[activation.actuator], "activation range")
    _compare_terms(model, actuator, reference, "actuator", tolerance)
    varies = actuator.transmission != TransmissionType.LINEAR
    close(actuator.target[varies], reference.actuator_trnid[varies, 0], "target")
    close(actuator.gear, reference.actuator_gear, "gear")
    on_site = actuator.transmission == TransmissionType.SITE
    close(actuator.reference_site, np.where(on_site, reference.actuator_trnid[:, 1], -1), "refsite")

    inputs, step = np.clip(data.ctrl, *actuator.ctrl_range.T), reference.opt.timestep
    rate = activation.gain * inputs[activation.actuator] - activation.decay * data.act
    exact = -np.expm1(-step * activation.decay) / np.maximum(activation.decay, 1e-300)
    after = np.clip(data.act + rate * np.where(activation.exact, exact, step), *activation.range.T)
    inputs[activation.actuator] = np.where(activation.early, after, data.act)
    state = np.column_stack([np.ones(len(actuator)), data.actuator_length, data.actuator_velocity])
    force = (actuator.gain * state).sum(axis=1) * inputs + (actuator.bias * state).sum(axis=1)
    close(np.clip(force, *actuator.force_range.T), data.actuator_force, "force", tolerance)
    is_off = reference.opt.disableactuator >> reference.actuator_group[activation.actuator] & 1
    is_live = (is_off == 0) & _is_on(reference, "actuation")
    close(rate, data.act_dot * is_live, "rate of activation")


def _compare_fluid_shapes(model, reference, tolerance):
    fluid, expected = model.fluid_shape, []
    if model.physics.density or model.physics.viscosity:
        for body in np.flatnonzero((model.body.last_dof >= 0) & (reference.body_mass > 0)):
            geoms = np.flatnonzero(
                (reference.geom_bodyid == body) & (reference.geom_fluid[:, 0] > 0)
            )
            expected += [(body, geom) for geom in geoms] or [(body, None)]
    close(fluid.body, [body for body, _ in expected], "fluid bodies")
    for row, (body, geom) in enumerate(expected):
        assert fluid.ellipsoid[row] == (geom is not None)
        if geom is None:
            moments = reference.body_inertia[body]
            size = np.sqrt(
                1.5 * np.maximum(moments.sum() - 2 * moments, 1e-15) / reference.body_mass[body]
            )
            pos, quat = reference.body_ipos[body], reference.body_iquat[body]
        else:
            size, pos, quat = (
                reference.geom_aabb[geom, 3:],
                reference.geom_pos[geom],
                reference.geom_quat[geom],
            )
            if reference.geom_type[geom] == GeomType.MESH:
                size = reference.geom_size[geom]
            close(fluid.coefficients[row], reference.geom_fluid[geom, 1:6], "fluid coefficients")
            close(fluid.added_mass[row], reference.geom_fluid[geom, 6:9], "added mass", 1e-5)
            close(fluid.added_inertia[row], reference.geom_fluid[geom, 9:], "added inertia", 1e-5)
        close(fluid.pos[row], pos, "fluid pos", tolerance)
        close(fluid.size[row], size, "fluid size", 10 * tolerance)
        _same_rotations([fluid.quat[row]], [quat], "fluid axes", 1e-3)


def _allowed_contacts(reference):
    """With margins that span the scene, MuJoCo lists a contact for every pair that it allows."""
    widened = copy.copy(reference)
    is_ground = reference.geom_type <= GeomType.HEIGHTFIELD
    widened.geom_type = np.where(is_ground, GeomType.PLANE, GeomType.SPHERE)
    widened.geom_rbound[is_ground] = 0
    widened.geom_margin += SPAN / 2
    widened.body_margin += SPAN / 2
    widened.pair_margin += SPAN
    widened.opt.o_margin += SPAN
    widened.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    data = mujoco.MjData(widened)
    mujoco.mj_kinematics(widened, data)
    mujoco.mj_collision(widened, data)
    welds = reference.body_weldid[reference.geom_bodyid]
    movers = np.where(reference.body_dofnum[welds] > 0, welds, 0)
    moving = [each for each in data.contact if len(set(movers[each.geom])) > 1]
    return sorted(moving, key=lambda contact: sorted(contact.geom))


def _compare_collisions(model, reference, tolerance):
    contacts, types = _allowed_contacts(reference), reference.geom_type
    ids = np.unique([contact.geom for contact in contacts]).astype(int)
    geom, pair = model.geom, model.pair
    assert list(geom.name) == [reference.geom(each).name for each in ids]
    close(geom.type, types[ids], "geom type")
    close(geom.body, reference.geom_bodyid[ids], "geom body")
    ours = [(ids[a], ids[b]) for a, b in zip(pair.geom_a, pair.geom_b, strict=True)]
    assert sorted(map(sorted, ours)) == [sorted(contact.geom) for contact in contacts]
    assert all((types[a], a) < (types[b], b) for a, b in ours)
    if ours:
        order = sorted(range(len(ours)), key=lambda row: sorted(ours[row]))
        expected = [contacts[place] for place in np.argsort(order)]
        close(pair.condim, [contact.dim for contact in expected], "condim")
        close(pair.friction, [contact.friction for contact in expected], "friction")
        close(pair.solref, [contact.solref for contact in expected], "pair solref")
        of_friction = [c.solreffriction if c.solreffriction.any() else c.solref for c in expected]
        close(pair.friction_solref, of_friction, "solref of friction")
        close(pair.solimp, _clamped([contact.solimp for contact in expected]), "pair solimp")
        close(pair.margin, [contact.includemargin - SPAN for contact in expected], "margin", 1e-8)
    for row, each in enumerate(ids):
        _compare_shape(model, row, reference, each, tolerance)


def _compare_shape(model, row, reference, index, tolerance):
    geom, theirs = model.geom, reference.geom(index)
    rotation, their_rotation = quat_to_matrix(geom.quat[row]), quat_to_matrix(theirs.quat)
    if geom.type[row] == GeomType.MESH:
        hull = geom.hull[row]
        vertices = model.vertex.pos[model.hull.vertex_start[hull] :][
            : model.hull.vertex_count[hull]
        ]
        ours = vertices @ rotation.T + geom.pos[row]
        mesh = reference.mesh(theirs.dataid[0])
        points = reference.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        points = points @ their_rotation.T + theirs.pos
        directions = np.random.default_rng(0).normal(size=(3, 100))
        close((ours @ directions).max(axis=0), (points @ directions).max(axis=0), "support", 1e-4)
        return
    close(geom.pos[row], theirs.pos, "geom pos", tolerance)
    close(rotation, their_rotation, "geom rotation", tolerance)
    if geom.type[row] == GeomType.HEIGHTFIELD:
        _compare_heightfield(model, row, reference.hfield(theirs.dataid[0]))
    elif geom.type[row] != GeomType.PLANE:
        count = {GeomType.SPHERE: 1, GeomType.CAPSULE: 2, GeomType.CYLINDER: 2}.get(
            geom.type[row], 3
        )
        close(geom.size[row], [*theirs.size[:count], 0, 0][:3], "geom size", tolerance)
        close(geom.bounding_box[row], reference.geom_aabb[index, 3:], "bounding box", tolerance)
        close(geom.bounding_radius[row], theirs.rbound[0], "bounding radius", tolerance)


def _compare_heightfield(model, row, theirs):
    field, grids = model.geom.heightfield[row], model.heightfield
    shape = grids.row_count[field], grids.column_count[field]
    heights = model.height.z[grids.start[field] :][: np.prod(shape)].reshape(shape)
    x, y, height, base = theirs.size
    close(heights, theirs.data * height, "heights", 1e-6)
    close(model.geom.size[row], (x, y, base), "heightfield size")
    corner = (x, y, max(base, heights.max()))
    close(model.geom.bounding_box[row], corner, "heightfield box")
    close(model.geom.bounding_radius[row], np.linalg.norm(corner), "heightfield radius")
