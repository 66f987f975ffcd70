"""Genesis's enumerations."""

from enum import IntEnum

backend = IntEnum("backend", "cpu gpu cuda amdgpu metal", start=0)
integrator = IntEnum("integrator", "Euler implicitfast approximate_implicitfast", start=0)
constraint_solver = IntEnum("constraint_solver", "CG Newton", start=0)
JOINT_TYPE = IntEnum("JOINT_TYPE", "FIXED REVOLUTE PRISMATIC SPHERICAL FREE", start=0)
