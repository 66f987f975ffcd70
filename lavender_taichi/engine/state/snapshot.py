"""A snapshot of some environments, and its bytes. docs/snapshots.md describes the format."""

import hashlib
import json
import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.errors import SnapshotError

VERSION = 1
_MAGIC = b"LAVSNAP\0"
_PREFIX = struct.Struct("<8sII")  # the magic, the version and the length of the header
_DIGEST_BYTES = hashlib.sha256().digest_size
_LONGEST_HEADER = 2**20
_DTYPES = ("<f4", "<f8", "<i4")

Fingerprint = Mapping[str, str | float]


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """All that decides what `len(snapshot)` environments do next. `Scene.snapshot` makes one."""

    _count: int
    _fingerprint: Fingerprint
    _arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<Snapshot of {self._count} environment{'s' * (self._count != 1)}>"

    def to_bytes(self) -> bytes:
        """Bytes with a checksum, which `from_bytes` and `Scene.restore` read on any backend."""
        arrays = {
            name: np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
            for name, values in self._arrays.items()
        }
        header = {
            "environments": self._count,
            "fingerprint": dict(self._fingerprint),
            "arrays": [
                [name, values.dtype.str, values.shape[1]] for name, values in arrays.items()
            ],
        }
        text = json.dumps(header, separators=(",", ":")).encode()
        parts = [
            _PREFIX.pack(_MAGIC, VERSION, len(text)),
            text,
            *(a.tobytes() for a in arrays.values()),
        ]
        body = b"".join(parts)
        return body + hashlib.sha256(body).digest()

    @staticmethod
    def from_bytes(data: bytes | bytearray | memoryview) -> "Snapshot":
        """The inverse of `to_bytes`. Damaged or foreign bytes raise `SnapshotError`."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise SnapshotError(
                f"expected a Snapshot or its bytes, got {type(data).__name__}; for a file, give "
                "Path(file).read_bytes()"
            )
        data = bytes(data)
        if not data.startswith(_MAGIC):
            raise SnapshotError("these bytes are not a snapshot: they do not start as one does")
        if len(data) < _PREFIX.size + _DIGEST_BYTES:
            raise SnapshotError("the snapshot is damaged: it is cut short")
        _, version, length = _PREFIX.unpack_from(data)
        if version > VERSION:
            raise SnapshotError(
                f"the snapshot has format version {version}, and this release reads up to "
                f"{VERSION}; upgrade lavender_taichi"
            )
        body = memoryview(data)[:-_DIGEST_BYTES]
        if hashlib.sha256(body).digest() != data[-_DIGEST_BYTES:]:
            raise SnapshotError("the snapshot is damaged or cut short: its checksum is wrong")
        try:
            return _parse(body[_PREFIX.size :], version, length)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise SnapshotError(f"the snapshot is malformed: {error}") from None


def contents(snapshot: Snapshot) -> tuple[Fingerprint, Mapping[str, NDArray[Any]]]:
    """What it was made from, for the layers that add arrays to it or take rows of it."""
    return snapshot._fingerprint, snapshot._arrays  # noqa: SLF001, RUF100


def _parse(body: memoryview, version: int, offset: int) -> Snapshot:
    if version < 1 or offset > _LONGEST_HEADER:
        raise ValueError("its version or the length of its header is impossible")
    header = json.loads(bytes(body[:offset]))
    count, fingerprint, arrays = header["environments"], dict(header["fingerprint"]), {}
    if not all(isinstance(mark, str) or math.isfinite(mark) for mark in fingerprint.values()):
        raise ValueError("its fingerprint is not finite")
    for name, dtype, width in header["arrays"]:
        sizes_are_counts = all(type(size) is int and size >= 0 for size in (count, width))
        if dtype not in _DTYPES or not sizes_are_counts or not isinstance(name, str):
            raise ValueError(f"the array {name!r} has an impossible name, type or shape")
        arrays[name] = np.frombuffer(body, dtype, count * width, offset).reshape(count, width)
        offset += arrays[name].nbytes
    if offset != len(body) or not arrays:
        raise ValueError("its arrays do not fill it")
    return Snapshot(count, fingerprint, arrays)
