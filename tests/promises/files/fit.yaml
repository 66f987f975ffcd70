version: 1
model: pendulum.xml
log: swing.csv
window: 0.5
fit:
  - {link: bob, parameter: mass, start: 0.8}
  - {joint: swing, parameter: damping}
