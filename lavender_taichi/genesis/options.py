"""Genesis's options, and the library's that they stand for."""

from typing import Any

from lavender_taichi import options as ours
from lavender_taichi.genesis import morphs, renderers, surfaces, textures  # noqa: F401 - here too
from lavender_taichi.genesis.arguments import SOFT, Arguments, Looks, refuse, refused
from lavender_taichi.genesis.constants import integrator

_CONTACTS_PER_PAIR = 5
# Genesis's, which is MuJoCo's. Under our firmer one, a light grasp that slips pries itself open.
_CONTACT_MODEL: dict[str, Any] = {
    "cone": "pyramidal",
    "impratio": 1.0,
    "coulomb_sliding": False,
    "look_ahead": False,
}
_INTEGRATORS = {
    integrator.Euler: "Euler",
    integrator.implicitfast: "implicitfast",
    integrator.approximate_implicitfast: "discrete",
}


class SimOptions(Arguments):
    honoured = {"dt": 0.01, "substeps": 1, "gravity": (0.0, 0.0, -9.81)}
    pinned = {"requires_grad": False}
    ignored = "substeps_local floor_height"


class RigidOptions(Arguments):
    honoured = {
        **dict.fromkeys(["dt", "gravity", "max_collision_pairs", "tolerance"]),
        **dict.fromkeys(["enable_collision", "enable_joint_limit", "enable_self_collision"], True),
        "integrator": integrator.approximate_implicitfast,
        "iterations": 50,
        "noslip_iterations": 0,
        "use_hibernation": False,
        "hibernation_thresh_vel": 1e-3,
        "reserve_friction_loss": False,
    }
    pinned = {
        "enable_neutral_collision": False,
        "enable_adjacent_collision": False,
        "disable_constraint": False,
        "constraint_timeconst": 0.01,
        "contact_resolve_time": None,
        "hibernation_thresh_acc": 0.01,
        "enable_multi_contact": True,
        "enable_mujoco_compatibility": False,
    }
    ignored = """constraint_solver ls_iterations ls_tolerance noslip_tolerance sparse_solve
        prefer_parallel_linesearch use_contact_island box_box_detection use_gjk_collision
        broadphase_traversal multiplier_collision_broad_phase max_dynamic_constraints
        IK_max_targets batch_links_info batch_joints_info batch_dofs_info"""


class VisOptions(Arguments):
    honoured = {"rendered_envs_idx": None, "env_separate_rigid": False, "shadow": True}
    pinned = {"segmentation_level": "link"}
    ignored = """show_world_frame world_frame_size show_link_frame link_frame_size show_cameras
        plane_reflection background_color ambient_light lights contact_force_scale
        visualize_mpm_boundary visualize_sph_boundary visualize_pbd_boundary render_particle_as
        particle_size_scale n_support_neighbors"""


class ViewerOptions(Arguments):
    honoured = {"max_FPS": 60}
    ignored = """res run_in_thread refresh_rate camera_pos camera_lookat camera_up camera_fov
        enable_help_text enable_default_keybinds"""


class ProfilingOptions(Looks): ...


FEMOptions, MPMOptions, PBDOptions, SFOptions, SPHOptions, ToolOptions = (
    refused(f"{solver}Options", SOFT) for solver in ("FEM", "MPM", "PBD", "SF", "SPH", "Tool")
)
LegacyCouplerOptions, SAPCouplerOptions, IPCCouplerOptions = (
    refused(f"{kind}CouplerOptions", SOFT) for kind in ("Legacy", "SAP", "IPC")
)


def translated(sim: SimOptions, rigid: RigidOptions, vis: VisOptions) -> dict[str, Any]:
    """As the arguments of the library's `Scene`. The rigid solver's own `dt` and gravity win."""
    if rigid.integrator not in _INTEGRATORS:
        refuse(f"RigidOptions.integrator={rigid.integrator!r}", "give one of gs.integrator")
    return {
        "sim_options": ours.SimOptions(
            **sim.stated("dt substeps gravity") | rigid.stated("dt gravity")
        ),
        "rigid_options": ours.RigidOptions(
            **rigid.stated("enable_collision enable_joint_limit enable_self_collision"),
            **rigid.stated("iterations tolerance noslip_iterations reserve_friction_loss"),
            integrator=_INTEGRATORS[rigid.integrator],
            max_contacts=rigid.max_collision_pairs
            and _CONTACTS_PER_PAIR * rigid.max_collision_pairs,
            enable_sleep=rigid.use_hibernation,
            sleep_tolerance=rigid.hibernation_thresh_vel,
            keep_accelerations=True,
            **_CONTACT_MODEL,
        ),
        "vis_options": ours.VisOptions(**vis.stated("rendered_envs_idx env_separate_rigid shadow")),
    }
