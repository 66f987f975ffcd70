version: 1
scene:
  entities:
    ground: {type: Terrain, height_field: [[0, 1], [2, 3e1]]}
    can: {type: Cylinder, radius: 0.1, height: 0.2}
    egg: {type: Ellipsoid, size: [0.1, 0.1, 0.2]}
    arm: {type: URDF, file: robot.urdf, fixed: false, package_root: vendor, scale: 2}
stages:
  - {type: command, entity: arm, joints: [tip], position: [1]}
