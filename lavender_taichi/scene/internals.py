"""What the layers above, and tests, may know of a scene beyond its public calls.

This module alone reaches into scenes and handles, which so need no further public names.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from lavender_taichi.builder.catalog import Entry
from lavender_taichi.builder.declarations import Declaration, Kind
from lavender_taichi.builder.values import UP_AXES
from lavender_taichi.compiler import compile_model
from lavender_taichi.core.arrays import Indices
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import Backend
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.progress import Progress
from lavender_taichi.core.validation import InvalidValuesError, describe
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.engine.state.tape import Track
from lavender_taichi.kernels.data.fields import Command
from lavender_taichi.model.sensors import Quantity
from lavender_taichi.scene.built.length_ranges import with_length_ranges
from lavender_taichi.scene.built.variants import deal_variants
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.cameras.setup import Setup
from lavender_taichi.scene.cameras.visualizer import Grid, Visualizer, check_rendered_envs
from lavender_taichi.scene.description.description import Description
from lavender_taichi.scene.handles.camera import Camera
from lavender_taichi.scene.handles.entity import Entity
from lavender_taichi.scene.handles.handle import Handle
from lavender_taichi.scene.handles.parts import Handles, Joint, Link, Sensor

H = TypeVar("H", bound=Handle)


class Internals:
    """What a `Scene` is a facade over: its `description`, its `world` and its handles.

    A caller that may share the scene with another thread goes through `world.lock`.
    """

    def __init__(self, description: Description) -> None:
        self.description, self.world = description, World()
        self.handles = Handles(self.world, description)
        self._entities: dict[int | None, Entity] = {}

    def edit(self, call: str) -> Description:
        """The description, for a call that changes it."""
        if self.world.built:
            raise ConfigError(
                f"{call} was called after build(), but a built scene cannot change: add every "
                "entity and part first, and then call build()"
            )
        return self.description

    def declare(self, declaration: Declaration) -> Any:
        """Returns the new part's handle, or None for a weld."""
        entry = self.edit(f"{declaration.method}({declaration.name!r})").declare(declaration)
        return None if entry.kind == "weld" else self.handles.of(entry)

    def call(self, kind: type[Declaration], arguments: Mapping[str, Any]) -> Any:
        """Declare what a method of the builder was given, in which parts may be handles."""
        values = {key: arguments[key] for key in kind.model_fields}
        source = f"{kind.method} {describe(values['name'])}"
        for key, kinds in kind.references.items():
            values[key] = self._by_name(values[key], kinds, f"{source}: {key}")
        # As a name, it could be taken for a site that shares it.
        if isinstance(arguments.get("site"), Link) and values["body"] is None:
            values["site"], values["body"] = None, values["site"]
        try:
            declaration = kind(**values)
        except InvalidValuesError as error:
            raise ModelError(str(InvalidValuesError(error.problems, source))) from None
        return self.declare(declaration)

    def entity(self, host: int | None) -> Entity:
        """By its place among the imported ones. None is that of the builder's other parts."""
        if host not in self._entities:
            self._entities[host] = Entity(self.handles, host)
        return self._entities[host]

    @property
    def imported(self) -> list[Entity]:
        return [self.entity(host) for host in range(len(self.description.sources))]

    def find(self, kind: Kind, name: str) -> Any:
        return self.handles.of(self.description.blueprint.find([kind], name))

    def named(self, kind: Kind) -> dict[str, Any]:
        """Each named part that users see, under its shortest name.

        The imported ones come first, in their files' order, and then the others as declared.
        """
        blueprint = self.description.blueprint
        entries = sorted(blueprint.catalog.visible(kind), key=lambda entry: entry.entity is None)
        return {blueprint.shortest_name(entry): self.handles.of(entry) for entry in entries}

    def camera_sensors(self) -> dict[str, Camera]:
        blueprint = self.description.blueprint
        declared = (each for each in blueprint.catalog.visible("camera") if each.entity is None)
        return {blueprint.shortest_name(each): self.handles.of(each) for each in declared}

    def owns(self, handle: Handle) -> bool:
        return handle._world is self.world

    def bodies_of(self, call: str, link: Link, other: Link | None) -> tuple[int, int]:
        """The second may be None, for the world."""
        for each in (link, *[other] * (other is not None)):
            if not (isinstance(each, Link) and self.owns(each)):
                raise ModelError(f"{call}: expected a link of this scene, got {describe(each)}")
        return link.idx, other.idx if other else 0

    def listed(self, kind: type[H], parts: Sequence[H]) -> Sequence[H]:
        is_list = isinstance(parts, list | tuple)
        if not (is_list and all(isinstance(each, kind) and self.owns(each) for each in parts)):
            word = kind.__name__.lower()
            raise ModelError(f"{word}s must be a list of this scene's, got {describe(parts)}")
        return parts

    def commanded_dofs(
        self, entity: Entity | None, command: str | None, dofs_idx_local: Indices
    ) -> tuple[Command, Ints | None]:
        """What a rollout plays."""
        if entity is None:
            if command is not None or dofs_idx_local is not None:
                raise ConfigError("command and dofs_idx_local are for an entity: give entity= too")
            return Command.ACTUATORS, None
        if not (isinstance(entity, Entity) and entity._world is self.world):
            raise ModelError(f"entity must be one of this scene, got {describe(entity)}")
        if command not in (None, "position", "velocity", "force"):
            raise ConfigError(f'command must be "position", "velocity" or "force", got {command!r}')
        return Command[(command or "position").upper()], entity._dofs(dofs_idx_local)

    def readings(self, sensors: Sequence[Sensor]) -> dict[str, tuple[Track, Quantity]]:
        """Where each of their quantities lies, by "sensor/quantity"."""
        return {
            f"{self.description.blueprint.shortest_name(sensor._entry)}/{name}": sensor._place(name)
            for sensor in self.listed(Sensor, sensors)
            for name in sensor.quantities
        }

    def build(self, n_envs: int, grid: Grid, progress: Progress) -> None:
        spec, settings, world = self.description.spec, self.description.settings, self.world
        check_rendered_envs(settings.vis_options, max(n_envs, 1))
        signals = {camera: camera._setup.signal for camera in self.camera_sensors().values()}
        if settings.backend:
            _start_unless_running(settings.backend)
        model = compile_model(with_length_ranges(spec, progress))
        simulation = Simulation(model, max(n_envs, 1), progress, world.lock)
        deal_variants(simulation)
        up = UP_AXES[self.description.blueprint.up]
        visualizer = Visualizer(simulation, spec, settings.vis_options, grid, up)
        visualizer.after_step += [
            camera._remember for camera, signal in signals.items() if signal and signal.has_memory
        ]
        world.start(visualizer, n_envs)

    def step(self, count: int) -> None:
        """Through the watchers, of which the first is the outermost."""
        watchers = self.world.watchers
        while watchers and count:
            step: Callable[[int], int] = self._advance
            for watcher in watchers[::-1]:
                step = partial(watcher._around_steps, step=step)
            count -= step(count)
        self._advance(count)

    def _advance(self, count: int) -> int:
        self.world.visualizer.step(count, self.description.settings.substeps)
        return count

    def _by_name(self, given: Any, kinds: Sequence[Kind], place: str) -> Any:
        if isinstance(given, Mapping):
            named = {self._by_name(part, kinds, place): value for part, value in given.items()}
            if len(named) < len(given):
                raise ModelError(f"{place}: one is there as a handle and by name; give it once")
            return named
        if isinstance(given, list | tuple):
            return tuple(self._by_name(part, kinds, place) for part in given)
        if not isinstance(given, Handle):
            return given
        if not self.owns(given):
            raise ModelError(f"{place}: {given!r} is part of another scene; give one of this scene")
        if given._entry.kind not in kinds:
            raise ModelError(f"{place}: expected a {' or a '.join(kinds)}, got {given!r}")
        return given._entry.reference


class _Facade(Protocol):
    _internals: Internals


def internals(scene: _Facade) -> Internals:
    return scene._internals


def entry_of(part: Handle) -> Entry:
    """What its scene's blueprint knows it by."""
    return part._entry


def entity_number_of(part: Handle) -> int:
    """The place of its entity in `scene.entities`, and in the model."""
    return part._entity_number


def dofs_of(joint: Joint) -> range:
    """Among all of the built scene's."""
    return joint._rows


def setup_of(camera: Camera) -> Setup:
    return camera._setup


def reader_of(source: Sensor | Camera, quantity: str) -> Callable[[], Any]:
    """It reads one quantity or image, and copies none of the others."""
    return partial(source._read, quantity)


def _start_unless_running(backend: Backend) -> None:
    """Another `init` would end the scenes that are built already."""
    if not backends._runtimes:
        backends.init(backend)
    running = backends.current().backend
    if running != backend and (backend != Backend.gpu or running == Backend.cpu):
        warn_caller(
            f"the scene's file asks for the backend {backend.value}, but {running.value} is "
            "running already, and is used; lt.init chooses another"
        )
