<mujoco model="cartpole">
  <option timestep="0.02" integrator="RK4">
    <flag contact="disable"/>
  </option>
  <worldbody>
    <geom name="rail" type="capsule" size="0.015" fromto="-2 0 1 2 0 1" rgba="0.6 0.6 0.65 1"/>
    <body name="cart" pos="0 0 1">
      <joint name="slider" type="slide" axis="1 0 0" range="-1.8 1.8" damping="0.1"/>
      <geom type="box" size="0.15 0.08 0.06" mass="1" rgba="0.55 0.45 0.8 1"/>
      <!-- At an angle of 0 the pole hangs down. -->
      <body name="pole">
        <joint name="hinge" axis="0 1 0" damping="0.002"/>
        <geom type="capsule" size="0.02" fromto="0 0 0 0 0 -0.8" mass="0.2" rgba="0.9 0.7 0.3 1"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="push" joint="slider" gear="12" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
