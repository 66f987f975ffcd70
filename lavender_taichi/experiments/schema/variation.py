"""Turns written values into arrays with a row for each environment."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import KeyPath, Problem, invalid, suggest
from lavender_taichi.experiments.schema.formulas import Formula, Keys, Scope, component
from lavender_taichi.experiments.schema.values import Slot, Spread, Written, at_key

OBSERVED = ("time", "bodies", "sites", "joints", "actuators", "sensors", "contacts")


def dotted(path: KeyPath) -> str:
    return str(Problem(path, "")).removesuffix(": ")


def grid_sizes(slots: Iterable[Slot]) -> dict[KeyPath, int]:
    """The number of points of each grid, in the order in which they vary: the slowest first."""
    return {
        path: len(spread.items)
        for slot in slots
        for path, spread in _spreads(slot.path, slot.written)
        if spread.kind == "grid"
    }


def _spreads(path: KeyPath, written: Written) -> Iterator[tuple[KeyPath, Spread]]:
    if isinstance(written, Spread):
        yield path, written
    elif isinstance(written, tuple) and not isinstance(written[0], tuple):
        yield from (
            ((*path, i), cell) for i, cell in enumerate(written) if isinstance(cell, Spread)
        )


@dataclass(frozen=True, eq=False)
class Column:
    """A number that differs by environment. It is NaN in those that it is not for."""

    name: str
    values: Floats
    is_listed: bool  # as opposed to named, on a grid or drawn


class Variation:
    """Environment `i` has the rows and the grid point of the file's `originals[i]`."""

    def __init__(self, seed: int, n_written: int, n_envs: int, grids: Mapping[KeyPath, int]):
        self.seed, self.n_written, self.n_envs = seed, n_written, n_envs
        self.originals = np.arange(n_envs) % n_written
        self.columns: list[Column] = []
        self.named: dict[str, Floats] = {}
        self._grids = grids
        self._parts: dict[KeyPath, tuple[Slot, list[Floats | Formula]]] = {}

    def envs(self, envs_idx: tuple[int, ...] | None) -> Ints:
        everyone = np.arange(self.n_envs, dtype=np.int32)
        return everyone if envs_idx is None else everyone[np.isin(self.originals, envs_idx)]

    def stream(self, path: KeyPath, turn: int = 0) -> np.random.Generator:
        """Each key has its own, and environment `i` takes its `i`th row of numbers."""
        key = int.from_bytes(hashlib.sha256(dotted(path).encode(errors="replace")).digest(), "big")
        return np.random.Generator(np.random.PCG64([key, turn, self.seed]))

    def name(self, name: str, slot: Slot) -> None:
        """Add an entry of `vary`, which may read those before it."""
        if isinstance(slot.written, tuple) and isinstance(slot.written[0], tuple):
            slot = replace(slot, width=len(slot.written[0]))
        (part,) = self._split(slot)
        values = self._calculate(part) if isinstance(part, Formula) else part
        if values is None:
            raise ConfigError("these are fixed before the run, so they cannot read the scene")
        self.named[name] = values = self._in_all(values)
        _require_range(slot, values, self.envs(None))
        if (values != values[0]).any() or isinstance(slot.written, Spread | tuple):
            self._note(name, values, None, is_listed=False)

    def add(self, slot: Slot) -> None:
        """Work out and check all of a value that does not depend on the scene."""
        parts, written = self._split(slot), slot.written
        for path, _ in _spreads(slot.path, written):
            spread = parts[0 if path == slot.path else int(path[-1])]
            assert not isinstance(spread, Formula)
            self._note(dotted(path), spread, slot.envs_idx, is_listed=False)
        if _is_rows(slot) and not isinstance(parts[0], Formula) and "criteria" not in slot.path[:3]:
            self._note(dotted(slot.path), parts[0], slot.envs_idx, is_listed=True)
        for index, part in enumerate(parts):
            with at_key(*[index] * isinstance(written, tuple)):
                if isinstance(part, Formula) and (values := self._calculate(part)) is not None:
                    parts[index] = values
        self._parts[slot.path] = slot, parts
        if not any(isinstance(part, Formula) for part in parts):
            self.get(slot.path, self)

    @property
    def paths(self) -> list[KeyPath]:
        return list(self._parts)

    def formulas(self, path: KeyPath) -> list[Formula]:
        """Those of a value that read the scene."""
        return [part for part in self._parts[path][1] if isinstance(part, Formula)]

    def get(self, path: KeyPath, scope: Scope, check: bool = True) -> Floats:
        """A value in all environments: of shape (n_envs,), or (n_envs, width) for a vector."""
        slot, parts = self._parts[path]
        arrays = [part.evaluate(scope) if isinstance(part, Formula) else part for part in parts]
        found, width = sum(each.shape[1] for each in arrays), slot.width or 1
        if found != width and not (slot.per_joint and found == 1):
            wanted = f"{width} numbers" if slot.width else "one number"
            raise ConfigError(f"expected {wanted} for each environment, got {found}")
        rows = max(map(len, arrays))  # a constant stays one row, however large the batch
        values = np.hstack([np.broadcast_to(each, (rows, each.shape[1])) for each in arrays])
        if check:
            envs = self.envs(slot.envs_idx) if rows == self.n_envs else np.zeros(1, np.int32)
            _require_range(slot, values, envs)
        if slot.is_rotation and check:
            values = values / np.linalg.norm(values, axis=1, keepdims=True)
        values = np.broadcast_to(values, (self.n_envs, width))
        return values if slot.width else values[:, 0]

    def find(self, keys: Keys) -> Floats:
        if keys[0] not in self.named:
            advice = suggest(keys[0], [*self.named, *OBSERVED])
            raise ConfigError(
                f"expected a number, got {keys[0]!r}, which names no value or quantity; {advice}"
            )
        values = self.named[str(keys[0])]
        for key in keys[1:]:
            values = component(values, key)
        return values

    @property
    def start(self) -> Scope:
        return self

    def _calculate(self, formula: Formula) -> Floats | None:
        """None if it needs the scene."""
        own = [keys for keys in formula.paths if keys[0] not in OBSERVED]
        for keys in own:
            self.find(keys)
        return formula.evaluate(self) if len(own) == len(formula.paths) else None

    def _split(self, slot: Slot) -> list[Floats | Formula]:
        """Arrays and formulas whose columns follow each other."""
        written = slot.written
        if _is_rows(slot):
            return [self._rows(slot)]
        if not isinstance(written, tuple):
            return [self._part(slot.path, written, slot.width if slot.per_joint else None)]
        _require_width((), slot, written)
        return [self._part((*slot.path, i), cell, None) for i, cell in enumerate(written)]

    def _rows(self, slot: Slot) -> Floats:
        rows, envs = slot.written, slot.envs_idx
        assert isinstance(rows, tuple)
        for index, row in enumerate(rows):
            if slot.width:
                _require_width((index,), slot, row)
            elif not isinstance(row, float):
                raise invalid(index, message="expected a number: this list has one per environment")
        if len(rows) != (count := len(envs) if envs else self.n_written):
            shared = "one plain list of numbers" if slot.width else "one number"
            raise invalid(
                message=f"got {len(rows)} rows, but {'envs_idx' if envs else 'scene.n_envs'} asks "
                f"for {count}; give a row for each environment, or {shared} for all"
            )
        table = np.full((self.n_written, slot.width or 1), np.nan)
        table[list(envs) if envs else slice(None)] = np.reshape(np.array(rows), (count, -1))
        return table[self.originals]

    def _part(self, path: KeyPath, written: Written, width: int | None) -> Floats | Formula:
        if not isinstance(written, Spread):
            return written if isinstance(written, Formula) else np.array([[written]], np.float64)
        table, random = written.table, self.stream(path)
        if written.kind == "grid":
            faster = list(self._grids.values())[list(self._grids).index(path) + 1 :]
            return np.asarray(table[self.originals // math.prod(faster) % len(table)])
        if written.kind == "choice":
            return np.asarray(table[(random.random(self.n_envs) * len(table)).astype(int)])
        shape = self.n_envs, (width or 1) if table.shape[1] == 1 else table.shape[1]
        if written.kind == "normal":
            return np.asarray(table[0] + table[1] * random.standard_normal(shape))
        low, high = table
        if written.kind == "uniform":
            return np.asarray(low + (high - low) * random.random(shape))
        return np.asarray(low * (high / low) ** random.random(shape))

    def _in_all(self, values: Floats) -> Floats:
        return np.broadcast_to(values, (self.n_envs, values.shape[1]))

    def _note(
        self, name: str, values: Floats, envs_idx: tuple[int, ...] | None, is_listed: bool
    ) -> None:
        shown, envs = np.full(values.shape, np.nan), self.envs(envs_idx)
        shown[envs] = values[envs]
        for index, column in enumerate(shown.T):
            label = f"{name}[{index}]" if values.shape[1] > 1 else name
            self.columns.append(Column(label, column, is_listed))


def _is_rows(slot: Slot) -> bool:
    written = slot.written
    return isinstance(written, tuple) and (not slot.width or isinstance(written[0], tuple))


def _require_width(path: KeyPath, slot: Slot, row: Written) -> None:
    if isinstance(row, tuple) and len(row) != slot.width:
        wanted = "a value per joint ({})" if slot.per_joint else "a list of {} numbers"
        raise invalid(*path, message=f"expected {wanted.format(slot.width)}, got {len(row)}")


def _require_range(slot: Slot, values: Floats, envs: Ints) -> None:
    rows = values[envs]
    sound = (np.isfinite(rows) & (rows >= slot.least)).all(axis=1)
    if slot.is_rotation:
        sound &= np.linalg.norm(rows, axis=1) > 0
    if not sound.all():
        first, wanted = int(np.argmin(sound)), "a finite number"
        if slot.is_rotation:
            wanted = "a rotation, such as the identity [1, 0, 0, 0]"
        elif np.isfinite(rows[first]).all():
            wanted = f"at least {slot.least:g}"
        got = ", ".join(f"{number:g}" for number in rows[first])
        where = f" in environment {envs[first]}" * (len(values) > 1)
        raise ConfigError(f"expected {wanted}, got {got}{where}")
