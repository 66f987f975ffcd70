"""The getter and the setter of a parameter, made from its row in `parameter_fields.py`."""

from inspect import signature
from typing import Any, Protocol

from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.kernels.data.parameter_fields import Parameter
from lavender_taichi.scene.handles.signatures import with_parameters


class Getter(Protocol):
    def __call__(self, *indices: Indices, **named: Indices) -> Array: ...


class Setter(Protocol):
    def __call__(self, value: ArrayLike = ..., /, *indices: Indices, **named: Any) -> None: ...


def of_part(parameter: Parameter[Any]) -> tuple[Getter, Setter]:
    """For a link, a joint or an actuator."""

    def get(self: Any, envs_idx: Indices = None) -> Array:
        return self._get(parameter, envs_idx)  # type: ignore[no-any-return]

    def set_(self: Any, value: ArrayLike, envs_idx: Indices = None) -> None:
        selection, values = self._checked(parameter.key, value, envs_idx)
        self._world.set_parameter(parameter, values, selection, self._rows)

    return _named(get, set_, "", parameter.key.name, parameter.key.doc)


def of_dofs(parameter: Parameter[Any], name: str = "") -> tuple[Getter, Setter]:
    """For an entity. `name` is Genesis's, where that differs."""
    key = parameter.key

    def get(self: Any, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._world.get(parameter, envs_idx, self._dofs(dofs_idx_local))  # type: ignore[no-any-return]

    def set_(
        self: Any, value: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        selection, dofs = self._world.choose(envs_idx), self._dofs(dofs_idx_local)
        values = selection.pass_on(key.name, value, len(dofs))
        key.check(self._world.model, dofs, {key.name: values})
        self._world.set_parameter(parameter, values, selection, dofs)

    return _named(get, set_, "dofs_", name or key.name, f"(n_dofs,) {key.doc}")


def _named(get: Any, set_: Any, prefix: str, name: str, doc: str) -> tuple[Getter, Setter]:
    """The setter's `value` takes the parameter's name."""
    get.__name__, get.__doc__ = f"get_{prefix}{name}", doc
    set_.__name__, set_.__doc__ = f"set_{prefix}{name}", f"{doc}\n\nA reset keeps it."
    self, value, *indices = signature(set_).parameters.values()
    parameters = self, value.replace(name=name), *indices
    return get, with_parameters(set_, parameters, lambda given: set_(*given.values()))
