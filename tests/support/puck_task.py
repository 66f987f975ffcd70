"""A small task in which every way to end, and to go wrong, can be brought about."""

import numpy as np

import lavender_taichi as lt


def puck_scene():
    scene = lt.Scene(up="z")
    scene.plane(friction=0.1)
    scene.prismatic("rail", None, scene.sphere("puck", 0.1, position=(0, 0, 1)))
    scene.sphere("ball", 0.1, position=(0, 2, 0.15))
    scene.actuator("push", "rail", mode="velocity", gear=3)
    scene.joint_sensor("encoder", ["rail"], sensor=lt.SensorConfig(noise=0.01))
    return scene


class Puck(lt.LavenderEnv):
    horizon, ends_on_success = 30, True

    def build_scene(self):
        return puck_scene()

    def setup(self):
        self.rail = self.sim.scene.get_joint("rail")
        self.goal, self.episodes = self.remember("goal"), self.remember("episodes", lasting=True)

    def start(self, envs, random):
        self.goal[envs] = random.uniform(0.4, 0.8)
        self.episodes[envs] += 1

    def measure(self):
        self.place = self.rail.get_position()

    def observe(self):
        return [self.place, self.goal, self.sim.scene.get_sensor("encoder").read()["position"]]

    def observe_privileged(self):
        return [self.episodes, self.steps]

    def reward_terms(self):
        return {"distance": -np.abs(self.goal - self.place), "alive": 1}

    def success(self):
        return self.place > self.goal

    def failure(self):
        return self.place < -0.3


class OneWorld(lt.LavenderEnv):
    """It overrides `reset` and `step`, as a task for LavenderSim does."""

    def __init__(self, **options):
        import gymnasium

        super().__init__(puck_scene(), **options)
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))
        self.observation_space = gymnasium.spaces.Box(-9, 9, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rng = self.rng if seed is None and hasattr(self, "rng") else lt.seeded_rng(seed)
        self.sim.scene.get_joint("rail").set_position(self.rng.uniform(0, 0.1))
        return self.sim.scene.get_qpos()[:1], {}

    def step(self, action):
        observation, *_ = self.sim.step({"push": action[0]})
        place = float(observation["joints"]["rail"]["position"])
        info = {"success": place > 0.5, "reward_terms": {"place": place}}
        return np.float32([place]), place, place > 0.5, bool(observation["time"] > 0.4), info


def registered(kind):
    name = f"Test{kind.__name__}-v0"
    if name not in lt.list_envs():
        lt.register(name, kind)
    return name
