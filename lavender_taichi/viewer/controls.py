"""Values that a page can change: sliders, checkboxes, buttons, and targets in the scene."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe
from lavender_taichi.viewer.canvas import ROOT
from lavender_taichi.viewer.commands import CommandQueue, label, number, unit_vector, vector
from lavender_taichi.viewer.server import Server

T = TypeVar("T")
_MOST_PRESSES = 100  # of one button, that can wait their turn
_LET_GO = 1.0  # seconds after its last change at which the user is taken to have let go of it


class Control(Generic[T]):
    """A slider, checkbox, button or goal on the page, as a `Viewer` hands it out.

    A change from the page takes effect between steps, and then calls `on_change(value)` if that
    is set.
    """

    def __init__(self, value: T, check: Callable[[Any], T], show: Callable[[T], None]) -> None:
        self.on_change: Callable[[T], object] | None = None
        self._value, self._check, self._show, self._touched = value, check, show, -math.inf

    @property
    def value(self) -> T:
        """Its present value. Setting it updates the page, and does not call `on_change`."""
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._value = self._check(value)
        self._show(self._value)


def follow(control: Control[T], value: T) -> None:
    """Show a value, unless the user has hold of the control."""
    if time.monotonic() > control._touched + _LET_GO:
        control.value = value


def take(control: Control[T], value: T) -> None:
    """A change that the user has made."""
    control._value, control._touched = value, time.monotonic()
    if control.on_change:
        control.on_change(value)


class Target:
    """A pose to drag, in an environment's coordinates. A drag calls `on_change(target)`.

    One that was given a function keeps to it while `following` is true, which a drag ends.
    """

    def __init__(self, handle: Any) -> None:
        self.on_change: Callable[[Target], object] | None = None
        self._handle, self.following = handle, False
        self._pos, self._quat = np.array(handle.position, float), np.array(handle.wxyz, float)

    @property
    def pos(self) -> Floats:
        """Its position in metres, of shape (3,). It can be set."""
        return self._pos.copy()

    @pos.setter
    def pos(self, pos: ArrayLike) -> None:
        self._pos = self._handle.position = vector("a target's pos", pos)

    @property
    def quat(self) -> Floats:
        """Its orientation, as wxyz. It can be set."""
        return self._quat.copy()

    @quat.setter
    def quat(self, quat: ArrayLike) -> None:
        self._quat = self._handle.wxyz = unit_vector("a target's quat", quat, 4)

    def _take(self, pos: Floats, quat: Floats) -> None:
        self._pos, self._quat, self.following = pos, quat, False
        if self.on_change:
            self.on_change(self)


def show_target(target: Target, visible: bool, turning: bool) -> None:
    target._handle.visible, target._handle.disable_rotations = visible, not turning


class Widgets:
    """Makes controls. Their names are shown as plain text, and are never part of a node's path."""

    def __init__(self, server: Server, queue: CommandQueue) -> None:
        self.server, self.queue, self.gui = server, queue, server.viser.gui
        self._numbers = count()

    def slider(self, name: str, low: float, high: float, value: float) -> Control[float]:
        low, high = number("low", low), number("high", high)
        if high - low < 1e-9:
            raise ConfigError(f"the slider {name!r} needs a low below its high, got {low}, {high}")

        def check(given: Any) -> float:
            return min(max(number(f"the value of {name!r}", given), low), high)

        # The page shows as many digits as any of these numbers has.
        digits = 2 - math.floor(math.log10(high - low))
        step, value = 10.0**-digits, check(value)
        start, stop, shown = (round(each, digits) for each in (low, high, value))
        handle = self.gui.add_slider(label(name), start, stop, step, shown, marks=())
        return self._bind(handle, value, check, lambda value: round(value, digits))

    def index(self, name: str, length: int, value: int) -> Control[int]:
        def check(given: Any) -> int:
            return min(max(round(number(name, given)), 0), length - 1)

        handle = self.gui.add_number(name, value, min=0, max=length - 1, step=1, visible=length > 1)
        return self._bind(handle, value, check)

    def checkbox(self, name: str, value: bool, *, visible: bool = True) -> Control[bool]:
        def check(given: Any) -> bool:
            if not isinstance(given, bool | np.bool_):
                raise ConfigError(f"{name!r} must be True or False, got {describe(given)}")
            return bool(given)

        handle = self.gui.add_checkbox(label(name), check(value), visible=visible)
        return self._bind(handle, check(value), check)

    def dropdown(self, name: str, options: Sequence[str], value: str) -> Control[str]:
        handle = self.gui.add_dropdown(name, options, initial_value=value)
        return self._bind(handle, value, _one_of(name, options))

    def button(self, name: str) -> Control[int]:
        """Its value counts the presses."""
        control = Control(0, lambda given: int(number(name, given)), lambda value: None)
        button = self.gui.add_button(label(name))
        self._on_press(button, lambda value: lambda: take(control, control.value + 1))
        return control

    def buttons(self, actions: Mapping[str, Callable[[], None]]) -> None:
        """In one row."""
        check, row = _one_of("the row", list(actions)), self.gui.add_button_group("", list(actions))
        self._on_press(row, lambda value: actions[check(value)])

    def _on_press(self, handle: Any, action_for: Callable[[Any], Callable[[], None]]) -> None:
        presses = count()

        def receive(tab: int, fields: dict[str, Any]) -> bool:
            key = id(handle), next(presses) % _MOST_PRESSES
            self.queue.put(key, action_for(_value_in(fields)))
            return False

        self.server.on_input(handle, receive)

    def target(self, pos: ArrayLike, quat: ArrayLike | None, name: str | None = None) -> Target:
        place, text = vector("a target's pos", pos), name if name is None else label(name)
        turn = unit_vector("a target's quat", (1, 0, 0, 0) if quat is None else quat, 4)
        node, scene = f"{ROOT}/target {next(self._numbers)}", self.server.viser.scene
        handle = scene.add_transform_controls(
            node,
            scale=70,  # pixels
            fixed=True,
            disable_rotations=quat is None,
            depth_test=False,
            position=place,
            wxyz=turn,
        )
        if text:
            scene.add_label(f"{node}/name", text)
        target = Target(handle)

        def receive(tab: int, fields: dict[str, Any]) -> bool:
            pose = vector("position", fields["position"]), unit_vector("wxyz", fields["wxyz"], 4)
            self.queue.put(target, lambda: target._take(*pose))
            return True

        self.server.on_move(handle.name, receive)
        return target

    def _bind(
        self,
        handle: Any,
        value: T,
        check: Callable[[Any], T],
        shown: Callable[[T], T] = lambda value: value,
    ) -> Control[T]:
        control = Control(value, check, lambda value: setattr(handle, "value", shown(value)))

        def receive(tab: int, fields: dict[str, Any]) -> bool:
            taken = check(_value_in(fields))
            fields["updates"] = {"value": taken}
            self.queue.put(control, lambda: take(control, taken))
            return True

        self.server.on_input(handle, receive)
        return control


def _value_in(fields: dict[str, Any]) -> Any:
    return fields["updates"].get("value") if isinstance(fields["updates"], dict) else None


def _one_of(name: str, options: Sequence[str]) -> Callable[[Any], str]:
    def check(given: Any) -> str:
        if not (isinstance(given, str) and given in options):
            raise ConfigError(f"{name} has no choice {describe(given)}")
        return given

    return check
