version: 1
scene:
  name: workshop
  up: y
  n_envs: 2
  sim_options: {dt: 0.02, substeps: 4}
  rigid_options: {cone: pyramidal}
  entities:
    crate:
      type: Box
      size: [0.1, 0.2, 0.3]
      pos: [3, 1, 0]
      euler: [0, 45, 0]
  bodies:
    ground: {type: plane, position: [0, -1, 0], friction: [0.8]}
    hills:
      type: heightfield
      heights:
      - [0, 0.1, 0.25]
      - [0.5, -0.3, 0]
      size: [2, 1]
      position: [9, 0, 0]
    crank:
      type: box
      size: [0.1, 0.02, 0.02]
      position: [0.05, 0, 0]
      color: [1, 0, 0]
    rod:
      type: capsule
      radius: 0.01
      length: 0.3
      position: [0.25, 0, 0]
      euler: [0, 0, 90]
    piston: {type: sphere, radius: 0.03, position: [0.4, 0, 0], friction: [0.8, 0.6]}
    cap:
      type: cylinder
      radius: 0.03
      length: 0.01
      position: [0.45, 0, 0]
      mass: 0.1
  joints:
    'on': {type: revolute, child: crank, anchor: [0, 0, 0]}
    big end:
      type: revolute
      parent: crank
      child: rod
      anchor: [0.1, 0, 0]
      pd: {kp: 1, kd: 0}
    'no': {type: revolute, parent: rod, child: piston, limits: [-.inf, 2]}
    stroke: {type: prismatic, child: piston}
    glue: {type: fixed, parent: piston, child: cap}
  sites:
    tip: {body: cap, position: [0.01, 0, 0]}
  tendons:
    cable:
      type: fixed_tendon
      joints: {'on': 1, 'no': -0.5}
      damping: 0.1
  actuators:
    motor: {target: 'on', mode: velocity, kd: 5}
  sensors:
    cap.imu:
      type: imu
      body: cap
      sensor: {noise: 0.002}
    encoders:
      type: joint_sensor
      joints: ['on', 'no']
      sensor:
        noise: {velocity: 0.1}
    lidar: {type: rangefinder, site: tip, fan: [3, 1.5]}
    skin: {type: tactile, site: tip, size: [0.02, 0.02], cells: [2, 2]}
    wrist: {type: force_torque, site: tip}
    bumper: {type: contact_sensor, body: cap}
    scan: {type: height_scan, site: tip, size: [1, 1]}
