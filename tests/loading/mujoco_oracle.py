"""Compares every table of a compiled model with MuJoCo's compilation of the same file."""

import mujoco
import numpy as np

from lavender_taichi.compiler import compile_model
from lavender_taichi.enums import GeomType
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.transforms import quat_to_matrix


def compiled(path):
    return compile_model(load_mjcf(path))


def close(actual, expected, label="", tolerance=1e-9):
    expected = np.asarray(expected, float)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1e-3)
    np.testing.assert_allclose(actual, expected, tolerance, tolerance * scale, err_msg=label)


def assert_matches_mujoco(path):
    model, reference = compiled(path), mujoco.MjModel.from_xml_path(str(path))
    # MuJoCo holds meshes in float32, and finds principal axes by an iteration that stops early.
    tolerance = 2e-5 if reference.nmesh else 2e-6
    _compare_bodies(model, reference, tolerance)
    _compare_joints(model, reference, tolerance)
    _compare_couplings(model, reference, tolerance)
    _compare_actuators(model, reference, tolerance)
    _compare_collisions(model, reference)
    assert [key.name for key in model.keyframes] == _names(reference.key, len(model.keyframes))
    for key, expected in zip(
        model.keyframes, map(reference.key, range(reference.nkey)), strict=False
    ):
        qpos = expected.qpos.copy()
        mujoco.mj_normalizeQuat(reference, qpos)
        close([key.time, *key.qpos], [*expected.time, *qpos], "key qpos")
        close([*key.qvel, *key.ctrl], [*expected.qvel, *expected.ctrl], "key qvel and ctrl")
    return model


def _names(accessor, count):
    return [accessor(row).name for row in range(count)]


def _limits(limited, ranges):
    return np.where(limited[:, None], ranges, [-np.inf, np.inf])


def _clamped(solimp):
    return np.clip(solimp, [1e-4, 1e-4, 0, 1e-4, 1], [0.9999, 0.9999, np.inf, 0.9999, np.inf])


def _compare_bodies(model, reference, tolerance):
    body = model.body
    assert list(body.name) == _names(reference.body, reference.nbody)
    close(body.parent, reference.body_parentid, "parent")
    close(body.pos, reference.body_pos, "body pos")
    close(np.abs((body.quat * reference.body_quat).sum(axis=1)), np.ones(len(body)), "body quat")
    close(body.gravity_compensation, reference.body_gravcomp, "gravcomp")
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
    for name in (*renamed, "type", "pos", "axis", "stiffness", "margin", "solref"):
        close(getattr(joint, name), getattr(reference, f"jnt_{renamed.get(name, name)}"), name)
    close(joint.solimp, _clamped(reference.jnt_solimp), "joint solimp")
    close(joint.range, _limits(reference.jnt_limited, reference.jnt_range), "joint range")
    for ours, theirs in (
        (model.coordinate.qpos0, reference.qpos0),
        (model.coordinate.spring, reference.qpos_spring),
    ):
        difference = np.zeros(reference.nv)
        mujoco.mj_differentiatePos(reference, difference, 1, ours.copy(), theirs)
        np.testing.assert_allclose(difference, 0, atol=1e-9)
    renamed = {"body": "bodyid", "joint": "jntid", "parent": "parentid"}
    for name in (*renamed, "armature", "damping"):
        close(getattr(dof, name), getattr(reference, f"dof_{renamed.get(name, name)}"), name)
    np.testing.assert_allclose(dof.invweight, reference.dof_invweight0, tolerance)


def _dense(model, table, row):
    run = slice(table.term_start[row], table.term_start[row] + table.term_count[row])
    jacobian = np.zeros(len(model.dof))
    jacobian[model.term.dof[run]] = model.term.coefficient[run]
    return jacobian, model.term.qpos[run], model.term.coefficient[run]


def _moving_state(reference):
    data, rng = mujoco.MjData(reference), np.random.default_rng(0)
    data.qvel = rng.normal(size=reference.nv)
    data.ctrl = rng.normal(size=reference.nu)
    mujoco.mj_integratePos(reference, data.qpos, rng.normal(size=reference.nv), 0.3)
    mujoco.mj_fwdPosition(reference, data)
    mujoco.mj_fwdVelocity(reference, data)
    mujoco.mj_fwdActuation(reference, data)
    return data


def _compare_couplings(model, reference, tolerance):
    tendon, equality, data = model.tendon, model.equality, _moving_state(reference)
    assert list(tendon.name) == _names(reference.tendon, reference.ntendon)
    renamed = {"spring_range": "lengthspring", "solref": "solref_lim"}
    for name in (*renamed, "stiffness", "damping", "margin"):
        close(getattr(tendon, name), getattr(reference, f"tendon_{renamed.get(name, name)}"), name)
    close(tendon.solimp, _clamped(reference.tendon_solimp_lim), "tendon solimp")
    close(tendon.range, _limits(reference.tendon_limited, reference.tendon_range), "tendon range")
    close(tendon.invweight, reference.tendon_invweight0, "tendon invweight", tolerance)
    for row in range(len(tendon)):
        jacobian, qpos, coefficients = _dense(model, tendon, row)
        close(data.qpos[qpos] @ coefficients, data.ten_length[row], "tendon length")
        close(jacobian @ data.qvel, data.ten_velocity[row], "tendon velocity")
    active = reference.eq_active0.astype(bool)
    close(equality.joint_a, reference.eq_obj1id[active], "joint1")
    close(equality.joint_b, reference.eq_obj2id[active], "joint2")
    close(equality.polynomial, reference.eq_data[active, :5], "polycoef")
    close(equality.solref, reference.eq_solref[active], "equality solref")
    close(equality.solimp, _clamped(reference.eq_solimp[active]), "equality solimp")


def _compare_actuators(model, reference, tolerance):
    actuator, data = model.actuator, _moving_state(reference)
    assert list(actuator.name) == _names(reference.actuator, reference.nu)
    for name in ("ctrl", "force"):
        limited, ranges = (
            getattr(reference, f"actuator_{name}{end}") for end in ("limited", "range")
        )
        close(getattr(actuator, f"{name}_range"), _limits(limited, ranges), f"{name} range")
    total = np.zeros(reference.nv)
    for row in range(len(actuator)):
        jacobian, qpos, coefficients = _dense(model, actuator, row)
        state = [1, data.qpos[qpos] @ (coefficients * (qpos >= 0)), jacobian @ data.qvel]
        ctrl = np.clip(data.ctrl[row], *actuator.ctrl_range[row])
        force = actuator.gain[row] @ state * ctrl + actuator.bias[row] @ state
        total += jacobian * np.clip(force, *actuator.force_range[row])
        if reference.actuator_biastype[row]:
            close(actuator.bias[row], reference.actuator_biasprm[row, :3], "bias", tolerance)
    close(total, data.qfrc_actuator, "actuator force", tolerance)


def _compare_collisions(model, reference):
    """With margins that span the scene, MuJoCo lists a contact for every pair that it allows."""
    reference.geom_margin += 100
    reference.body_margin += 100
    reference.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    true_types = reference.geom_type.copy()
    reference.geom_type[true_types != GeomType.PLANE] = GeomType.SPHERE
    data = mujoco.MjData(reference)
    mujoco.mj_kinematics(reference, data)
    mujoco.mj_collision(reference, data)
    reference.geom_type = true_types
    contacts = {tuple(sorted(contact.geom.tolist())): contact for contact in data.contact}
    ids = np.unique(list(contacts)).astype(int)
    geom, pair = model.geom, model.pair
    assert list(geom.name) == [reference.geom(each).name for each in ids]
    close(geom.type, true_types[ids], "geom type")
    close(geom.body, reference.geom_bodyid[ids], "geom body")
    ours = [(ids[a], ids[b]) for a, b in zip(pair.geom_a, pair.geom_b, strict=True)]
    assert sorted(tuple(sorted(each)) for each in ours) == sorted(contacts)
    assert all((true_types[a], a) < (true_types[b], b) for a, b in ours)
    if ours:
        expected = [contacts[tuple(sorted(each))] for each in ours]
        close(pair.condim, [contact.dim for contact in expected], "condim")
        close(pair.friction, [contact.friction[1:4] for contact in expected], "friction")
        close(pair.solref, [contact.solref for contact in expected], "pair solref")
        close(pair.solimp, _clamped([contact.solimp for contact in expected]), "pair solimp")
        close(pair.margin, [contact.includemargin - 200 for contact in expected], "margin", 1e-8)
    for row, each in enumerate(ids):
        _compare_shape(model, row, reference, each)


def _compare_shape(model, row, reference, index):
    geom, theirs = model.geom, reference.geom(index)
    rotation, their_rotation = quat_to_matrix(geom.quat[row]), quat_to_matrix(theirs.quat)
    if geom.type[row] == GeomType.MESH:
        start, count = (
            model.hull.vertex_start[geom.hull[row]],
            model.hull.vertex_count[geom.hull[row]],
        )
        ours = model.vertex.pos[start : start + count] @ rotation.T + geom.pos[row]
        mesh = reference.mesh(theirs.dataid[0])
        points = reference.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        points = points @ their_rotation.T + theirs.pos
        directions = np.random.default_rng(0).normal(size=(3, 100))
        close((ours @ directions).max(axis=0), (points @ directions).max(axis=0), "support", 1e-4)
        return
    close(geom.pos[row], theirs.pos, "geom pos")
    close(rotation, their_rotation, "geom rotation", 1e-7)
    if geom.type[row] != GeomType.PLANE:
        count = {GeomType.SPHERE: 1, GeomType.CAPSULE: 2, GeomType.BOX: 3}[geom.type[row]]
        close(geom.size[row, :count], theirs.size[:count], "geom size")
        close(geom.bounding_box[row], reference.geom_aabb[index, 3:], "bounding box")
        close(geom.bounding_radius[row], theirs.rbound[0], "bounding radius")
