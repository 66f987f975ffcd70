"""A task as rsl-rl's runners take it."""

from collections.abc import Mapping
from typing import Any

from gymnasium.vector import AutoresetMode

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.env.episodes import Info
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl.extras import require


class RslRlEnv:
    """The `VecEnv` of rsl-rl, for what `make_vec` gives. It resets that with `seed`.

    The observation groups are `policy`, `critic` with the privileged values too, and with a
    camera `pixels`, channels first and from 0 to 1.
    """

    def __init__(self, envs: Any, seed: int | None = None) -> None:
        if not isinstance(envs, BatchedEnv):
            raise ConfigError(
                f"RslRlEnv takes what make_vec gives for a task with hooks, got {describe(envs)}"
            )
        if envs.autoreset_mode is not AutoresetMode.SAME_STEP:
            raise ConfigError("rsl-rl needs make_vec's default autoreset_mode, 'same_step'")
        require("RslRlEnv", "torch", "tensordict", command="pip install rsl-rl-lib")
        self._envs, self.device = envs, backends.current().device
        self.num_envs, self.num_actions = envs.num_envs, envs.task.action.shape[1]
        self.max_episode_length = envs.task.horizon
        self.cfg = {"task": type(envs.task).__name__, "control_dt": envs.task.control_dt}
        self._observations = self._groups(*envs.reset(seed=seed))

    @property
    def episode_length_buf(self) -> Any:
        """The task's `steps`. A runner sets them at random, to put episodes out of step."""
        return _tensor(self._envs.task.steps)

    @episode_length_buf.setter
    def episode_length_buf(self, steps: Any) -> None:
        self.episode_length_buf.copy_(steps)

    def get_observations(self) -> Any:
        """The latest ones, as a `TensorDict`."""
        return self._observations

    def step(self, actions: Any) -> tuple[Any, Any, Any, Info]:
        """Returns the observations, rewards, `dones`, and `time_outs`, `final_obs` and `log`."""
        import torch

        # Otherwise what the task keeps could not be changed after the runner's rollout.
        with torch.inference_mode(False), torch.no_grad():
            observation, *outcome, info = self._envs.step(actions)
        rewards, terminated, truncated = map(_tensor, outcome)
        self._observations = final = self._groups(observation, info)
        if "final_obs" in info:
            final = self._groups(info["final_obs"], info["final_info"])
        log = {f"/reward/{name}": _tensor(x).mean() for name, x in info["reward_terms"].items()}
        extras = {"time_outs": truncated, "final_obs": final, "log": log}
        return self._observations, rewards, terminated | truncated, extras

    def close(self) -> None:
        """Release the scene."""
        self._envs.close()

    def _groups(self, observation: Any, info: Info) -> Any:
        from tensordict import TensorDict

        from lavender_taichi.rl.rollout import state_of

        groups = {"policy": state_of(observation, {}), "critic": state_of(observation, info)}
        if isinstance(observation, Mapping):
            groups["pixels"] = _tensor(observation["pixels"]).permute(0, 3, 1, 2) / 255
        return TensorDict(groups, batch_size=[self.num_envs])


def _tensor(rows: Any) -> Any:
    import torch

    return torch.as_tensor(rows)
