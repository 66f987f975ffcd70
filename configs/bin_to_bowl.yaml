version: 1
name: Bin to bowl
description: >
  An arm with a mounted gripper plans its way over a wall and into a bin. It grips the mesh that
  lies there, which is one of eight, and plans back with it to a bowl.
seed: 1

scene:
  n_envs: 256
  entities:
    arm: {type: MJCF, file: xml/workcell/arm.xml, gravity_compensation: 1}
    gripper: {type: MJCF, file: xml/workcell/gripper.xml, gravity_compensation: 1}
    ground: {type: Plane}
    wall: {type: Box, size: [0.5, 0.02, 0.45], pos: [0.55, 0, 0.225], fixed: true}
    bin: {type: Mesh, file: meshes/workcell/bin.obj, pos: [0.45, -0.3, 0], fixed: true}
    bowl: {type: Mesh, file: meshes/workcell/bowl.obj, pos: [0.45, 0.3, 0], fixed: true}
    block:
      type: OneOf
      morphs:
        - {type: Mesh, file: meshes/workcell/block0.obj}
        - {type: Mesh, file: meshes/workcell/block1.obj}
        - {type: Mesh, file: meshes/workcell/block2.obj}
        - {type: Mesh, file: meshes/workcell/block3.obj}
        - {type: Mesh, file: meshes/workcell/block4.obj}
        - {type: Mesh, file: meshes/workcell/block5.obj}
        - {type: Mesh, file: meshes/workcell/block6.obj}
        - {type: Mesh, file: meshes/workcell/block7.obj}
  attachments: {gripper: arm/flange}

vary:
  x: {uniform: [0.38, 0.52]}
  y: {uniform: [-0.36, -0.24]}
  yaw: {uniform: [-0.7, 0.7]}

plots:
  block height (m): bodies.block.position.z

stages:
  - name: Fill the bins
    type: set
    bodies:
      block: {position: [x, y, 0.012], euler: [0, 0, degrees(yaw)]}
    joints:
      pan: {position: 0.6}
      lift: {position: 0.2}
      elbow: {position: 1.5}
      pitch: {position: 1.44}

  - &open {name: Open, type: grip, joints: [left, right], width: 0.09, seconds: 0.3}

  - &arm
    name: Plan into the bin
    type: reach
    motion: plan
    entity: arm
    joints: [pan, lift, elbow, roll, pitch, twist]
    link: gripper/palm
    local_point: [0, 0, 0.1]  # between the pads
    relative_to: block
    pos: [0, 0, 0.025]
    quat: [0, cos(yaw / 2), sin(yaw / 2), 0]  # down, and turned with the block
    seconds: 4

  - {name: Grip, type: grip, joints: [left, right], force: 15, seconds: 0.8}

  - <<: *arm
    name: Plan to the bowl
    holding: block
    relative_to: bowl
    pos: [0, 0, 0.06]
    seconds: 5

  - {<<: *open, name: Let go, seconds: 0.5}

  - <<: *arm
    name: Withdraw
    motion: line
    relative_to: bowl
    pos: [0, 0, 0.25]
    seconds: 1
    criteria:
      in the bowl:
        of: norm(bodies.block.position - bodies.bowl.position)
        max: 0.07
        unit: m
