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
    DISCRETE = "discrete"
    IMPLICITFAST = "implicitfast"
    EULER = "Euler"


class Cone(str, Enum):
    PYRAMIDAL = "pyramidal"
    ELLIPTIC = "elliptic"


class JointType(IntEnum):
    FREE = 0
    BALL = 1
    SLIDE = 2
    HINGE = 3


class GeomType(IntEnum):
    """Shapes, numbered as in MuJoCo: the lower number comes first in a contact pair."""

    PLANE = 0
    SPHERE = 2
    CAPSULE = 3
    BOX = 6
    MESH = 7


class Status(IntFlag):
    """What has gone wrong in an environment since its last reset; 0 when all is well."""

    CONTACT_OVERFLOW = 1
    DIVERGED = 2
    TRUNCATED = 4
