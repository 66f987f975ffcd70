"""Seeded random actuators of each kind, on a rig with every kind of transmission."""

import numpy as np

RIG = """<mujoco><compiler>{compiler}</compiler>
<option integrator="{integrator}" timestep=".001953125" actuatorgroupdisable="3">
<flag contact="disable" {flag}/></option>
<default>{default}</default>
<worldbody>
  <site name="wall" pos=".1 .3 .2" euler="10 0 40"/>
  <body euler="20 0 0">
    <joint name="ball" type="ball" damping=".05" armature=".02" range="0 50"/>
    <geom type="capsule" size=".04" fromto="0 0 0 .3 0 0"/>
    <site name="elbow" pos=".2 0 .06" euler="0 70 10"/>
    <body pos=".3 0 0">
      <joint name="hinge" axis="0 1 0" armature=".02" range="-70 40"/>
      <joint name="slide" type="slide" axis="1 0 0" stiffness="200" damping="2" range="-.05 .1"/>
      <geom type="box" size=".1 .03 .02" pos=".1 0 0" euler="30 0 0"/>
      <site name="tip" pos=".2 0 0" euler="0 30 20"/></body></body>
</worldbody>
<tendon><spatial name="rope"><site site="elbow"/><site site="tip"/></spatial>
  <fixed name="belt"><joint joint="hinge" coef=".5"/><joint joint="slide" coef="-2"/></fixed>
</tendon><actuator>{actuators}</actuator><sensor>{sensors}</sensor></mujoco>"""
LIMIT = 2**-7  # of an integral: exact in float32, so that both agree when it is reached
TARGETS = [
    'joint="hinge" gear="1.5"',
    'joint="slide" gear="-2"',
    'tendon="rope" gear="2"',
    'tendon="belt"',
    'joint="ball" gear=".3 .5 1"',
    'cranksite="tip" slidersite="elbow" cranklength=".5" gear="2"',
]


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def some(self, *attributes):
        return " ".join(each for each in attributes if self.rng.random() < 0.5)

    def near(self, *sizes):
        return " ".join(f"{size * self.rng.uniform(0.7, 1.4):.4g}" for size in sizes)

    def muscle(self):
        target = f'{self.pick(*TARGETS)} lengthrange="{self.near(-0.4, 0.8)}"'
        curve = f"{self.near(0.6, 1.4, 3)} 200 .5 1.6 {self.near(1.5, 1.3)} 1.3"
        return self.pick(
            f'muscle {target} scale="{self.near(40)}" '
            + self.some(
                *(f'force="{self.near(3)}"', f'range="{self.near(0.6, 1.5)}"', 'tausmooth=".4"'),
                *('lmin=".3" lmax="1.3"', f'vmax="{self.near(3)}" fvmax="1.5" fpmax="2"'),
                *(f'timeconst="{self.near(0.02, 0.06)}"', 'forcerange="-1 0"'),
            ),
            f'general {target} gainprm="{curve}" biasprm="{curve}" dynprm=".02 .05" '
            + self.pick(
                'gaintype="muscle" dyntype="muscle" actearly="true"',
                'gaintype="muscle" biastype="muscle" dyntype="filter"',
                'gaintype="muscle" ctrlrange="0 1"',
                'biastype="muscle" dyntype="muscle" actrange="0 .3"',
            ),
        )

    def crank(self):
        pin, slider = self.pick(("tip", "elbow"), ("tip", "wall"), ("wall", "tip"))
        law = self.pick("motor", 'position kp="9" kv="2"', 'position kp="9" dampratio="1"')
        rod = self.pick(self.near(1.2), ".01")  # the second cannot reach
        return f'{law} cranksite="{pin}" slidersite="{slider}" cranklength="{rod}" gear="2"'

    def pid(self):
        inputs = self.pick("pos", "pos vel", "pos ff", "pos vel ff", "vel", "vel ff", "ff")
        states = (f'ki="{self.near(30)}"', f'imax="{LIMIT}"', f'slewmax="{self.near(20)}"')
        return f'pid {self.pick(*TARGETS)} input="{inputs}" ' + self.some(
            *(f'kp="{self.near(4)}"', self.pick('kv=".5"', 'dampratio=".5"'), 'forcerange="-1 2"'),
            *(self.pick('posrange="-.5 .3"', 'ctrlrange="3 6"'), 'velrange="-.2 .4"'),
            *('ffrange="0 1"', *(states if "pos" in inputs else ())),
        )

    def dcmotor(self):
        inputs = self.pick("voltage", "none", "pos", "pos vel ff voltage", "vel", "ff voltage")
        winding = self.pick(
            f'motorconst="{self.near(0.5)}" resistance="{self.near(1)}"',
            f'motorconst="{self.near(0.5, 0.5)}" resistance="2"',
            f'nominal="{self.near(12, 5, 20)}"',
        )
        target = self.pick(*TARGETS[:2], *TARGETS)
        gains = f"{self.near(4, 30 * ('pos' in inputs), 0.3)} {self.pick(0, 20)} {LIMIT}"
        return f'dcmotor {target} {winding} input="{inputs}" ' + self.some(
            self.pick('inductance=".01"', 'inductance="0 .002"'),
            self.pick('saturation=".3"', 'saturation="0 1 40"'),
            self.pick('thermal="2 .01 0 .02 20 30"', 'thermal="2 0 .05 .02 20 30"'),
            f'cogging="{self.near(0.1)} 6 .4"',
            f'lugre="{self.near(30, 0.2, 0.1, 0.2, 0.3)}"',
            'damping=".02" armature=".01"' * (target in TARGETS[:2]),
            f'controller="{gains} {self.pick(0, 2)}"' * (inputs not in ("voltage", "none")),
        )

    def orientation(self, limited=False):
        target = self.pick(
            'joint="ball"', 'site="tip" refsite="wall"', 'site="tip" refsite="elbow"'
        )
        law = self.pick(
            'orientation kp="3" kv=".4"',
            'orientation input="quat" dampratio=".3"',
            'general gaintype="so3" biastype="so3" gainprm="2" biasprm=".1 -2 -.3" '
            'dyntype="integrator" ' + self.some('actearly="true"'),
        )
        return f"{law} {target} " + self.some('forcerange="0 1.5"' * limited, 'ctrlrange="-9 40"')

    def delayed(self):
        law = self.pick("motor", 'position kp="4" timeconst=".01"', 'pid kv=".3"')
        delay = self.pick(0.001, 0.00390625, 0.005, 0.0085, 0.02)
        line = f'nsample="{self.pick(1, 3, 6)}" interp="{self.pick("zoh", "linear", "cubic")}"'
        return f'{law} {self.pick(*TARGETS)} delay="{delay}" {line}'


def rig(elements, integrator="Euler", default="", compiler="", sensors="", flag=""):
    actuators = "".join(f'<{element} name="a{k}"/>' for k, element in enumerate(elements))
    return RIG.format(**locals())
