"""Each kind of stage and of criterion, against motion that is known in closed form."""

import numpy as np
import pytest
from experiment_files import SAMPLE, with_stages

from lavender_taichi.core.errors import ConfigError, ModelWarning
from lavender_taichi.core.paths import CONFIGS_DIR
from lavender_taichi.experiments.running.runner import run_experiment
from lavender_taichi.experiments.schema.config import load_experiment


@pytest.fixture
def run(tmp_path):
    def run(*stages, batch=None, **options):
        return run_experiment(
            load_experiment(with_stages(tmp_path, *stages, **options)), None, batch
        )

    return run


def measuring(formula, over="final"):
    return f"criteria: {{it: {{of: '{formula}', over: {over}}}}}"


def found(result, stage=-1, name="it"):
    return result.stages[stage].metrics[name].values


@pytest.mark.parametrize("name", [file.stem for file in sorted(CONFIGS_DIR.glob("*.yaml"))])
def test_a_bundled_experiment_passes(name, backend):
    result = run_experiment(load_experiment(name), backend, 24 if name == "bin_to_bowl" else None)
    assert result.passed
    assert any(each.bounds for stage in result.stages for each in stage.judged.values())


@pytest.mark.parametrize(
    ("name", "change", "criterion"),
    [
        ("pick_and_place", "stages.4.force=0.1", "rise"),
        ("friction_study", "scene.sim_options.gravity=[0, 0, -9.3]", "distance"),
    ],
)
def test_a_bundled_experiment_fails_when_it_should(name, change, criterion):
    result = run_experiment(load_experiment(name, [change]), "cpu", 16)
    assert any(s.judged[criterion].failed.all() for s in result.stages if criterion in s.judged)


def test_a_push_lasts_for_its_stage_in_its_own_environments(run):
    result = run(
        "type: set, bodies: {ball: {mass: [1, 2, 4]}}",
        "type: push, body: ball, envs_idx: [2, 1], force: [[8, 0, 0], [2, 0, 0]], seconds: 0.5",
        f"type: wait, steps: 30, {measuring('bodies.ball.linear_velocity.x')}",
    )
    assert found(result) == pytest.approx([0, 0.5, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("values", "formula", "expected"),
    [
        ("gravity: [0, 0, -k]", "bodies.ball.linear_velocity.z", [-1, -2, -3]),
        (
            "joints: {rail: {stiffness: 0.02 * k, position: 1}}",
            "joints.rail.velocity",
            [-0.01, -0.02, -0.03],
        ),
        (
            "bodies: {ball: {position: [k, 0, 0], linear_velocity: [k, 0, 0]}}",
            "bodies.ball.position.x",
            [2, 4, 6],
        ),
        (
            "bodies: {ball: {euler: [0, 0, 30 * k]}}",
            "degrees(2 * asin(bodies.ball.rotation.z))",
            [30, 60, 90],
        ),
        ("bodies: {ball: {rotation: [k, k, k, k]}}", "bodies.ball.rotation.w", [0.5] * 3),
        (
            "bodies: {ball: {angular_velocity: [0, k, 0]}}",
            "bodies.ball.angular_velocity.y",
            [1, 2, 3],
        ),
        (
            "gravity: [0, 0, -1], bodies: {ball: {present: [yes, false, true]}}",
            "bodies.ball.linear_velocity.z",
            [-1, 0, -1],
        ),
        (
            "bodies: {ball: {com: [k, 0, 0], angular_velocity: [0, 0, 0.01]}}",
            "100 * bodies.ball.position.x",
            [0.005, 0.01, 0.015],
        ),
        (
            "joints: {rail: {velocity: 1, damping: k}}",
            "log(joints.rail.velocity)",
            [-0.5, -1, -1.5],
        ),
        (
            "gravity: [1, 0, 0], joints: {rail: {armature: k}}",
            "joints.rail.velocity",
            [2 / 3, 2 / 4, 2 / 5],
        ),
        ("joints: {rail: {position: k}}", "bodies.cart.position.x", [1, 2, 3]),
    ],
)
def test_what_is_set_shows_after_a_second(run, values, formula, expected):
    result = run(
        f"type: set, {values}, seconds: 1, {measuring(formula)}", top="vary: {k: [1, 2, 3]}"
    )
    assert found(result) == pytest.approx(expected, rel=0.01, abs=1e-4)


def test_sizes_and_a_motors_strength_and_delay_are_set(run):
    result = run(
        "type: set, actuators: {motor: {strength: [1, 2, 1], delay: [0, 0, 0.2]}}, "
        "bodies: {ball: {radius: [0.1, 0.2, 0.5]}}",
        "type: wait, steps: 1",  # a delay starts from the first control, which is then 0
        "type: command, actuators: motor, control: 2",
        "type: push, body: ball, torque: [0, 0, 0.004], seconds: 1, criteria: "
        "{it: {of: joints.rail.velocity}, spin: {of: bodies.ball.angular_velocity.z}}",
    )
    assert found(result) == pytest.approx([1, 2, 0.8], rel=1e-4)
    assert found(result, name="spin") == pytest.approx([1, 0.25, 0.04], rel=1e-4)


@pytest.mark.parametrize(
    ("signal", "impulse"),
    [
        ("{waypoints: [{time: 0, value: 0}, {time: 1, value: k}]}", 0.505),
        ("{waypoints: [{time: 0.5, value: k}, {time: 0.6, value: 0}]}, seconds: 2", 0.545),
        ("{waypoints: [{time: 0, value: k}, {time: 0.3, value: 0}], interpolation: hold}", 0.3),
        (
            "{waypoints: [{time: 0, value: 0}, {time: 1, value: k}], interpolation: smooth}, "
            "steps: 50",
            0.0806,
        ),
        ("{sinusoid: {amplitude: k, frequency: 0.5}}, seconds: 1", 2 / np.pi),
        ("{sinusoid: {amplitude: 5, frequency: 2, offset: k, phase: 1}}, seconds: 1", 1),
    ],
)
def test_a_signal_gives_its_integral(run, signal, impulse):
    result = run(
        f"type: command, joints: rail, force: {signal}, {measuring('joints.rail.velocity')}",
        top="vary: {k: [1, 2, 3]}",
    )
    assert 2 * found(result) == pytest.approx(impulse * np.array([1, 2, 3]), rel=2e-3)


@pytest.mark.parametrize(
    ("text", "impulse"),
    [
        ("A trial\n\ntime;motor\n0;0\n\n0,5;1,0\n", 0.255),
        ("Time(s),motor\n0,0\n0.5,1\n", 0.255),
        ("step,motor\n1,1\n2,2\n3,4\n", 0.07),
        ("other,motor\n9,1\n9,2\n9,4\n", 0.07),
        ("1\n2\n4\n", 0.07),
    ],
)
def test_a_csv_is_played_to_its_end(run, tmp_path, text, impulse):
    (tmp_path / "targets.csv").write_text(text, encoding="utf-8-sig")
    stage = "type: command, actuators: motor, control: {csv: targets.csv}"
    assert 2 * found(run(f"{stage}, {measuring('joints.rail.velocity')}")) == pytest.approx(impulse)


def test_times_that_might_go_unnoticed_are_pointed_out(run, tmp_path):
    def play(clock, more=""):
        (tmp_path / "targets.csv").write_text(f"{clock},motor\n0,1\n500,2\n")
        return run(f"type: command, actuators: motor, control: {{csv: targets.csv{more}}}")

    for clock in ("time (ms)", "Timestamp", "t_ms"):
        with pytest.raises(ConfigError, match=r"control.csv: .* looks like times"):
            play(clock)
    with pytest.raises(ConfigError, match="nothing is interpolated"):
        play("Zeit", ", interpolation: smooth")
    with pytest.warns(ModelWarning, match="the column 'Zeit' is ignored"):
        play("Zeit")


def test_a_change_over_no_time_is_refused_as_it_could_never_fail(run):
    with pytest.raises(ConfigError, match=r"criteria.it.over: .* always 0"):
        run(f"type: set, joints: {{rail: {{position: 1}}}}, {measuring('time', 'change')}")


def test_random_commands_fill_their_range_whatever_the_batch(run):
    stage = (
        "type: command, actuators: motor, control: {random: {low: 1, high: 3, interval: 0.05}}, "
        "seconds: 0.2, criteria: {it: {of: actuators.motor.control, over: mean}, "
        "least: {of: actuators.motor.control, over: min, min: 1, max: 3}}"
    )
    large = run(stage, batch=2000)
    assert large.passed
    assert found(large).mean() == pytest.approx(2, abs=0.03)
    assert found(large).std() == pytest.approx(2 / 12**0.5 / 4**0.5, rel=0.06)  # four draws each
    np.testing.assert_array_equal(found(run(stage)), found(large)[:3])
    assert (found(run(stage, top="seed: 1")) != found(large)[:3]).all()


def test_restore_goes_back_to_its_own_snapshot_or_copies_anothers(run):
    where = measuring("bodies.ball.position.x")
    stages = [
        "type: set, bodies: {ball: {linear_velocity: [[1, 0, 0], [2, 0, 0], [3, 0, 0]]}}, "
        "seconds: 1",
        "type: snapshot, label: early, seconds: 1",
        "type: restore, label: early, envs_idx: [2, 0]",
        f"type: snapshot, {where}",
        f"type: restore, label: early, from_env: 1, {where}",
    ]
    result = run(*stages, batch=4)
    assert found(result, 3) == pytest.approx([1, 4, 3, 1], rel=1e-4)
    assert found(result, 4) == pytest.approx([2] * 4, rel=1e-4)
    cut_off = run(*stages[:2], "type: restore, label: early, envs_idx: [2]", stages[3], batch=1)
    assert found(cut_off) == pytest.approx([2], rel=1e-4)


def test_a_quantity_is_taken_over_the_stage(run):
    overs = {"final": 1, "min": 1, "max": 1.5, "mean": 4 / 3, "change": 0}
    listed = ", ".join(f"{o}: {{of: bodies.ball.position.z, over: {o}}}" for o in overs)
    result = run(
        "type: set, gravity: [0, 0, -4], bodies: {ball: {linear_velocity: [0, 0, 2]}}, seconds: 1, "
        f"criteria: {{{listed}}}"
    )
    assert {o: found(result, 0, o)[0] for o in overs} == pytest.approx(overs, abs=0.011)


def test_each_environment_is_judged_by_its_own_bounds(run):
    criteria = {
        "bodies.ball.position.x: {min: 1.5}": [0],
        "listed: {of: bodies.ball.position.x, max: [5, 0, 5]}": [1],
        "theory: {of: bodies.ball.position.x, near: 2 * time, tolerance: 0.01}": [0, 2],
        "some: {of: bodies.ball.position.x, envs_idx: [2, 1], max: [0, 5]}": [2],
        "back: {of: bodies.ball.position.x, max: start(bodies.ball.position.x) + 2.5}": [2],
        "undefined: {of: k, min: 1 if log(k - 1.5 * time) < 1 else 0}": [0],
        "sensors.odd.name.position: {near: k, tolerance: 0.1}": [],
        "touches: {of: sum(contacts.valid), max: 0}": [],
    }
    moving = (
        "type: set, bodies: {ball: {linear_velocity: [k, 0, 0]}}, joints: {rail: {velocity: k}}"
    )
    result = run(
        f"{moving}, seconds: 1, criteria: {{{', '.join(criteria)}}}", top="vary: {k: [1, 2, 3]}"
    )
    failed = [np.flatnonzero(each.failed).tolist() for each in result.stages[0].judged.values()]
    assert failed == list(criteria.values())
    assert result.to_json()["stages"][0]["criteria"]["listed"]["max"] == [5, 0, 5]


def test_a_line_is_straight_and_aims_at_where_a_body_is():
    reach = "type: reach, link: tool, joints: [x, y], relative_to: crate, pos: [-1.6, 0.4, 0.75]"
    criteria = (
        "{position_error: {max: 1e-3}, "
        "top_speed: {of: bodies.tool.linear_velocity.norm, over: max}}"
    )
    stages = f"stages=[{{{reach}, motion: line, seconds: 8, criteria: {criteria}}}]"
    (stage,) = run_experiment(load_experiment(SAMPLE, [stages])).stages
    assert stage.passed
    assert stage.metrics["top_speed"].values == pytest.approx(1.875 * 0.4 * 2**0.5 / 8, rel=0.01)

    sideways = (
        "norm(bodies.hand.position - start(bodies.hand.position)) - abs(bodies.hand.position.y)"
    )
    swing = (
        "{type: reach, link: hand, "
        "joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7], "
        "relative_to: hand, pos: [0, 0.4, 0], motion: %s, seconds: 3, criteria: {position_error: "
        f"{{max: 0.01}}, bow: {{of: '{sideways}', over: max}}}}}}"
    )
    bows = {}
    for motion in ("line", "direct"):
        changes = [f"stages=[{{type: reset, keyframe: home}}, {swing % motion}]"]
        changes += ["scene.entities.franka.gravity_compensation=1"]
        result = run_experiment(load_experiment("franka_reach", changes), "cpu", 1)
        assert result.passed
        bows[motion] = found(result, name="bow")[0]
    assert bows["line"] < 1e-4 < 1e-3 < bows["direct"]


def test_an_actuator_ends_the_target_of_its_joint(run):
    with pytest.raises(ConfigError, match=r"stages\[1\].*would judge no environment"):
        run(
            "type: command, joints: rail, position: 0",
            "type: command, actuators: motor, control: 1, criteria: {joint_error: {max: 1}}",
        )


def test_what_the_scene_refuses_is_traced_to_its_key(run):
    message = r"^\S+trial.yaml:\d+: stages\[0\].actuators.motor.delay: a delay of 5 s for 'motor'"
    with pytest.raises(ConfigError, match=message):
        run("type: set, actuators: {motor: {delay: time + 5}}")
