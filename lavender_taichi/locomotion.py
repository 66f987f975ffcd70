"""What a task of your own needs, in which a robot on legs follows a commanded velocity."""

from lavender_taichi.env.tasks import rewards
from lavender_taichi.env.tasks.quadruped_options import Randomization
from lavender_taichi.env.tasks.terrain import Terrain
from lavender_taichi.env.tasks.velocity import VelocityTask

__all__ = ["Randomization", "Terrain", "VelocityTask", "rewards"]
