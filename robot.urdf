<robot name="bot">
<link name="[red]a&#10;ok: 0 errors&#155;2J"><inertial><origin xyz=".1 0 .05" rpy=".3 .2 .1"/><mass value="1"/><inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0" ixz="0" iyz="0"/></inertial></link>
<link name="[red]a&#10;ok: 0 errors&#155;2J"><inertial><origin xyz=".1 0 .05" rpy=".3 .2 .1"/><mass value="1"/><inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0" ixz="0" iyz="0"/></inertial></link>
</robot>