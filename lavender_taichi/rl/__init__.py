"""Training with PPO or rsl-rl, and the policies that it gives. Only training needs torch."""

from lavender_taichi.rl.launch import train
from lavender_taichi.rl.policy import Policy, load_policy
from lavender_taichi.rl.rsl_rl_env import RslRlEnv

__all__ = ["Policy", "RslRlEnv", "load_policy", "train"]
