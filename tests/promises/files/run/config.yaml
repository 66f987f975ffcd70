version: 1
seed: 11
scene:
  bodies:
    ball: {type: sphere, radius: 0.1}
  backend: cpu
vary:
  mass: {uniform: [1, 2]}
  force: {grid: [1, 2]}
stages:
- type: set
  gravity: [0, 0, -force / mass]
  seconds: 0.1
  criteria:
    speed:
      of: bodies.ball.linear_velocity.norm
      near: 0.1 * force / mass
      tolerance: 1e-5
batch_size: 2
record: {observe: [bodies.ball.position]}
