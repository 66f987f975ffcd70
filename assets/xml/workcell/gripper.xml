<!-- A parallel gripper that opens to 9 cm. Its pads close 0.1 m along z from its mount. -->
<mujoco model="gripper">
  <default>
    <joint type="slide" range="0 0.045" ref="0.045" armature="0.1" damping="1"/>
    <geom type="box" solref="0.01 1" solimp="0.99 0.99 0.001" rgba="0.2 0.2 0.22 1"/>
    <position kp="800" kv="40" forcerange="-20 20" inheritrange="1"/>
  </default>

  <worldbody>
    <body name="palm">
      <geom pos="0 0 0.02" size="0.02 0.06 0.02" rgba="0.93 0.93 0.95 1"/>
      <body name="left_finger" pos="0 0.05 0.078">
        <joint name="left" axis="0 1 0"/>
        <geom size="0.014 0.005 0.036"/>
      </body>
      <body name="right_finger" pos="0 -0.05 0.078">
        <joint name="right" axis="0 -1 0"/>
        <geom size="0.014 0.005 0.036"/>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>

  <equality>
    <joint joint1="left" joint2="right" solref="0.01 1"/>
  </equality>

  <actuator>
    <position name="left" joint="left"/>
    <position name="right" joint="right"/>
  </actuator>
</mujoco>
