<!-- A humanoid of 30 kg and 1.35 m, with 19 position servos. It faces along +x. -->
<mujoco model="humanoid">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>

  <default>
    <joint armature="0.02" damping="0.1"/>
    <geom type="capsule" material="lavender"/>
    <default class="trim">
      <geom contype="0" conaffinity="0" mass="0" material="slate"/>
    </default>
    <default class="strong">
      <position kp="90" kv="3.5" forcerange="-100 100"/>
    </default>
    <default class="light">
      <position kp="40" kv="2" forcerange="-45 45"/>
    </default>
  </default>

  <asset>
    <material name="lavender" rgba="0.62 0.54 0.88 1"/>
    <material name="plum" rgba="0.36 0.29 0.58 1"/>
    <material name="slate" rgba="0.17 0.17 0.22 1"/>
  </asset>

  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" rgba="0.8 0.8 0.8 1"/>
    <body name="pelvis" pos="0 0 0.78">
      <freejoint name="root"/>
      <geom fromto="0 -0.06 0 0 0.06 0" size="0.07" mass="4" material="slate"/>
      <body name="left_thigh" pos="0 0.09 -0.07">
        <joint name="left_hip_pitch" axis="0 1 0" range="-2 1"/>
        <joint name="left_hip_roll" axis="1 0 0" range="-0.4 0.9"/>
        <joint name="left_hip_yaw" axis="0 0 1" range="-0.8 0.8"/>
        <geom fromto="0 0 -0.03 0 0 -0.28" size="0.052" mass="3.6" material="plum"/>
        <body name="left_shin" pos="0 0 -0.33">
          <joint name="left_knee" axis="0 1 0" range="0 2.4"/>
          <geom class="trim" type="sphere" size="0.05"/>
          <geom fromto="0 0 -0.04 0 0 -0.27" size="0.04" mass="2"/>
          <body name="left_foot" pos="0 0 -0.33">
            <joint name="left_ankle_pitch" axis="0 1 0" range="-0.9 0.7"/>
            <joint name="left_ankle_roll" axis="1 0 0" range="-0.4 0.4"/>
            <geom class="trim" type="sphere" size="0.035"/>
            <geom type="box" pos="0.035 0 -0.035" size="0.105 0.04 0.015" mass="0.7" material="slate"/>
          </body>
        </body>
      </body>
      <body name="right_thigh" pos="0 -0.09 -0.07">
        <joint name="right_hip_pitch" axis="0 1 0" range="-2 1"/>
        <joint name="right_hip_roll" axis="1 0 0" range="-0.9 0.4"/>
        <joint name="right_hip_yaw" axis="0 0 1" range="-0.8 0.8"/>
        <geom fromto="0 0 -0.03 0 0 -0.28" size="0.052" mass="3.6" material="plum"/>
        <body name="right_shin" pos="0 0 -0.33">
          <joint name="right_knee" axis="0 1 0" range="0 2.4"/>
          <geom class="trim" type="sphere" size="0.05"/>
          <geom fromto="0 0 -0.04 0 0 -0.27" size="0.04" mass="2"/>
          <body name="right_foot" pos="0 0 -0.33">
            <joint name="right_ankle_pitch" axis="0 1 0" range="-0.9 0.7"/>
            <joint name="right_ankle_roll" axis="1 0 0" range="-0.4 0.4"/>
            <geom class="trim" type="sphere" size="0.035"/>
            <geom type="box" pos="0.035 0 -0.035" size="0.105 0.04 0.015" mass="0.7" material="slate"/>
          </body>
        </body>
      </body>
      <body name="torso" pos="0 0 0.08">
        <joint name="waist" axis="0 0 1" range="-1 1"/>
        <geom fromto="0 0 0.07 0 0 0.15" size="0.08" mass="4"/>
        <geom fromto="0 -0.055 0.22 0 0.055 0.22" size="0.085" mass="4.2"/>
        <geom type="sphere" pos="0 0 0.41" size="0.08" mass="1.2"/>
        <geom class="trim" fromto="0.055 -0.03 0.42 0.055 0.03 0.42" size="0.028"/>
        <body name="left_upper_arm" pos="0 0.18 0.25">
          <joint name="left_shoulder_pitch" axis="0 1 0" range="-2.5 1.2"/>
          <joint name="left_shoulder_roll" axis="1 0 0" range="-0.2 2"/>
          <geom class="trim" type="sphere" size="0.048"/>
          <geom fromto="0 0 -0.04 0 0 -0.19" size="0.033" mass="1.2" material="plum"/>
          <body name="left_forearm" pos="0 0 -0.22">
            <joint name="left_elbow" axis="0 1 0" range="-2.3 0"/>
            <geom fromto="0 0 0 0 0 -0.2" size="0.029" mass="0.8"/>
            <geom class="trim" type="sphere" pos="0 0 -0.22" size="0.036"/>
          </body>
        </body>
        <body name="right_upper_arm" pos="0 -0.18 0.25">
          <joint name="right_shoulder_pitch" axis="0 1 0" range="-2.5 1.2"/>
          <joint name="right_shoulder_roll" axis="1 0 0" range="-2 0.2"/>
          <geom class="trim" type="sphere" size="0.048"/>
          <geom fromto="0 0 -0.04 0 0 -0.19" size="0.033" mass="1.2" material="plum"/>
          <body name="right_forearm" pos="0 0 -0.22">
            <joint name="right_elbow" axis="0 1 0" range="-2.3 0"/>
            <geom fromto="0 0 0 0 0 -0.2" size="0.029" mass="0.8"/>
            <geom class="trim" type="sphere" pos="0 0 -0.22" size="0.036"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="left_hip_pitch" joint="left_hip_pitch" class="strong"/>
    <position name="left_hip_roll" joint="left_hip_roll" class="strong"/>
    <position name="left_hip_yaw" joint="left_hip_yaw" class="light"/>
    <position name="left_knee" joint="left_knee" class="strong"/>
    <position name="left_ankle_pitch" joint="left_ankle_pitch" class="light"/>
    <position name="left_ankle_roll" joint="left_ankle_roll" class="light"/>
    <position name="right_hip_pitch" joint="right_hip_pitch" class="strong"/>
    <position name="right_hip_roll" joint="right_hip_roll" class="strong"/>
    <position name="right_hip_yaw" joint="right_hip_yaw" class="light"/>
    <position name="right_knee" joint="right_knee" class="strong"/>
    <position name="right_ankle_pitch" joint="right_ankle_pitch" class="light"/>
    <position name="right_ankle_roll" joint="right_ankle_roll" class="light"/>
    <position name="waist" joint="waist" class="light"/>
    <position name="left_shoulder_pitch" joint="left_shoulder_pitch" class="light"/>
    <position name="left_shoulder_roll" joint="left_shoulder_roll" class="light"/>
    <position name="left_elbow" joint="left_elbow" class="light"/>
    <position name="right_shoulder_pitch" joint="right_shoulder_pitch" class="light"/>
    <position name="right_shoulder_roll" joint="right_shoulder_roll" class="light"/>
    <position name="right_elbow" joint="right_elbow" class="light"/>
  </actuator>

  <keyframe>
    <key name="home"
      qpos="0 0 0.76  1 0 0 0  -0.25 0 0 0.5 -0.25 0  -0.25 0 0 0.5 -0.25 0  0  0.1 0.15 -0.7  0.1 -0.15 -0.7"
      ctrl="-0.25 0 0 0.5 -0.25 0  -0.25 0 0 0.5 -0.25 0  0  0.1 0.15 -0.7  0.1 -0.15 -0.7"/>
  </keyframe>
</mujoco>
