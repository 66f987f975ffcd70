<robot name="bot">
<link name="base"><inertial><origin xyz=".1 0 .05" rpy=".3 .2 .1"/><mass value="1"/><inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0" ixz="0" iyz="0"/></inertial></link>
<link name="tip"><inertial><origin xyz=".1 0 .05" rpy=".3 .2 .1"/><mass value="1"/><inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0" ixz="0" iyz="0"/></inertial><collision><geometry><mesh filename="package://parts/a.stl"/></geometry></collision></link>
<joint name="tip" type="continuous"><parent link="base"/><child link="tip"/><origin xyz=".3 .1 .2" rpy=".1 .2 .3"/></joint>
</robot>