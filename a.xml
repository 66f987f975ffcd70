<mujoco><worldbody>
<geom siz="1"/>
<body><joynt/></body></worldbody></mujoco>