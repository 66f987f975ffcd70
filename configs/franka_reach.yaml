# Four Franka arms reach four poses by inverse kinematics and position control. Two of them then
# get new targets, and the other two must keep theirs. Units are metres, radians and seconds.
version: 1

scene:
  n_envs: 4
  sim_options: {dt: 0.01, substeps: 2}
  entities:
    ground: {type: Plane}
    franka: {type: MJCF, file: xml/franka_emika_panda/panda.xml}

stages:
  - name: Reach four targets
    type: reach
    entity: franka
    link: hand
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    pos:
      - [0.42, -0.12, 0.35]
      - [0.48, -0.04, 0.40]
      - [0.48, 0.06, 0.32]
      - [0.40, 0.14, 0.38]
    quat: [0, 1, 0, 0]  # wxyz: the hand points down
    steps: 180
    criteria:
      ik_position_residual: {max: 0.0005}
      ik_rotation_residual: {max: 0.005}
      position_error: {max: 0.02}
      orientation_error: {max: 0.05}

  - name: Move two arms while the others hold
    type: reach
    envs_idx: [1, 3]
    entity: franka
    link: hand
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    pos:
      - [0.44, -0.16, 0.32]
      - [0.50, 0.12, 0.40]
    quat: [0, 1, 0, 0]
    steps: 180
    criteria:
      ik_position_residual: {max: 0.0005}
      ik_rotation_residual: {max: 0.005}
      position_error: {max: 0.02}
      orientation_error: {max: 0.05}
      untouched_motion: {max: 0.005}
      retained_error_change: {max: 0.002}
