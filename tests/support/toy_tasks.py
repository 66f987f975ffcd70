"""Tasks whose right answers are known."""

import gc
import os
from pathlib import Path

import numpy as np

import lavender_taichi as lt


class Slider(lt.LavenderEnv):
    """Drive a puck to its goal."""

    horizon = 20

    def __init__(self, scale=1.0, **options):
        self.scale = scale
        super().__init__(**options)

    def build_scene(self):
        scene = lt.Scene(up="z")
        scene.prismatic("rail", None, scene.sphere("puck", 0.1, position=(0, 0, 1)))
        scene.actuator("push", "rail", mode="velocity", gear=6)
        return scene

    def setup(self):
        self.goal = self.remember("goal")

    def start(self, envs, random):
        self.goal[envs] = random.sign() * random.uniform(0.2, 0.4)

    def measure(self):
        self.offset = self.goal - self.sim.scene.get_qpos()[:, 0]

    def observe(self):
        return [1000 + 50 * self.offset, self.sim.scene.get_qvel()]  # useless until normalised

    def observe_privileged(self):
        return [self.steps]

    def reward_terms(self):
        return {"distance": -self.scale * np.abs(self.offset), "alive": self.scale}

    def success(self):
        return np.abs(self.offset) < 0.08


class Lottery(Slider):
    """Half of the episodes succeed in their second step, and the others run out of time."""

    ends_on_success = True

    def success(self):
        return (self.goal > 0) & (self.steps == 2)


class Endless(Slider):
    """It earns 1 in each step, and nothing shows how much time is left."""

    horizon = 3

    def observe_privileged(self):
        return ()

    def reward_terms(self):
        return {"alive": 1}


class Greedy(Slider):
    """The best action is 3."""

    def act(self, action):
        pass

    def reward_terms(self):
        return {"error": -np.abs(self.action[:, 0] - 3)}


class OneSided(Greedy):
    """The cue is always on the left, and is the best action."""

    def start(self, envs, random):
        self.goal[envs] = random.uniform(0, 0.9)

    def observe(self):
        return {"cue": np.column_stack([self.goal, 0 * self.goal]), "age": self.steps}

    def mirror(self):
        return {"cue": ([1, 0], 1), "action": (None, -1)}

    def reward_terms(self):
        return {"error": -np.abs(self.action[:, 0] - self.goal)}


class Recall(Greedy):
    """The best action is the goal's sign, which shows only before an episode's first step."""

    horizon = 5

    def observe(self):
        return [self.goal * (self.steps == 0)]

    def observe_privileged(self):
        return [self.goal, self.steps]

    def reward_terms(self):
        return {"agreement": self.action[:, 0] * np.sign(self.goal)}

    def success(self):
        return self.action[:, 0] * self.goal > 0


class Spiking(Slider):
    def observe(self):
        return [np.where((self.steps == 12) & (self.goal == self.goal.max()), 1e6, self.offset)]


class NanReward(Slider):
    def reward_terms(self):
        return {"root": np.where(self.steps > 10, np.nan, 0)}


class NanObservation(Slider):
    def observe_privileged(self):
        return [np.where(self.steps > 10, np.nan, 0)]


class Unbatched(Slider):
    def step(self, action):
        return super().step(action)


class Reporting(Slider):
    """Each process notes where it and torchrun listen, its goals and its own networks."""

    def close(self):
        [agent] = [each for each in gc.get_objects() if type(each).__name__ == "Agent"]
        np.savez(
            Path(os.environ["REPORTS"]) / os.environ["RANK"],
            addresses=[*_listening(os.getpid()), *_listening(os.getppid())],
            goal=self.goal,
            weights=np.concatenate([each.flatten() for each in agent.state_dict().values()]),
        )
        super().close()


def _listening(pid):
    """The addresses of a process's listening sockets, in the kernel's hexadecimal."""
    own = {str(each.resolve()).rpartition("/")[2] for each in Path(f"/proc/{pid}/fd").iterdir()}
    for table in Path("/proc/net").glob("tcp*"):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if fields[3] == "0A" and f"socket:[{fields[9]}]" in own:
                yield fields[1].partition(":")[0]
