"""Flags that travel from a GPU to the host, which does not wait for them."""

from typing import Any


class FlagMail:
    """Flags are only ever added, so `arrived` may be late or half written, but is never wrong."""

    def __init__(self, flags: Any) -> None:
        import torch

        with torch.inference_mode(False):
            self._box = torch.zeros(
                flags.shape, dtype=flags.dtype, device="cpu", pin_memory=flags.is_cuda
            )
        self._sent, self.arrived = flags, self._box.numpy()

    def send(self, flags: Any) -> None:
        self._sent = self._sent | flags
        self._box.copy_(self._sent, non_blocking=True)
