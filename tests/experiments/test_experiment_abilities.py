"""`lavender check` refuses just those settings that the scene's own setters would."""

from itertools import product

import pytest
from experiment_files import check_names, with_stages

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.progress import quietly
from lavender_taichi.experiments.planning.plan import Plan
from lavender_taichi.experiments.running.runner import Run
from lavender_taichi.experiments.schema.config import load_experiment

MODEL = """<mujoco><worldbody>
<body name="post" pos="5 0 0"><geom type="capsule" size="0.1 0.3"/>
  <body name="pair"><joint name="hinge"/><geom size="0.1"/><geom size="0.1" pos="1 0 0"/>
    <body name="bare"/></body></body></worldbody>
<actuator><position name="servo" joint="hinge"/><velocity name="spinner" joint="hinge"/></actuator>
</mujoco>"""
OF_BODIES = [
    *(f"{key}: [1, 1, 1]" for key in ("size", "com", "position", "euler", "angular_velocity")),
    *("radius: 0.2", "radius: 0.3, length: 0.5", "mass: 1", "present: 1", "present: 0.5"),
    *("friction: 1", "friction: 1, dynamic_friction: [1, 2, 1]", "linear_velocity: [1, 0, 0]"),
    *(
        "mass: 1e20",
        "sol_params: [0.1, 1, 0.5, 0.9, 1, 0.5, 2]",
        "sol_params: [1, 1, 2, 1, 1, 1, 1]",
    ),
]
OF_ACTUATORS = ["kp: 1", "kv: 1", "strength: 2", "delay: 0.2", "delay: [0, 0.3, 0]"]


def refuses(action, *arguments):
    try:
        action(*arguments)
    except ConfigError:
        return True
    return False


def test_the_plan_refuses_what_the_setters_do(tmp_path, monkeypatch):
    bodies = ("ball", "cart", "post", "pair", "bare")
    stages = [
        *(f"bodies: {{{name}: {{{keys}}}}}" for name, keys in product(bodies, OF_BODIES)),
        *(
            f"actuators: {{{name}: {{{keys}}}}}"
            for name, keys in product(("motor", "servo", "spinner"), OF_ACTUATORS)
        ),
        *(
            f"joints: {{hinge: {{{key}: {n}}}}}"
            for key in ("stiffness", "friction_loss")
            for n in (0, 1)
        ),
    ]
    stages = [f"type: set, {stage}" for stage in stages]
    stages += [f"type: push, body: {name}, force: [1, 0, 0], steps: 1" for name in bodies]
    (tmp_path / "rig.xml").write_text(MODEL)
    rig = f"scene.entities.rig={{type: MJCF, file: '{tmp_path / 'rig.xml'}'}}"
    experiment = load_experiment(with_stages(tmp_path, *stages), [rig])
    check = Plan._check_abilities
    monkeypatch.setattr(Plan, "_check_abilities", lambda *_: None)
    unbuilt = Plan(experiment)
    run = Run(experiment, None, None, quietly)
    run.build()

    early = [refuses(check, unbuilt, planned) for planned in unbuilt.stages]
    late = [refuses(list, run._acting(planned)) for planned in run.plan.stages]
    assert dict(zip(stages, early, strict=True)) == dict(zip(stages, late, strict=True))
    assert 20 < sum(early) < len(early) - 20


def test_check_names_the_line_and_the_key(tmp_path):
    path = with_stages(tmp_path, "type: set, bodies: {cart: {linear_velocity: [1, 0, 0]}}")
    message = r"trial.yaml:18: stages\[0\].bodies.cart.linear_velocity: 'cart' is not free"
    with pytest.raises(ConfigError, match=message):
        check_names(load_experiment(path))
