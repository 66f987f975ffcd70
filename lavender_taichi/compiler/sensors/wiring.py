"""Gives the probes and signals of sensors their channels and their memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from lavender_taichi.compiler.contacts.geoms import HullRows
from lavender_taichi.compiler.rows import table
from lavender_taichi.core.enums import GeomType
from lavender_taichi.geometry.meshes import Mesh
from lavender_taichi.model.scenery import Rays
from lavender_taichi.model.sensors import (
    ContactQueries,
    Followers,
    Measure,
    Mounts,
    Probes,
    ProbeStarts,
    PulledTendons,
    Quantity,
    Sensing,
    SensorRows,
    Signals,
    SolidPairs,
    Solids,
    Taxels,
)
from lavender_taichi.spec.parts import IDENTITY, ORIGIN, Part, Vector

LONGEST_DELAY = 2000  # substeps
MOST_VALUES = 2_000_000  # that the sensors of one environment read and remember


@dataclass(frozen=True)
class Follower:
    body: int
    anchor: int
    at_com: bool
    tracks: bool
    pos: Vector
    quat: Vector


@dataclass(frozen=True)
class Solid:
    type: GeomType
    body: int
    pos: Vector
    quat: Vector
    size: Vector = ORIGIN
    reach: float = 0.0
    geom: int = -1
    mesh: Mesh | None = None


@dataclass(frozen=True)
class Mount:
    body: int = 0
    pos: Vector = ORIGIN
    quat: Vector = IDENTITY
    at_com: bool = False
    box: Vector = ORIGIN
    curvature: Vector = ORIGIN
    core: float = 0.0
    follower: Follower | None = None
    mesh: Mesh | None = None


@dataclass(frozen=True)
class Probe:
    measure: Measure
    width: int = 1
    subject: int = 0
    mount: Mount = Mount()
    reference: Mount = Mount()
    numbers: Vector = ()
    rays: Sequence[Mapping[str, Any]] = ()  # that it casts; the first becomes its subject
    query: Mapping[str, Any] | None = None  # likewise
    taxels: Sequence[Mapping[str, Any]] = ()  # likewise
    pairs: Sequence[tuple[Solid, Solid, bool]] | None = None  # likewise, with whether swapped
    shares_rays: bool = False  # whether its subject counts from the first of those last cast


@dataclass(frozen=True)
class Signal:
    """One quantity. Times are in substeps."""

    shape: tuple[int, ...]
    is_quat: bool = False
    is_flag: bool = False
    limit: float = math.inf
    noise: float = 0.0
    gain: float = 1.0
    interval: float = 0.0
    first_interval: float = 0.0
    delay: int = 0

    @property
    def memories(self) -> dict[str, int]:
        """The values that each part remembers."""
        counts = {"filtered": self.gain < 1, "held": self.interval > 1, "line": self.delay}
        return {part: count * math.prod(self.shape) for part, count in counts.items()}


class Wiring:
    def __init__(self, timestep: float) -> None:
        self.timestep = timestep
        self.sensors: list[SensorRows] = []
        self._probes: list[dict[str, Any]] = []
        self._signals: list[dict[str, Any]] = []
        self._rays: list[Mapping[str, Any]] = []
        self._queries: list[Mapping[str, Any]] = []
        self._mounts = {Mount(): 0}
        self._solids: dict[Solid, int] = {}
        self._pairs: list[dict[str, int]] = []
        self._taxels: list[Mapping[str, Any]] = []
        self._last_cast = 0
        self._taken = dict.fromkeys(("channel", "felt", "memory", "file", "instrument"), 0)

    def substeps(self, seconds: float) -> float:
        """A time that is meant to be a whole number of substeps comes out as one."""
        count = float(np.clip(seconds / self.timestep, -1e15, 1e15))
        return round(count) if abs(count - round(count)) < 1e-6 else count

    def connect(
        self, part: Part, probes: Sequence[Probe], signals: Mapping[str, Signal], from_file: bool
    ) -> dict[str, Quantity]:
        """The probes fill the signals' channels in order. After an error, nothing has changed."""
        self._check(part, list(signals.values()))
        channel = self._taken["channel"]
        for probe in probes:
            self._add_probe(probe)
        quantities = {}
        for name, signal in signals.items():
            quantities[name] = self._add_signal(signal, channel, from_file)
            channel += quantities[name].width
        return quantities

    def tables(self, pulled_tendons: Sequence[int], hulls: HullRows) -> tuple[Sensing, Rays]:
        followers = list(dict.fromkeys(each.follower for each in self._mounts if each.follower))
        mounts = [
            vars(each)
            | {"follower": followers.index(each.follower) if each.follower else -1}
            | {"hull": hulls[each.mesh] if each.mesh else -1}
            for each in self._mounts
        ]
        solids = [vars(s) | {"hull": hulls[s.mesh] if s.mesh else -1} for s in self._solids]
        probes = table(Probes, sorted(self._probes, key=lambda probe: probe["measure"]))
        starts = np.searchsorted(probes.measure, np.arange(len(Measure) + 1))
        sensing = Sensing(
            probe=probes,
            probe_start=ProbeStarts(first=starts.astype(np.int32)),
            mount=table(Mounts, mounts),
            follower=table(Followers, list(map(vars, followers))),
            taxel=table(Taxels, self._taxels),
            solid=table(Solids, solids),
            solid_pair=table(SolidPairs, self._pairs),
            contact_query=table(ContactQueries, self._queries),
            pulled_tendon=PulledTendons(tendon=np.array(pulled_tendons, np.int32)),
            signal=table(Signals, self._signals),
            memory_size=self._taken["memory"],
            sensors=tuple(self.sensors),
        )
        return sensing, table(Rays, self._rays)

    def _check(self, part: Part, signals: Sequence[Signal]) -> None:
        if (delay := max(signal.delay for signal in signals)) > LONGEST_DELAY:
            raise part.error(
                f"a sensor's delay may be at most {LONGEST_DELAY:,} substeps, which is "
                f"{LONGEST_DELAY * self.timestep:g} s, but it is {delay * self.timestep:g} s"
            )
        wanted = sum(math.prod(each.shape) + sum(each.memories.values()) for each in signals)
        if wanted + self._taken["channel"] + self._taken["memory"] > MOST_VALUES:
            raise part.error(
                f"a scene's sensors may hold at most {MOST_VALUES:,} values, and this one needs "
                f"{wanted:,}: make it smaller, or shorten its delay"
            )

    def _take(self, store: str, count: int) -> int:
        self._taken[store] += count
        return self._taken[store] - count

    def _add_probe(self, probe: Probe) -> None:
        subject, mount = probe.subject, self._mounts.setdefault(probe.mount, len(self._mounts))
        if probe.rays:
            self._last_cast = len(self._rays)
            self._rays += ({**each, "mount": mount * (each["site"] < 0)} for each in probe.rays)
        if probe.rays or probe.shares_rays:
            subject += self._last_cast
        if probe.pairs is not None:
            subject = self._add_pairs(probe.pairs)
        if probe.taxels:
            subject = len(self._taxels)
            self._taxels += probe.taxels
        if probe.query:
            subject = len(self._queries)
            self._queries.append(probe.query)
        self._probes.append(
            {
                "measure": probe.measure,
                "channel": self._take("channel", probe.width),
                "width": probe.width,
                "felt": self._take("felt", probe.width) if probe.measure.is_felt else -1,
                "subject": subject,
                "mount": mount,
                "reference": self._mounts.setdefault(probe.reference, len(self._mounts)),
                "numbers": (*probe.numbers, 0, 0, 0, 0)[:4],
            }
        )

    def _add_pairs(self, pairs: Sequence[tuple[Solid, Solid, bool]]) -> int:
        start = len(self._pairs)
        for *solids, swapped in pairs:
            a, b = (self._solids.setdefault(solid, len(self._solids)) for solid in solids)
            self._pairs.append({"first": a, "second": b, "swapped": swapped, "count": len(pairs)})
        if not pairs:
            self._pairs.append(dict.fromkeys(("first", "second", "swapped", "count"), 0))
        return start

    def _add_signal(self, signal: Signal, channel: int, from_file: bool) -> Quantity:
        width, memories = math.prod(signal.shape), signal.memories
        output = self._take("file" if from_file else "instrument", width)
        self._signals.append(
            asdict(signal)
            | {part: self._take("memory", size) if size else -1 for part, size in memories.items()}
            | {"channel": channel, "width": width, "from_file": from_file, "output": output}
            | {"remembers": any(memories.values())}
        )
        return Quantity(output, signal.shape, signal.is_flag)


def ray(
    site: int,
    direction: Vector,
    reach: float = math.inf,
    origin: Vector = ORIGIN,
    up: Vector | None = None,
) -> dict[str, Any]:
    """A row of `Rays`. One that is given `up` is level."""
    return {
        "site": site,
        "origin": origin,
        "direction": direction,
        "reach": reach,
        "level": up is not None,
        "up": up or (0.0, 0.0, 1.0),
    }
