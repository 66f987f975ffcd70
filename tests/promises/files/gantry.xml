<mujoco model="gantry">
  <worldbody>
    <body name="bridge" pos="0 0 1">
      <joint name="x" type="slide" axis="1 0 0" range="-1 1"/>
      <geom size="0.05" mass="1"/>
      <body name="tool" pos="0 0 -0.2">
        <joint name="y" type="slide" axis="0 1 0" range="-1 1"/>
        <geom size="0.05" mass="1"/>
        <body name="jaw" pos="0 0 -0.2">
          <joint name="on" type="slide" axis="1 0 0" range="-1 1"/>
          <geom size="0.05" mass="0.1"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="x" kp="800" kv="80"/>
    <position joint="y" kp="400" kv="40"/>
    <position joint="on" kp="40" kv="4"/>
  </actuator>
  <keyframe>
    <key name="parked" qpos="0.5 0 0" ctrl="0.5 0 0"/>
  </keyframe>
</mujoco>
