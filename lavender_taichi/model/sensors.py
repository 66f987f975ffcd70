"""The compiled model's tables of sensors.

*Probes* measure true values into numbered *channels*. A *signal* makes a reading of a run of those.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from math import prod

from lavender_taichi.core.columns import Floats, Ints, Table, floats, ints


class Measure(IntEnum):
    """What a probe measures. The comments say what its `subject` and its `numbers` are."""

    COORDINATE = 0  # a row of qpos
    SPEED = auto()  # a dof
    BALL_QUAT = auto()  # the first of its rows of qpos
    CLOCK = auto()
    POSITION = auto()
    ORIENTATION = auto()
    AXIS = auto()  # the axis, in its numbers
    MAGNETIC_FIELD = auto()  # the field, in its numbers
    LOCAL_VELOCITY = auto()
    LOCAL_SPIN = auto()
    VELOCITY = auto()
    SPIN = auto()
    PROJECTION = auto()  # focal lengths and the image's centre, in pixels
    INSIDE = auto()
    LENGTH = auto()  # a transmission, for this and the next three
    RATE = auto()
    LIMIT_DEPTH = auto()
    LIMIT_RATE = auto()
    SUBTREE_CENTRE = auto()  # a body, for this and the next two
    SUBTREE_VELOCITY = auto()
    SUBTREE_MOMENTUM = auto()
    KINETIC_ENERGY = auto()
    POTENTIAL_ENERGY = auto()
    DISTANCE = auto()  # the first ray; what a miss reads, and what is taken off a hit
    RAY_DEPTH = auto()  # the first ray
    RAY_DIRECTION = auto()  # a ray, for this and the next three
    RAY_ORIGIN = auto()
    RAY_POINT = auto()
    RAY_NORMAL = auto()
    GAP = auto()  # the first of its `solid_pair`s, for this and the next three; the cutoff
    GAP_NORMAL = auto()
    GAP_ENDS = auto()
    PROTRUSION = auto()
    TAXELS = auto()  # the first; their count

    # The rest are felt while a substep's forces are known, and kept until they are read.
    EFFORT = auto()  # a dof
    ACTUATOR_FORCE = auto()  # an actuator
    TENDON_FORCE = auto()  # a tendon
    LIMIT_FORCE = auto()  # a transmission
    LOCAL_ACCELERATION = auto()
    ACCELERATION = auto()
    ANGULAR_ACCELERATION = auto()
    FORCE = auto()
    TORQUE = auto()
    TOUCH = auto()
    PATCH = auto()  # its extents, and its cells, along x and y
    FOOTFALL = auto()  # a body
    CONTACTS = auto()  # a row of `contact_query`

    @property
    def is_felt(self) -> bool:
        return self >= Measure.EFFORT


class Reduction(IntEnum):
    NONE = 0
    MINDIST = 1
    MAXFORCE = 2
    NETFORCE = 3


# What can be asked of a contact, in order, and how many numbers each takes.
CONTACT_DATA = {
    "found": 1, "force": 3, "torque": 3, "dist": 1, "pos": 3, "normal": 3, "tangent": 3,
    "linvel": 3, "angvel": 3,
}  # fmt: skip


class Probes(Table):
    """In the order of their measures."""

    measure: Ints = ints()
    channel: Ints = ints()  # the first
    width: Ints = ints()
    felt: Ints = ints()  # where its values are kept, or -1
    subject: Ints = ints()
    mount: Ints = ints()
    reference: Ints = ints()  # the mount that it is seen from
    numbers: Floats = floats(4)


class ProbeStarts(Table):
    """The first probe of each measure, and then the count of all."""

    first: Ints = ints()


class Mounts(Table):
    """Frames on bodies; the first is the world's. That of a site has a zone.

    A zone is the part of a box that is near enough to a core, which runs along z.
    """

    body: Ints = ints()
    pos: Floats = floats(3)
    quat: Floats = floats(4)
    at_com: Ints = ints()  # 1 where each environment's centre of mass takes the place of `pos`
    follower: Ints = ints()  # whose pose takes the place of its own, or -1
    box: Floats = floats(3)  # half extents
    curvature: Floats = floats(3)  # 1 over the radius along each axis, or 0
    core: Floats = floats()  # half its length
    hull: Ints = ints()  # that the zone is cut down to, or -1


class Followers(Table):
    """Cameras that keep their offset from an anchor, or else turn to look at it."""

    body: Ints = ints()
    anchor: Ints = ints()  # a body
    at_com: Ints = ints()  # 1 for the centre of mass of that body's subtree, and 0 for its origin
    tracks: Ints = ints()
    pos: Floats = floats(3)  # if it tracks, from the anchor in world axes; otherwise in its body
    quat: Floats = floats(4)


class Solids(Table):
    """Convex shapes and planes that distances are measured between, as in `Geoms`."""

    type: Ints = ints()
    body: Ints = ints()
    geom: Ints = ints()  # the collider from which a primitive takes its size, or -1
    hull: Ints = ints()
    pos: Floats = floats(3)
    quat: Floats = floats(4)
    size: Floats = floats(3)
    reach: Floats = floats()


class SolidPairs(Table):
    first: Ints = ints()
    second: Ints = ints()
    swapped: Ints = ints()  # 1 where the sensor names them the other way round
    count: Ints = ints()  # of its probe's pairs


class Taxels(Table):
    pos: Floats = floats(3)  # in the frame of its probe's mount
    first: Floats = floats(3)  # two tangents, or zeros
    second: Floats = floats(3)


class ContactQueries(Table):
    first_geoms: Ints = ints(2)  # from the one row up to the other
    second_geoms: Ints = ints(2)
    reduction: Ints = ints()
    slots: Ints = ints()
    stride: Ints = ints()
    place: Ints = ints(len(CONTACT_DATA))  # of each of `CONTACT_DATA` in a slot, or -1


class PulledTendons(Table):
    """One row per actuator."""

    tendon: Ints = ints()  # or -1


class Signals(Table):
    """Times are in substeps. The last three columns are places in the memory, or -1."""

    channel: Ints = ints()
    width: Ints = ints()
    from_file: Ints = ints()
    output: Ints = ints()  # its place among the readings of files, or among those of instruments
    remembers: Ints = ints()
    is_quat: Ints = ints()
    limit: Floats = floats()  # of the size of each value
    noise: Floats = floats()
    gain: Floats = floats()  # the share of the way to its input that the filter goes in a substep
    interval: Floats = floats()
    first_interval: Floats = floats()
    delay: Ints = ints()
    filtered: Ints = ints()
    held: Ints = ints()
    line: Ints = ints()


@dataclass(frozen=True)
class Quantity:
    output: int  # -1 where it reads zeros
    shape: tuple[int, ...]
    is_flag: bool = False

    @property
    def width(self) -> int:
        return prod(self.shape)


@dataclass(frozen=True, eq=False)
class SensorRows:
    entity: int
    name: str
    from_file: bool
    quantities: Mapping[str, Quantity]
    shortfall: str = ""  # what to warn of when it is first read


@dataclass(frozen=True, eq=False)
class Sensing:
    probe: Probes
    probe_start: ProbeStarts
    mount: Mounts
    follower: Followers
    taxel: Taxels
    solid: Solids
    solid_pair: SolidPairs
    contact_query: ContactQueries
    pulled_tendon: PulledTendons
    signal: Signals
    memory_size: int
    sensors: tuple[SensorRows, ...]
