"""What a scene can tell about its last step: contacts, traces, energy and momentum."""

import numpy as np

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.engine.profiling import Profile
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.built import measures
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.selection import Array, Indices


class SceneDiagnostics:
    _world: World

    def get_contacts(self, envs_idx: Indices = None) -> dict[str, Array]:
        """All contacts of the last substep, with the keys of `Entity.get_contacts`."""
        selection = self._world.select(envs_idx)
        found = measures.contacts(self._world.simulation, selection.envs)
        return {name: selection.give(values) for name, values in found.items()}

    def get_energy(self, envs_idx: Indices = None) -> dict[str, Array]:
        """`kinetic`; `potential`, of springs and of gravity from the origin; and their `total`."""
        both = self._world.get(Data.energy, envs_idx)
        return {"kinetic": both[..., 0], "potential": both[..., 1], "total": both.sum(-1)}

    def get_momentum(self, envs_idx: Indices = None) -> dict[str, Array]:
        """Of all that can move: `linear`, and `angular` about its centre of mass, the `com`."""
        both = self._world.get(Data.momentum, envs_idx)
        com = self._world.get(Data.centre_of_mass, envs_idx)
        return {"linear": both[..., 3:], "angular": both[..., :3], "com": com}

    def get_solver_report(self, envs_idx: Indices = None) -> dict[str, Array]:
        """The `contacts`, solver `iterations` and relative `residual` of the last substep."""
        fields = {
            "contacts": Data.contact_count,
            "iterations": Data.solver_iterations,
            "residual": Data.solver_residual,
        }
        return {name: self._world.get(field, envs_idx)[..., 0] for name, field in fields.items()}

    def set_tracing(self, on: bool = True) -> None:
        """Count and time the steps from now on. They give the same results, but more slowly."""
        self._world.simulation.profile = Profile() if on else None

    def get_collision_trace(self, envs_idx: Indices = None) -> dict[str, Array]:
        """What became of the pairs of geoms in the last substep.

        They are `filtered` at the build, `culled` by their bounds, or `tested`. Some of the last
        are `touching`.
        """
        self._require_trace()
        model, counts = self._world.model, self._world.get(Data.traced_counts, envs_idx)
        tested, geoms = counts[..., 0], model.collider_count
        return {
            "filtered": 0 * tested + (geoms * (geoms - 1) // 2 - len(model.pair)),
            "culled": len(model.pair) - tested,
            "tested": tested,
            "touching": counts[..., 1],
        }

    def get_solver_trace(self, envs_idx: Indices = None) -> dict[str, Array]:
        """The last substep's `rows`, `sweeps`, `residual` and `warm_start_hits`.

        A hit is a contact or another constraint that started from a force of the substep before.
        """
        self._require_trace()
        report, counts = (
            self.get_solver_report(envs_idx),
            self._world.get(Data.traced_counts, envs_idx),
        )
        return {
            "rows": counts[..., 2],
            "sweeps": 2 * report["iterations"],
            "residual": report["residual"],
            "warm_start_hits": counts[..., 3],
        }

    def get_pipeline_trace(self) -> dict[str, Array]:
        """Each `stage` in order, and its mean `seconds` in a substep of the whole batch."""
        profile = self._require_trace()
        substeps = profile.env_substeps / self._world.simulation.n_envs
        return {
            "stage": np.array(list(profile.seconds)),
            "seconds": np.array(list(profile.seconds.values())) / substeps,
        }

    def _forget_trace(self, envs: Ints | None) -> None:
        """Its counts are of a substep that is no longer the last."""
        if self._world.simulation.profile:
            self._world.simulation.write(Data.traced_counts, np.zeros(4, np.int32), envs)

    def _require_trace(self) -> Profile:
        profile = self._world.simulation.profile
        if not (profile and profile.env_substeps):
            raise ConfigError("there is no trace yet: call scene.set_tracing(), and then step")
        return profile
