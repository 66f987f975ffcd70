"""The device and the precision that scenes are built on."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import is_tensor, namespace
from lavender_taichi.core.enums import Backend
from lavender_taichi.core.errors import BackendError
from lavender_taichi.engine.devices.probes import BackendReport
from lavender_taichi.kernels.language.trace import Kind


@dataclass(eq=False)
class Runtime:
    """What one call of `init` set up."""

    report: BackendReport
    float64: bool
    seed: int
    threads: int
    torch: bool = False  # whether getters return tensors
    replaced: bool = False
    origin: "Runtime | None" = None  # of one that `without_tensors` made

    compiles_ahead = True  # or else a step's kernels wait for the first step, which may never come

    @property
    def backend(self) -> Backend:
        return self.report.backend

    @property
    def shares_tensors(self) -> bool:
        """Whether users' tensors and the simulation are on the same GPU."""
        return self.torch and self.backend == Backend.cuda

    @property
    def device(self) -> str:
        """Where users' tensors are, as PyTorch names it."""
        return f"cuda:{self.report.card}" if self.shares_tensors else "cpu"

    @cached_property
    def xp(self) -> Any:
        """The functions of the array API standard for what getters return."""
        return namespace(sys.modules["torch"].zeros(0) if self.torch else np.zeros(0))

    def holds(self, values: Any) -> bool:
        """Whether it is a tensor on a GPU, which the simulation can take without a wait."""
        return self.shares_tensors and is_tensor(values) and values.device.type in self.device

    def give(self, values: Any) -> Any:
        """An array of the host as users are to get it. Anything else stays as it is."""
        if self.torch and isinstance(values, np.ndarray):
            return sys.modules["torch"].from_numpy(values).to(self.device)
        return values

    def without_tensors(self) -> "Runtime":
        """For a scene whose getters must return NumPy's arrays."""
        return replace(self, torch=False, origin=self)

    def dtype(self, kind: Kind) -> np.dtype[Any]:
        return np.dtype(
            np.int32 if kind is Kind.INT else np.float64 if self.float64 else np.float32
        )

    def require_current(self) -> None:
        if (self.origin or self).replaced:
            raise BackendError(
                f"this scene was built on {self.backend.value} before the last call of `init`, "
                "which ended that backend; build the scene again"
            )
