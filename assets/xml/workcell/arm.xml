<!-- A generic arm of six joints with a spherical wrist and a bare flange. It reaches 0.9 m. -->
<mujoco model="arm">
  <compiler angle="radian"/>

  <default>
    <joint armature="0.1" damping="1" range="-3.1 3.1"/>
    <geom type="capsule" density="900" rgba="0.93 0.93 0.95 1"/>
    <position kp="4000" kv="200" forcerange="-150 150" inheritrange="1"/>
    <default class="wrist">
      <geom rgba="0.55 0.43 0.9 1"/>
      <position kp="1000" kv="50" forcerange="-30 30"/>
    </default>
  </default>

  <worldbody>
    <body name="base">
      <geom type="box" pos="0 0 0.04" size="0.08 0.08 0.04" rgba="0.2 0.2 0.22 1"/>
      <body name="shoulder" pos="0 0 0.28">
        <joint name="pan"/>
        <geom fromto="0 0 -0.12 0 0 0" size="0.06"/>
        <body name="upper_arm">
          <joint name="lift" axis="0 1 0" range="-1.9 1.9"/>
          <geom fromto="0 0 0 0 0 0.42" size="0.048"/>
          <body name="forearm" pos="0 0 0.42">
            <joint name="elbow" axis="0 1 0" range="-2.6 2.6"/>
            <geom fromto="0 0 0 0 0 0.26" size="0.04"/>
            <body name="wrist" pos="0 0 0.4" childclass="wrist">
              <joint name="roll"/>
              <geom fromto="0 0 -0.1 0 0 0" size="0.035"/>
              <body name="knuckle">
                <joint name="pitch" axis="0 1 0" range="-2.1 2.1"/>
                <geom fromto="0 0 0 0 0 0.04" size="0.03"/>
                <body name="flange" pos="0 0 0.09">
                  <joint name="twist"/>
                  <geom type="box" pos="0 0 -0.01" size="0.025 0.025 0.01"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="pan" joint="pan"/>
    <position name="lift" joint="lift"/>
    <position name="elbow" joint="elbow"/>
    <position name="roll" joint="roll" class="wrist"/>
    <position name="pitch" joint="pitch" class="wrist"/>
    <position name="twist" joint="twist" class="wrist"/>
  </actuator>
</mujoco>
