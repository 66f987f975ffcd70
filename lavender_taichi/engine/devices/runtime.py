"""The device and the precision that scenes are built on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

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

    def dtype(self, kind: Kind) -> np.dtype[Any]:
        return np.dtype(
            np.int32 if kind is Kind.INT else np.float64 if self.float64 else np.float32
        )

    def require_current(self) -> None:
        if self.replaced:
            raise BackendError(
                f"this scene was built on {self.backend.value} before the last call of `init`, "
                "which ended that backend; build the scene again"
            )
