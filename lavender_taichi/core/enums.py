"""Named constants shared by every layer."""

from enum import Enum, IntEnum, IntFlag


class Backend(str, Enum):
    """Where kernels run. `gpu` is the first real graphics device that works."""

    cpu = "cpu"
    vulkan = "vulkan"
    cuda = "cuda"
    metal = "metal"
    gpu = "gpu"


class Integrator(str, Enum):
    """How a substep advances. `RigidOptions` also takes these by name, in any letter case."""

    DISCRETE = "discrete"
    IMPLICITFAST = "implicitfast"
    EULER = "Euler"
    IMPLICIT = "implicit"
    RK4 = "RK4"


class Cone(str, Enum):
    """The shape of the friction cone. `RigidOptions` also takes these by name."""

    PYRAMIDAL = "pyramidal"
    ELLIPTIC = "elliptic"


class Solver(str, Enum):
    AUTO = "auto"
    PGS = "pgs"
    NEWTON = "newton"


class Sleep(IntEnum):
    """Whether a tree may sleep. By default it may unless it has an actuator."""

    AUTO = 0
    NEVER = 1
    ALLOWED = 2
    INIT = 3  # it starts asleep


class JointType(IntEnum):
    FREE = 0
    BALL = 1
    SLIDE = 2
    HINGE = 3


class GeomType(IntEnum):
    """Shapes, numbered as in MuJoCo: the lower number comes first in a contact pair."""

    PLANE = 0
    HEIGHTFIELD = 1
    SPHERE = 2
    CAPSULE = 3
    ELLIPSOID = 4
    CYLINDER = 5
    BOX = 6
    MESH = 7


class EqualityType(IntEnum):
    CONNECT = 0
    WELD = 1
    JOINT = 2
    TENDON = 3


class TransmissionType(IntEnum):
    """How an actuator's length and moments are found."""

    LINEAR = 0  # from its terms alone: a hinge, a slide, a free joint or a fixed tendon
    PATH = 1  # a spatial tendon
    BALL = 2  # a ball joint, with the gear in the child's axes
    IN_PARENT = 3  # a ball or free joint, with the gear's rotation in the parent's axes
    SITE = 4
    CRANK = 5
    SITE_AXIS = 6  # a turn from the reference site, about an axis of the site itself


class Status(IntFlag):
    """What has gone wrong in an environment since its last reset; 0 when all is well."""

    CONTACT_OVERFLOW = 1
    DIVERGED = 2
    TRUNCATED = 4
    BAD_INPUT = 8
    UNCONVERGED = 16
