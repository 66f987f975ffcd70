# A file in format 1, which every later release must still run. Do not update it.
version: 1
scene:
  backend: cpu
  n_envs: 3
  sim_options: {dt: 0.01, substeps: 2, gravity: [0, 0, -9.81]}
  rigid_options: {integrator: discrete, enable_self_collision: false}
  entities:
    ground: {type: Plane}
    gantry: {type: MJCF, file: gantry.xml}
    crate: {type: Box, size: [0.1, 0.1, 0.1], pos: [2, 0, 0.05], euler: [0, 0, 45]}
stages:
  - name: spread out
    type: reach
    entity: gantry
    link: tool
    joints: [x, y]
    pos: [[0.1, 0.0, 0.8], [0.2, 0.1, 0.8], [0.3, -0.2, 0.8]]
    quat: [1, 0, 0, 0]
    pos_tol: 1e-4
    rot_tol: 1e-3
    steps: 100
    criteria:
      ik_position_residual: {max: 1e-4}
      ik_rotation_residual: {max: 1e-3}
      position_error: {max: 1e-3}
      orientation_error: {max: 1e-3}
  - type: command
    envs_idx: [2, 0]
    entity: gantry
    joints: [on]
    position: [[0.04], [0.02]]
    steps: 100
    criteria:
      joint_error: {max: 1e-3}
      position_error: {max: 1e-3}
      untouched_motion: {max: 1e-3}
      retained_error_change: {max: 1e-3}
  - type: reset
    envs_idx: [1]
    keyframe: parked
  - type: wait
    envs_idx: [0, 1]
    steps: 10
    criteria:
      untouched_motion: {max: 1e-3}
