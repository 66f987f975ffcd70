"""A humanoid that walks at a commanded velocity."""

from lavender_taichi.env.task import Array
from lavender_taichi.env.tasks import rewards
from lavender_taichi.env.tasks.velocity import VelocityTask


class HumanoidCommand(VelocityTask):
    """It succeeds if for 9 s it stays up, and follows three commands: forwards, left and turning.

    From 1 s after a command, the smoothed velocity must be off by at most 0.15 m/s and 0.2 rad/s
    on average. Lengths scale with a robot's legs, and speeds and times with the root of that.
    """

    takes_tensors = True

    def setup(self) -> None:
        super().setup()
        self._stayed_up = self.remember("stayed up", lasting=True)  # in the last episode: 0 or 1

    def update(self) -> None:
        super().update()
        lasted = self.xp.where(self.steps >= self.horizon, 1, self._stayed_up)
        self._stayed_up[:] = self.xp.where(self.failure(), 0, lasted)

    def observe_privileged(self) -> list[Array]:
        return [*super().observe_privileged(), self._stayed_up]

    def reward_terms(self) -> dict[str, Array]:
        # Paid in full from the start, a robot learns to dive the commanded way and never to step.
        following = 1 + 2 * self._stayed_up
        return {
            "speed": 2 * following * rewards.speed(self),
            "turning": following * rewards.turning(self),
            "foot lift": 1.5 * rewards.foot_lift(self),
            "foot placement": rewards.foot_placement(self),
            "swing load": -rewards.swing_load(self),
            "flat feet": -rewards.foot_tilt(self),
            "level": -5 * rewards.tilt(self) - 0.03 * rewards.rocking(self),
            "height": -10 * rewards.sinking(self),
            "posture": -rewards.posture(self),
            "collisions": -rewards.collisions(self),
            "smoothness": -0.05 * rewards.action_rate(self),
        }
