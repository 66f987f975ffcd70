"""All that a training run changes, one update at a time, and its checkpoints."""

import time

import numpy as np
import torch

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.env.task import Array
from lavender_taichi.rl.checkpoint import Arrays, Checkpoint, in_sections
from lavender_taichi.rl.config import TrainingConfig
from lavender_taichi.rl.episodes import FIGURES
from lavender_taichi.rl.interface import interface_of
from lavender_taichi.rl.mirror import mirror_of
from lavender_taichi.rl.networks import Agent
from lavender_taichi.rl.ppo import PPO
from lavender_taichi.rl.rollout import Collector
from lavender_taichi.rl.tasks import build_task, first_row_seed
from lavender_taichi.rl.team import Team

Row = dict[str, float]


class Trainer:
    def __init__(self, config: TrainingConfig, team: Team) -> None:
        rows, left_over = divmod(config.num_envs, team.size)
        sequences = rows if config.recurrent else rows * config.rollout_steps
        if left_over or sequences < config.minibatches:
            raise ConfigError(
                f"{team.size} process{'es' * (team.size > 1)} cannot share {config.num_envs} "
                f"environments and {config.minibatches} minibatches equally; change num_envs"
            )
        self._config, self._team = config, team
        self.envs = build_task(config.task, rows, config.options)
        seed = first_row_seed(config.seed, training=True) + team.rank * rows
        self._interface = interface_of(self.envs)
        self._collector = Collector(self.envs, seed, config.recurrent)
        self._device = device = self._collector.device
        mirror = (
            mirror_of(self.envs.task, self._interface, device) if config.mirror_weight else None
        )
        torch.manual_seed(config.seed)  # every process starts from the same networks
        self.agent = Agent(config, self._collector.sizes).to(device)
        torch.manual_seed(int(np.random.SeedSequence(seed).generate_state(1)[0]))
        self._ppo = PPO(self.agent, config, team, self.envs.task.clip_actions, mirror)
        self.curve: list[Row] = []

    def update(self) -> Row:
        """Collect a rollout and learn from it. Every process gets the same row of the curve."""
        config, began = self._config, time.perf_counter()
        before = self.curve[-1] if self.curve else {"steps": 0, "seconds": 0}
        if self._device.type == "cuda":  # so that a checkpoint needs only the host's generator
            torch.cuda.manual_seed_all(int(torch.randint(2**62, ())))
        self._collector.stagger(config.rollout_steps, len(self.curve))
        rollout = self._collector.collect(self.agent, config.rollout_steps)
        own_terms = self._collector.review(rollout)
        learning = self._ppo.learn(rollout, before["steps"] / config.total_steps)
        own = torch.tensor([time.perf_counter() - began, *own_terms.values()])
        seconds, *terms = self._team.mean(own).tolist()
        whole = self._whole_episodes()
        row: Row = {
            "update": len(self.curve) + 1,
            "steps": before["steps"] + config.num_envs * config.rollout_steps,
            "seconds": before["seconds"] + seconds,
            **dict(zip(FIGURES, whole.mean(0) if len(whole) else [np.nan] * 3, strict=True)),
            "episodes": len(whole),
            **learning,
            **{f"reward/{name}": x for name, x in zip(own_terms, terms, strict=True)},
        }
        if not all(each.isfinite().all() for each in self.agent.state_dict().values()):
            raise ConfigError("the networks' weights are no longer finite; lower learning_rate")
        self.curve.append(row)
        return row

    def reason_to_stop(self) -> str | None:
        if not self.curve:
            return None
        config, row = self._config, self.curve[-1]
        # Until every row has finished an episode, the figures lean towards short ones.
        success = row["success_rate"] if row["episodes"] == config.num_envs else -1
        if config.stop_at_success is not None and success >= config.stop_at_success:
            return "stop_at_success"
        if config.stop_after_seconds and row["seconds"] >= config.stop_after_seconds:
            return "stop_after_seconds"
        return "total_steps" if row["steps"] >= config.total_steps else None

    def checkpoint(self) -> Checkpoint:
        """Every process must call it."""
        own = self._collector.stored() | {"random": torch.get_rng_state().numpy()}
        optimiser = self._ppo.optimiser
        adam = {
            f"{name}.{key}": values.cpu().numpy().copy()
            for name, parameter in self.agent.named_parameters()
            for key, values in optimiser.state[parameter].items()
        }
        arrays = in_sections(
            agent={
                name: each.cpu().numpy().copy() for name, each in self.agent.state_dict().items()
            },
            optimiser=adam | {"rates": np.array([each["lr"] for each in optimiser.param_groups])},
            processes={name: self._team.stacked(values).copy() for name, values in own.items()},
        )
        return Checkpoint(self._config, list(self.curve), arrays, self._interface)

    def restore(self, checkpoint: Checkpoint) -> None:
        processes = checkpoint.section("processes")
        if (size := len(processes["random"])) != self._team.size:
            raise ConfigError(
                f"the run had {size} process{'es' * (size > 1)}, so it cannot go on with "
                f"{self._team.size}"
            )
        own = {name: values[self._team.rank] for name, values in processes.items()}
        self._collector.restore(own)
        torch.set_rng_state(torch.tensor(own["random"]))
        self.agent.load_state_dict(_tensors(checkpoint.section("agent")))
        stored, optimiser = checkpoint.section("optimiser"), self._ppo.optimiser
        for group, rate in zip(optimiser.param_groups, stored.pop("rates").tolist(), strict=True):
            group["lr"] = rate
        for name, values in _tensors(stored).items():
            parameter, _, key = name.rpartition(".")
            optimiser.state[self.agent.get_parameter(parameter)][key] = values.to(self._device)
        self.curve = list(checkpoint.curve)

    def _whole_episodes(self) -> Array:
        latest = np.concatenate(self._team.stacked(self._collector.episodes.latest))
        return latest.compress(~np.isnan(latest[:, 0]), axis=0)


def _tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(values) for name, values in arrays.items()}
