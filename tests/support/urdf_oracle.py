"""MuJoCo's own import of a URDF, and a MuJoCo twin of one of our compiled models."""

import mujoco
import numpy as np

from lavender_taichi.core.enums import GeomType


def imported(path, package_root=""):
    text = path.read_text(encoding="utf-8").replace("package://", f"{package_root}/")
    spec = mujoco.MjSpec.from_string(text)
    spec.modelfiledir = str(path.parent)
    spec.compiler.balanceinertia, spec.compiler.fusestatic = True, False
    return spec.compile()


def twin(model):
    """Built from the compiled tables alone, with the same pairs and constraint parameters."""
    spec = mujoco.MjSpec()
    spec.compiler.degree, spec.compiler.inertiafromgeom = False, 0
    spec.option.timestep, spec.option.impratio = model.physics.timestep, model.physics.impratio
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    bodies, table = [spec.worldbody], model.body
    for row in range(1, len(table)):
        body = bodies[table.parent[row]].add_body(pos=table.pos[row], quat=table.quat[row])
        body.name, body.explicitinertial = f"body {row}", True
        body.mass, body.ipos = table.mass[row], table.com[row]
        if table.inertia[row].any():
            body.fullinertia = table.inertia[row]
        bodies.append(body)
    _add_joints(spec, bodies, model)
    _add_contacts(spec, bodies, model)
    return spec.compile()


def _add_joints(spec, bodies, model):
    joint, equality = model.joint, model.equality
    for row, dof in enumerate(joint.dof_start):
        added = bodies[joint.body[row]].add_joint(
            name=joint.name[row],
            type=int(joint.type[row]),
            axis=joint.axis[row],
            damping=model.dof.damping[dof],
            frictionloss=model.dof.friction_loss[dof],
            solref_limit=joint.solref[row],
            solimp_limit=joint.solimp[row],
        )
        if joint.type[row] >= mujoco.mjtJoint.mjJNT_SLIDE.value:
            added.ref = model.coordinate.qpos0[joint.qpos_start[row]]
        if np.isfinite(joint.range[row]).all():
            added.range = joint.range[row]
    for row in range(len(equality)):
        spec.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT,
            name1=joint.name[equality.first[row]],
            name2=joint.name[equality.second[row]] if equality.second[row] >= 0 else "",
            data=np.pad(equality.polynomial[row], (0, mujoco.mjNEQDATA - 5)),
            solref=equality.solref[row],
            solimp=equality.solimp[row],
        )


def _add_contacts(spec, bodies, model):
    geom, pair = model.geom, model.pair
    for row, hull in enumerate(geom.hull):
        added = bodies[geom.body[row]].add_geom(
            name=str(row), type=int(geom.type[row]), pos=geom.pos[row], quat=geom.quat[row]
        )
        added.contype = added.conaffinity = 0
        added.size = (1, 1, 1) if geom.type[row] == GeomType.PLANE else geom.size[row]
        if geom.type[row] == GeomType.MESH:
            points = model.vertex.pos[model.hull.vertex_start[hull] :]
            points = points[: model.hull.vertex_count[hull]]
            added.meshname = spec.add_mesh(name=str(row), uservert=points.ravel()).name
    for row in range(len(pair)):
        spec.add_pair(
            geomname1=str(pair.geom_a[row]),
            geomname2=str(pair.geom_b[row]),
            friction=pair.friction[row],
            solref=pair.solref[row],
            solimp=pair.solimp[row],
        )


def at(reference, qpos):
    data = mujoco.MjData(reference)
    data.qpos = qpos
    mujoco.mj_forward(reference, data)
    return data


def mass_matrix(reference, data):
    matrix = np.zeros((reference.nv, reference.nv))
    mujoco.mj_fullM(reference, data, matrix)
    return matrix


def servo(model, reference, data, target, seconds):
    """The positions at each step under `control_dofs_position`, for the last `len(target)` dofs.

    A servo is implicit, so it adds to the mass matrix: less so, as its limit scales it down.
    """
    own, h = slice(-len(target), None), reference.opt.timestep
    kp, kv, (low, high) = model.dof.kp[own], model.dof.kv[own], model.dof.force_range[own].T
    added, path = h * kv + h * h * kp, []
    reference.dof_simplenum = 0  # or MuJoCo would not look at the armature again
    for _ in range(round(seconds / h)):
        demand = kp * (target - data.qpos[own]) - kv * data.qvel[own]
        data.qfrc_applied[own] = np.clip(demand, low, high)
        reference.dof_armature[own] = added / np.maximum(np.abs(demand) / high, 1)
        mujoco.mj_step(reference, data)
        path.append(data.qpos[own].copy())
    return np.array(path)
