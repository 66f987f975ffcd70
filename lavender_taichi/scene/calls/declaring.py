"""The one way in which the builder's calls change a scene."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from lavender_taichi.builder.declarations import Declaration, Kind
from lavender_taichi.core.errors import ConfigError, ModelError, ModelWarning
from lavender_taichi.core.validation import InvalidValuesError, describe
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.handles.parts import Handle, Handles, Link


class Declaring:
    _world: World
    _handles: Handles
    _must_warn_of_up: bool

    @property
    def _declarations(self) -> list[Declaration]:
        return list(self._handles.description.blueprint.declarations.values())

    def _declare(self, declaration: Declaration) -> Any:
        """Returns the new part's handle, or None for a weld. If it raises, nothing has changed."""
        self._require_unbuilt(f"{declaration.method}({declaration.name!r})")
        description = self._handles.description
        addition = description.blueprint.check(declaration)
        if self._must_warn_of_up:
            warnings.warn(
                'this scene does not say which way is up, so Z is. Write Scene(up="z") to say so, '
                'or Scene(up="y") for a scene from LavenderSim',
                ModelWarning,
                stacklevel=4,
            )
            self._must_warn_of_up = False
        entry = description.add(addition)
        return None if entry.kind == "weld" else self._handles.of(entry)

    def _call(self, kind: type[Declaration], arguments: Mapping[str, Any]) -> Any:
        """Declare what a method of the builder was given: `arguments` is its `locals()`."""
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
        return self._declare(declaration)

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
        if given._world is not self._world:
            raise ModelError(f"{place}: {given!r} is part of another scene; give one of this scene")
        if given._entry.kind not in kinds:
            raise ModelError(f"{place}: expected a {' or a '.join(kinds)}, got {given!r}")
        return given._entry.reference

    def _require_unbuilt(self, call: str) -> None:
        if self._world.built:
            raise ConfigError(
                f"{call} was called after build(), but a built scene cannot change: add every "
                "entity and part first, and then call build()"
            )
