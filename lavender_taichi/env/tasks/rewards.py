"""Terms for `VelocityTask.reward_terms`. Each gives a value for each environment.

Those that follow something go from 0 to 1, and the others are costs from 0 up. Lengths and speeds
are those of the robot for which the task is written, so one weight suits robots of every size.
"""

from lavender_taichi.env.task import Array
from lavender_taichi.env.tasks.commanded import squares, total
from lavender_taichi.env.tasks.velocity import VelocityTask

__all__ = [
    "action_rate", "collisions", "effort", "foot_lift", "foot_placement", "foot_tilt", "posture",
    "rocking", "sinking", "speed", "swing_load", "tilt", "turning",
]  # fmt: skip


def speed(task: VelocityTask, width: float = 0.4) -> Array:
    """Follows the command forwards and to the left. Little is left at an error of `width` m/s."""
    return _following(task, 0, width * task.pace)


def turning(task: VelocityTask, width: float = 0.5) -> Array:
    """Follows the commanded turn, likewise in rad/s."""
    return _following(task, 1, width / task.pace)


def foot_lift(task: VelocityTask, height: float = 0.08) -> Array:
    """Follows the clock, which raises each foot by `height` in its turn."""
    wanted = height * task.lifts()
    misses = abs(task.xp.clip(task.foot_heights, 0, None) - wanted)
    return _nearness(task, total(misses), height * len(task.foot_phases) / 2)


def foot_placement(task: VelocityTask, width: float = 0.1) -> Array:
    """Follows the steps that the command needs, each centred on where its foot stands at rest."""
    misses = task.xp.sqrt(squares(task.foot_misplacements()))
    return _nearness(task, total(misses), width * task.size * len(task.foot_phases))


def swing_load(task: VelocityTask) -> Array:
    """The share of the robot's weight on feet that should be in the air, up to 1 for each."""
    return total(task.xp.clip(task.loads()[0], 0, 1) * (task.lifts() > 0.01))


def foot_tilt(task: VelocityTask) -> Array:
    """The squared sines of the angles between the soles and the level."""
    return total(1 - task.foot_normals()[2] ** 2)


def tilt(task: VelocityTask) -> Array:
    """The squared sine of the angle by which the base leans."""
    return squares(task.up[:2])


def rocking(task: VelocityTask) -> Array:
    """The squared rates at which the base rolls and pitches."""
    return squares(task.spin[:2]) * task.size


def sinking(task: VelocityTask, share: float = 0.98) -> Array:
    """The squared error of the base's height, from this `share` of that at which it stands."""
    return (task.height - share) ** 2


def posture(task: VelocityTask, stride_weight: float = 0.1) -> Array:
    """The squared angles from the standing pose. Joints that swing a leg forwards count less."""
    weights = task.constant(1 + (stride_weight - 1) * task.body.strides[:, None], "float32")
    return total(weights * task.angles**2)


def action_rate(task: VelocityTask) -> Array:
    """The squared change of the action."""
    return task.jerkiness()


def effort(task: VelocityTask) -> Array:
    """The squared torques of the servos, in units of the robot's weight times its leg's length."""
    return squares(task.torques()) / (task.body.weight * task.body.leg_length) ** 2


def collisions(task: VelocityTask) -> Array:
    """The contact forces on all links but the feet, as a share of the robot's weight, up to 1."""
    return task.xp.clip(sum(task.loads()[1], 0 * task.height), 0, 1)


def _following(task: VelocityTask, part: int, width: float) -> Array:
    """Most is for the smoothed velocity, as the sway of each stride hides a steady error.

    That part is a bell, so that the hardest commands count for more than those already followed.
    """
    now, steady = task.error[part], task.smoothed_error()[part]
    return (_nearness(task, now, width) + 2 * task.xp.exp(-((steady / (0.55 * width)) ** 2))) / 3


def _nearness(task: VelocityTask, error: Array, width: float) -> Array:
    """Unlike a bell, it has a slope all the way to no error."""
    return task.xp.exp(error * (-1 / width))
