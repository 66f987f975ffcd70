"""The kernels of a derivative. Any kernel has one unless it is listed here.

`x_noted` does the work of `x` and takes notes, from which `x_adjoint` goes back through it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from lavender_taichi.engine.pipeline import step
from lavender_taichi.engine.pipeline.kernel import Kernel, Occasion, by_name, launches
from lavender_taichi.engine.pipeline.sensors import FORCE_SENSORS, SAMPLING
from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.contact_cache import inherit_forces
from lavender_taichi.kernels.constraints.newton.patches import deal_patches
from lavender_taichi.kernels.derivatives import contacts, passes, solution, tangent_space


def _at_solution(name: str, model: ContactModel | None) -> list[Kernel]:
    stages: dict[str, list[Callable[..., None]]] = {
        "hessian": [solution.assemble_at_solution],
        "imbalance": [solution.find_imbalance],
        "forces": [solution.follow_forces],
        "patches": [inherit_forces, deal_patches, solution.build_patches_with_references],
    }
    return [
        Kernel(f"{name}_{job}", [partial(stage, model=model) for stage in listed])
        for job, listed in stages.items()
    ]


_CONTACT_MODELS = {"contactless": None, **step.CONTACT_MODELS}
_OWN = by_name(
    [
        Kernel("clear_adjoints", [passes.clear_adjoints]),
        Kernel("open_journal", [passes.open_journal]),
        Kernel("close_journal", [passes.close_journal]),
        Kernel("nudge_start", [tangent_space.nudge_start]),
        Kernel("measure_outcome", [tangent_space.measure_outcome]),
        Kernel("measure_readings", [tangent_space.measure_readings]),
        Kernel("seed_next_row", [tangent_space.seed_next_row]),
        Kernel("place_candidates", [contacts.place_candidates]),
        Kernel("follow_imbalance", [solution.follow_imbalance]),
        *(kernel for each in _CONTACT_MODELS.items() for kernel in _at_solution(*each)),
    ]
)
_BROADPHASE = by_name(step.BROADPHASE).keys()
_SENSORS = by_name([SAMPLING, FORCE_SENSORS]).keys()
# These only search or report. What they find gets its derivative from the kernels after them.
_SEARCHES = {
    *_BROADPHASE,
    *("newton_start", "convergence", "watch_speeds"),
    *(f"{name}_{job}" for name in _CONTACT_MODELS for job in ("newton", "hessian")),
}
REFUSED_SENSORS = {
    "sense_gaps": "the distance between two shapes",
    "sense_protrusions": "how far a shape protrudes",
}


def derived_kernel(name: str, kernels: Mapping[str, Kernel]) -> Kernel:
    of, _, suffix = name.rpartition("_")
    if suffix not in ("noted", "adjoint"):
        return _OWN[name]
    stages = (_OWN.get(of) or kernels[of]).stages
    sweep = passes.take_notes if suffix == "noted" else passes.go_back
    return Kernel(name, [partial(sweep, stages=stages)])


@dataclass(frozen=True)
class Passes:
    forwards: tuple[str, ...]
    backwards: tuple[str, ...]

    @staticmethod
    def through(kernels: Iterable[str]) -> "Passes":
        forwards, backwards = ["open_journal"], []
        for name in kernels:
            if name in _SEARCHES or name in REFUSED_SENSORS:
                forwards.append(name)
            else:
                forwards.append(f"{name}_noted")
                backwards.append(f"{name}_adjoint")
        return Passes((*forwards, "close_journal"), tuple(reversed(backwards)))


def differentiable(substep: tuple[str, ...], o: Occasion, sensed: bool) -> list[str]:
    """A substep's kernels, with those that give derivatives to what its searches find.

    Nothing in a step depends on sensors, so they are left out unless something is `sensed`.
    """
    kernels: list[str] = []
    for name, following in zip(substep, (*substep[1:], ""), strict=True):
        kernels += [name] * (sensed or name not in _SENSORS)
        if name in _BROADPHASE and following not in _BROADPHASE:
            kernels.append("place_candidates")
        if name.endswith("_newton") and following != name:
            model = name.removesuffix("_newton")
            kernels += [f"{model}_hessian", f"{model}_imbalance", "follow_imbalance"]
            kernels += [f"{model}_forces"] * (sensed or bool(o.model.physics.coulomb_sliding))
    return kernels


def with_readings(substep: list[str], o: Occasion) -> list[str]:
    """As MuJoCo reads sensors: at the start of a substep, but with its forces."""
    place = next(k for k, name in enumerate(substep) if name in by_name(step.INTEGRATION))
    return [*substep[:place], *launches([SAMPLING], o), "measure_readings", *substep[place:]]
