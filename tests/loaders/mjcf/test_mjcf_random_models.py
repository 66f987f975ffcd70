"""Seeded random models, which must compile to the numbers that MuJoCo gives."""

import numpy as np
import pytest
from mujoco_oracle import assert_matches_mujoco

ACTUATORS = ("general", "motor", "position", "velocity", "intvelocity", "damper", "cylinder")


class RandomModel:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.bodies, self.scalar_joints, self.sites = [], [], []

    def numbers(self, count, low=-1.0, high=1.0):
        return " ".join(f"{value:.4f}" for value in self.rng.uniform(low, high, count))

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def some(self, **attributes):
        chosen = [item for item in attributes.items() if self.rng.random() < 0.4]
        return " ".join(f'{name}="{value}"' for name, value in chosen)

    def orientation(self):
        form, count = self.pick(
            ("quat", 4), ("axisangle", 4), ("euler", 3), ("xyaxes", 6), ("zaxis", 3)
        )
        return self.pick("", f'{form}="{self.numbers(count, -3, 3)}"')

    def contact(self):
        return self.some(
            contype=self.pick(0, 1, 2, 3),
            conaffinity=self.pick(0, 1, 2, 3),
            condim=self.pick(1, 3, 4, 6),
            priority=self.pick(-1, 0, 1),
            friction=self.numbers(self.pick(1, 2, 3), 0, 2),
            margin=self.numbers(1, 0, 0.01),
            gap=self.numbers(1, 0, 0.01),
            solref=self.pick(self.numbers(2, 0.01, 1), self.numbers(2, -900, -1)),
            solimp=self.numbers(self.pick(2, 3, 5), 0.01, 1.2),
            density=self.numbers(1, 100, 3000),
        )

    def spring(self):
        return self.some(
            stiffness=self.numbers(1, 0, 9),
            damping=self.numbers(1, 0, 2),
            margin=self.numbers(1, 0, 0.1),
            solreflimit=self.numbers(1, 0.01, 0.1),
            solimplimit=self.numbers(3, 0.01, 1),
            frictionloss=self.numbers(1, 0, 1),
            solreffriction=self.numbers(2, 0.01, 1),
            solimpfriction=self.numbers(2, 0.01, 1),
        )

    def geom(self):
        shape = self.pick("sphere", "capsule", "box", "cylinder", "ellipsoid")
        pose = f'pos="{self.numbers(3, -0.2, 0.2)}" {self.orientation()}'
        if shape != "sphere":
            pose = self.pick(pose, f'fromto="{self.numbers(6, -0.2, 0.2)}"')
        contact = self.contact()
        contact += self.pick("", "", ' shellinertia="true"', ' fluidshape="ellipsoid"')
        extra = self.some(mass=self.numbers(1, 0.5, 3), **{"class": self.pick("a", "b", "c")})
        return (
            f'<geom type="{shape}" size="{self.numbers(3, 0.05, 0.2)}" {pose} {contact} {extra}/>'
        )

    def site(self):
        self.sites.append(f"s{len(self.sites)}")
        return f'<site name="{self.sites[-1]}" pos="{self.numbers(3)}" {self.orientation()}/>'

    def framed(self, part):
        frame = f'<frame pos="{self.numbers(3, -0.2, 0.2)}" {self.orientation()}>{part}</frame>'
        return self.pick(part, part, frame)

    def joint(self, kind):
        name, extra = f"j{self.rng.integers(10**9)}", ""
        if kind in ("hinge", "slide"):
            self.scalar_joints.append(name)
            extra = self.some(ref=self.numbers(1), springref=self.numbers(1), limited="false")
            extra += f' range="{self.numbers(1, -2, -1)} {self.numbers(1, 1, 2)}"'
            extra += " " + self.some(actuatorfrcrange="-1 2", actuatorgravcomp="true")
        extra += self.pick("", "", "", ' springdamper=".3 .8"')
        frame = f'axis="{self.numbers(3)}" pos="{self.numbers(3, -0.1, 0.1)}"'
        return f'<joint name="{name}" type="{kind}" {frame} {extra} {self.spring()}/>'

    def body(self, depth):
        name = f"b{len(self.bodies)}"
        self.bodies.append(name)
        kinds = self.pick("", "hinge", "slide", "ball", "hinge slide hinge", "ball slide", "free")
        parts = [self.joint(kind) for kind in kinds.split() if kind != "free" or depth == 0]
        parts += [self.framed(self.geom()) for _ in range(self.pick(1, 2, 3))]
        parts.append(self.framed(self.site()))
        inertia = self.pick(
            f'diaginertia="{self.numbers(3, 0.1, 0.19)}" {self.orientation()}',
            f'fullinertia="{self.numbers(3, 0.1, 0.12)} {self.numbers(3, -0.01, 0.01)}"',
        )
        parts += self.pick([], [f'<inertial pos="{self.numbers(3)}" mass="2" {inertia}/>'])
        parts += [
            self.framed(self.body(depth + 1)) for _ in range(self.pick(0, 1, 2) if depth < 3 else 0)
        ]
        self.rng.shuffle(parts)
        if kinds == "ball slide":
            parts.sort(key=lambda part: not part.startswith("<joint") or "ball" not in part)
        extra = self.some(childclass=self.pick("a", "b", "c"), gravcomp=self.numbers(1, 0, 1))
        start = f'<body name="{name}" pos="{self.numbers(3)}" {self.orientation()} {extra}>'
        return "\n".join([start, *parts, "</body>"])

    def actuator(self, target=""):
        gain, tag = self.numbers(1, 1, 50), self.pick(*ACTUATORS)
        ctrl = 'ctrlrange="0 0.7"' if tag == "damper" else self.some(ctrlrange="-0.5 0.7")
        damping = self.some(**{self.pick("kv", "dampratio"): self.numbers(1, 0, 2)})
        own = {
            "general": self.some(
                dyntype=self.pick("none", "integrator", "filter", "filterexact"),
                dynprm=self.numbers(1, 0.01, 1),
                gaintype=self.pick("fixed", "affine"),
                biastype=self.pick("none", "affine"),
                gainprm=f"{gain} {self.numbers(self.pick(0, 2))}",
                biasprm=f"{self.numbers(1)} -{self.pick(gain, 3)} {self.numbers(1)}",
            ),
            "motor": "",
            "position": f"{self.some(kp=gain, timeconst=self.pick(0, 0.1))} {damping}",
            "intvelocity": f"{self.some(kp=gain)} {damping}",
            "damper": self.some(kv=gain),
            "cylinder": self.some(area=gain, timeconst=0.2, bias=self.numbers(3)),
            "velocity": self.some(kv=gain),
        }[tag]
        if (
            target
            and "site" not in target
            and tag in ("general", "position", "intvelocity")
            and not ctrl
        ):
            ctrl = self.some(inheritrange=self.numbers(1, 0.5, 1.5))
        common = self.some(gear=self.numbers(1, 1, 3), forcerange=f"-{gain} 20")
        return f"<{tag} {target} {own} {ctrl} {common}/>"

    def default(self, name, nested=""):
        joint = self.some(armature=self.numbers(1, 0, 0.5))
        return (
            f'<default class="{name}">{nested}\n<geom {self.contact()} {self.orientation()}/>'
            f"<joint {self.spring()} {joint}/>{self.pick('', self.actuator())}</default>"
        )

    def text(self):
        world = "".join(self.body(0) for _ in range(self.pick(1, 2, 3)))
        world += f"<body>{self.joint('hinge')}{self.joint('slide')}{self.geom()}</body>"
        first, second = self.rng.choice(self.scalar_joints, 2, replace=False)
        body, ground = self.pick(*self.bodies), self.site()
        world += f"{ground}<body name='last'><freejoint/>{self.geom()}{self.site()}</body>"
        sites = [self.sites[-1], *self.rng.choice(self.sites[:-1], 2, replace=False)]
        path = "".join(f'<site site="{name}"/>' for name in sites)
        targets = [
            'tendon="t"',
            'tendon="p"',
            f'site="{sites[0]}" refsite="{sites[1]}"',
            *(f'joint="{name}"' for name in self.scalar_joints),
        ]
        actuators = [f'{self.pick(*targets)} class="{name}"' for name in "abcabc"]
        rest = self.some(springlength=self.pick("0.3", "-0.2 0.4", "-1"))
        return f"""
        <compiler angle="{self.pick("degree", "radian")}"
          eulerseq="{self.pick("xyz", "ZYX", "zXz")}"/>
        <option density="{self.pick(0, 9)}" fricmix="{self.pick("max", "min", "geometric")}"
          solmix="{self.pick("average", "series")}">
          <flag filterparent="{self.pick("enable", "enable", "disable")}"/></option>
        {self.default("main", self.default("a", self.default("b")) + self.default("c"))}
        <worldbody>{world}<geom type="plane" size="0 0 1" {self.contact()}/></worldbody>
        <contact>
          <exclude body1="{self.pick(*self.bodies)}" body2="{self.pick("world", "b0")}"/>
        </contact>
        <tendon><fixed name="t" range="-1 2" {self.spring()} {rest}>
          <joint joint="{first}" coef="{self.numbers(1)}"/><joint joint="{second}" coef="0.7"/>
        </fixed><spatial name="p" range="0 9" {self.spring()}>{path}</spatial></tendon>
        <equality><joint joint1="{first}"
          {self.some(joint2=second, polycoef=self.numbers(3), active="false", solref="0.05")}/>
          <connect body1="last" body2="{body}" anchor="{self.numbers(3)}"/>
          <weld body1="{body}" body2="last"
            {self.some(anchor=self.numbers(3), relpose=self.numbers(7), torquescale=0.3)}/>
        </equality>
        <actuator>{chr(10).join(map(self.actuator, actuators))}</actuator>"""


@pytest.mark.parametrize("seed", range(40))
def test_random_model_matches_mujoco(write, seed):
    assert_matches_mujoco(write(RandomModel(seed).text()))
