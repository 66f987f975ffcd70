"""A stream is one array of a nested mapping, followed through time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from lavender_taichi.core.arrays import Array, Indices, as_array, resolve_indices
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.core.validation import describe, suggest

Keys: TypeAlias = tuple[str, ...]
KINDS = "biuf"
_MOST_LEVELS = 16


@dataclass(frozen=True)
class Stream:
    path: Keys
    dtype: str
    shape: tuple[int, ...]  # of one environment's value
    envs: tuple[int, ...] | None = None  # None for all

    @property
    def columns(self) -> list[int] | slice:
        """Picks this stream's environments from an axis of all of them."""
        return slice(None) if self.envs is None else list(self.envs)

    def batch_shape(self, n_envs: int) -> tuple[int, ...]:
        return (n_envs if self.envs is None else len(self.envs), *self.shape)


def label(kind: str, path: Keys) -> str:
    return kind + "".join(f"[{key!r}]" for key in path)


def leaves(kind: str, tree: Any, path: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if not isinstance(tree, Mapping):
        if tree is not None:
            yield path, tree
        return
    if len(path) == _MOST_LEVELS:
        raise ShapeError(f"the {kind} is nested more than {_MOST_LEVELS} levels deep")
    for key, below in tree.items():
        if not isinstance(key, str):
            raise ShapeError(f"{label(kind, path)} has the key {describe(key)}; keys must be text")
        yield from leaves(kind, below, (*path, key))


def nest(values: Mapping[Keys, Any]) -> Any:
    """The reverse of `leaves`."""
    if () in values:
        return values[()]
    tree: dict[str, Any] = {}
    for path, value in values.items():
        branch = tree
        for key in path[:-1]:
            branch = branch.setdefault(key, {})
        branch[path[-1]] = value
    return tree


def streams_of(
    kind: str, tree: Any, n_envs: int, subsets: Mapping[Keys, Indices]
) -> tuple[Stream, ...]:
    """The streams that begin with these arrays. The longest path in `subsets` holds for each."""
    streams, unused = [], set(subsets)
    for path, given in leaves(kind, tree):
        values, envs = as_array(label(kind, path), given), None
        if values.dtype.kind not in KINDS or values.dtype.itemsize > 8:
            raise ShapeError(f"{label(kind, path)} must hold numbers, got {describe(given)}")
        if above := [path[:end] for end in range(len(path) + 1) if path[:end] in subsets]:
            name = label("subsets", above[-1])
            envs = tuple(resolve_indices(name, subsets[above[-1]], n_envs, "environments").tolist())
        unused.difference_update(above)
        streams.append(Stream(path, values.dtype.newbyteorder("<").str, values.shape[1:], envs))
    for path in unused:
        raise ShapeError(
            f"subsets names {path!r}, which is not a tuple of keys that leads into the {kind}"
        )
    return tuple(streams)


def take(kind: str, tree: Any, streams: Sequence[Stream], n_envs: int) -> list[Array]:
    """A copy of each stream's array, since the caller may go on to change its own."""
    given, taken = dict(leaves(kind, tree)), []
    require_paths(kind, list(given), [stream.path for stream in streams])
    for stream in streams:
        name, shape = label(kind, stream.path), stream.batch_shape(n_envs)
        values = as_array(name, given[stream.path])
        if values.shape != shape:
            raise ShapeError(
                f"{name} has shape {values.shape}, but expected {shape}: a row for each recorded "
                "environment, of the same shape at every step"
            )
        if values.dtype != stream.dtype and not np.can_cast(values.dtype, stream.dtype):
            raise ShapeError(
                f"{name} is {values.dtype}, which would lose digits as the {np.dtype(stream.dtype)}"
                " that it began as; give the same type at every step"
            )
        taken.append(np.array(values, stream.dtype, order="C"))
    return taken


def require_paths(kind: str, given: Sequence[Keys], expected: Sequence[Keys]) -> None:
    if odd := set(given) ^ set(expected):
        path = min(odd & set(given) or odd)
        cause = "is new" if path in given else "is missing"
        if path in given and expected:
            cause += f" ({suggest(label(kind, path), [label(kind, p) for p in expected])})"
        raise ShapeError(
            f"{label(kind, path)} {cause}; a recording needs the same keys at every step"
        )
