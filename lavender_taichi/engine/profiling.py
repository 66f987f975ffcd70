"""Where the time of a substep goes, and how well the lanes are used."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Load:
    """A count of each environment. Those that run in lockstep all wait for their largest."""

    needed: float = 0.0
    spent: float = 0.0

    def add(self, counts: NDArray[Any], lanes: int) -> None:
        groups = np.pad(counts, (0, -len(counts) % lanes)).reshape(-1, lanes)
        self.needed += float(counts.sum())
        self.spent += float(groups.max(axis=1).sum()) * lanes

    @property
    def occupancy(self) -> float:
        return self.needed / self.spent if self.spent else 1.0


@dataclass
class Profile:
    env_substeps: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    contacts: Load = field(default_factory=Load)
    sweeps: Load = field(default_factory=Load)

    def add_times(self, kernels: tuple[str, ...], seconds: list[float]) -> None:
        for name, duration in zip(kernels, seconds, strict=True):
            if not name.endswith("_trace"):
                self.seconds[name] = self.seconds.get(name, 0.0) + duration

    def summary(self) -> dict[str, Any]:
        """Means for one substep of one environment."""
        count = max(self.env_substeps, 1)
        return {
            "microseconds": {name: 1e6 * total / count for name, total in self.seconds.items()},
            "contacts": self.contacts.needed / count,
            "contact_lane_occupancy": self.contacts.occupancy,
            "sweeps": self.sweeps.needed / count,
            "solver_lane_occupancy": self.sweeps.occupancy,
        }
