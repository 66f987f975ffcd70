"""What a tab is sent, against the scene's own getters and known geometry."""

import io
import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from viewer_tools import workshop

import lavender_taichi as lt
from lavender_taichi.viewer import Replay, replay


def has_row(rows, wanted):
    return np.isclose(rows, wanted, atol=1e-4).all(axis=1).any()


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_sizes_and_absence_differ_by_environment(watch):
    scene = workshop(3)
    crate = scene.get_link("crate")
    crate.set_size([0.1, 0.2, 0.4], [1])
    crate.set_present([False], [2])
    scene.get_link("fore").set_size(envs_idx=[1], radius=0.02, length=0.2)
    tab = watch(scene)
    on_grid = tab.instances()
    tab.set("Grid", False)
    alone = []
    for env in range(3):
        tab.set("Environment", env)
        tab.sync()
        alone.append(tab.instances())
        assert tab.viewer.envs_idx.tolist() == [env]
    assert has_row(alone[0], [0, -0.6, 0.1, 0.1, 0.1, 0.1])
    assert has_row(alone[1], [0, -0.6, 0.1, 0.05, 0.1, 0.2])
    for part in ([0.55, 0.02, 0.02, 0.08], [0.47, 0.02, 0.02, 0.02], [0.63, 0.02, 0.02, 0.02]):
        assert has_row(alone[1], [0.4, 0, *part])
    assert len(alone[2]) == len(alone[0]) - 1
    assert alone[2][:, 1].min() > -0.1
    assert len(on_grid) == sum(map(len, alone))
    posts = on_grid[np.isclose(on_grid[:, 5], 0.15), :3]
    assert min(np.linalg.norm(posts - np.roll(posts, 1, axis=0), axis=1)) > 0.8


def test_the_grid_is_that_of_the_cameras(watch):
    scene = lt.Scene(up="z", vis_options=lt.options.VisOptions(rendered_envs_idx=[4, 1, 2]))
    scene.sphere("ball", 0.1, color=(0, 0, 1))
    scene.build(6, env_spacing=(2, 3), n_envs_per_row=2)
    scene.get_link("ball").set_color((0, 1, 0), [1])
    tab = watch(scene)
    (balls,) = tab.shown("bodies").values()
    assert tab.viewer.envs_idx.tolist() == [4, 1, 2]
    assert tab.instances()[:, :3].tolist() == [[0, 0, 0], [0, 3, 0], [2, 0, 0]]
    assert balls["batched_colors"].tolist() == [0, 0, 255, 0, 255, 0, 0, 0, 255]


def test_a_scene_with_y_up(watch):
    scene = lt.Scene(up="y")
    scene.plane()
    scene.capsule("pin", 0.1, 1.0, position=(0, 2, 0))
    scene.build(4)
    tab = watch(scene)
    w, x, y, z = tab.nodes[""]["wxyz"]
    assert 1 - 2 * (x * x + z * z) == pytest.approx(1)  # the page's y, its up, is the scene's
    assert sorted(set(tab.instances()[:, 1].round(3).tolist())) == pytest.approx([1.6, 2, 2.4])
    assert len({(x, z) for x, _, z in tab.instances()[:, :3].round(3).tolist()}) == 4
    (floor,) = tab.shown("floor").values()
    w, x, y, z = floor["wxyz"]
    assert 2 * (y * z - w * x) == pytest.approx(1)
    assert tab.viewer._server.viser.initial_camera.position[1] > 2
    tab.click([0.1, 1, 0.1], [0.1, -1, 0])
    tab.sync()
    assert tab.viewer.goal.value == pytest.approx([0.2, 0, 0.1], abs=1e-6)


def test_a_mesh_keeps_its_place_and_colour(watch, model_file):
    mesh = '<asset><mesh name="m" vertex="0 0 0  .1 0 0  0 .2 0  0 0 .3"/></asset>'
    geom = '<geom type="mesh" mesh="m" pos="1 0 0" rgba="0 0 1 1"/>'
    body = f'<worldbody><body name="tip" pos="0 0 2"><joint/>{geom}</body></worldbody>'
    scene = lt.Scene.from_file(model_file(mesh + body))
    scene.build()
    tab = watch(scene)
    (node,) = (each for each in tab.shown("bodies").values() if "glb_data" in each)
    drawn = trimesh.load(io.BytesIO(node["glb_data"]), "glb")
    assert drawn.bounds == pytest.approx(np.array([[1, 0, 0], [1.1, 0.2, 0.3]]), abs=1e-6)
    assert node["batched_positions"].tolist() == [0, 0, 2]
    (only,) = drawn.geometry.values()
    assert (only.visual.vertex_attributes["color"] == [0, 0, 255, 255]).all()
    scene.get_link("tip").set_color((1, 0, 0))
    tab.sync()
    (painted,) = (n for n in tab.shown("bodies").values() if n is not node)
    assert not node["batched_scales"].any()
    assert painted["batched_colors"].tolist() == [255, 0, 0]
    assert painted["vertices"].reshape(-1, 3).max(axis=0) == pytest.approx([1.1, 0.2, 0.3])


def test_a_click_lands_on_terrain(watch):
    scene = lt.Scene(up="z")
    scene.heightfield("slope", [[0, 1], [0, 1]], size=(2, 2))
    scene.sphere("ball", 0.1, position=(0, 0, 2))
    scene.build()
    tab = watch(scene)
    tab.click([0.5, 0.2, 5], [0, 0, -1])
    tab.sync()
    assert tab.viewer.goal.value == pytest.approx([0.5, 0.2, 0.75], abs=1e-6)
    tab.click([5, 5, 5], [0, 0, -1])
    tab.sync()
    assert tab.viewer.goal.value == pytest.approx([0.5, 0.2, 0.75], abs=1e-6)


def test_a_planned_path_is_drawn_until_a_reset(watch):
    scene = lt.Scene()
    arm = scene.add_entity(lt.morphs.MJCF(file="xml/workcell/arm.xml"))
    scene.build(n_envs=2)
    tab, flange = watch(scene), arm.get_link("flange")
    start, path = flange.get_pos()[1], arm.plan_path([0, 0.5, 1, 0, 0, 0], envs_idx=[1])
    arm.set_qpos(path[:, -1], envs_idx=[1])
    tab.sync()
    (lines,) = tab.shown("paths").values()
    ends = lines["points"].reshape(-1, 3)[[0, -1]]
    assert ends[1] - ends[0] == pytest.approx(flange.get_pos()[1] - start, abs=1e-4)
    scene.reset()
    tab.sync()
    assert not tab.shown("paths")


def test_overlays(watch):
    scene = workshop()
    scene.step(20)
    tab = watch(scene)
    roles = "contacts", "forces", "sites", "colliders", "hits"
    assert not any(map(tab.shown, roles))
    switches = "Contacts", "Forces", "Sites", "Collision shapes", "Rays"
    for switch in switches:
        tab.set(switch, True)
    tab.viewer.goal.value = (1, 2, 0)
    tab.sync()
    corners = [[x, y, 0] for x in (-0.1, 0.1) for y in (-0.7, -0.5)]
    assert all(np.abs(tab.instances("contacts")[:, :3] - c).sum(1).min() < 1e-3 for c in corners)
    (forces,), (sites,), (hits,) = (tab.shown(r).values() for r in ("forces", "sites", "hits"))
    arrows = np.diff(forces["points"].reshape(-1, 2, 3), axis=1)[:, 0]
    felt = scene.get_contacts()["force"][:4]
    assert unit(arrows) == pytest.approx(unit(felt), abs=1e-4)
    assert arrows[:, 2].min() > 0
    assert sites["batched_positions"] == pytest.approx(scene.get_site("eye").get_pos())
    assert hits["points"] == pytest.approx([0, -0.6, 0.1, 0, -0.08, 0.1], abs=1e-3)
    assert all(has_row(tab.instances("colliders"), row) for row in tab.instances())
    assert tab.instances("goal")[0, :2] == pytest.approx([1, 2])
    for switch in switches:
        tab.set(switch, False)
    tab.sync()
    assert not any(map(tab.shown, roles))


def test_a_height_scan_stays_level_on_a_tilted_body(watch):
    scene = lt.Scene(up="z")
    scene.plane()
    body = scene.sphere("body", 0.1, position=(0, 0, 1), euler=(40, 20, 90))
    scene.height_scan("scan", body, size=(1, 0.4), cells=(2, 2))
    scene.build()
    tab = watch(scene)
    tab.set("Rays", True)
    tab.sync()
    (hits,) = tab.shown("hits").values()
    ends = hits["points"].reshape(4, 2, 3)[:, 1]
    assert np.abs(ends) == pytest.approx(np.tile([0.2, 0.5, 0], (4, 1)), abs=1e-4)


def test_a_sensor_is_plotted(watch):
    scene = workshop()
    tab, readings = watch(scene), {}
    tab.set("Plot", next(title for title in tab.find("Plot")["options"] if "range" in title))
    tab.sync()
    for y in (-0.5, -0.9):
        scene.get_link("crate").set_pos((0, y, 0.1))
        scene.step()
        tab.sync()
        readings[float(scene.get_time())] = -y - 0.08
    (times, values), *others = (each["data"] for each in tab.widgets.values() if "series" in each)
    assert not others
    assert dict(zip(times[1:], values[1:], strict=True)) == pytest.approx(readings, abs=1e-3)


def curves(tab, title):
    tab.set("Plot", title)
    tab.sync()
    (series,) = (each["series"] for each in tab.widgets.values() if "series" in each)
    return ", ".join(curve["label"] for curve in series[1:])


def test_a_files_sensors_are_plotted_with_names_and_units(watch, model_file):
    expected = {
        'accelerometer site="s"': "x (m/s²), y (m/s²), z (m/s²)",
        'framequat objtype="site" objname="s"': "w, x, y, z",
        'jointpos joint="lift"': "lift (m)",
        'jointvel joint="turn"': "turn (rad/s)",
        'jointlimitfrc joint="turn"': "turn (N·m)",
        'tendonpos tendon="cord"': "cord (rad)",
        'actuatorfrc actuator="winch"': "winch (N)",
        'actuatorfrc actuator="geared"': "geared",
        'touch site="s"': "touch (N)",
        'rangefinder site="s" data="dist dir"': "distance (m), x, y, z",
        'contact num="2" data="found dist"': (
            "contact 0 found, contact 0 dist (m), contact 1 found, contact 1 dist (m)"
        ),
        'user dim="1"': "not computed",
    }
    sensors = "".join(f'<{sensor} name="{k}"/>' for k, sensor in enumerate(expected))
    file = model_file(f"""
        <worldbody><body>
          <joint name="lift" type="slide"/><joint name="turn"/><geom size=".1"/><site name="s"/>
        </body></worldbody>
        <tendon><fixed name="cord"><joint joint="turn" coef="1"/></fixed></tendon>
        <actuator>
          <motor name="winch" joint="lift"/><motor name="geared" joint="turn" gear="9"/>
        </actuator>
        <sensor>{sensors}</sensor>""")
    (scene := lt.Scene.from_file(file)).build()
    tab = watch(scene)
    assert [curves(tab, str(k)) for k in range(len(expected))] == list(expected.values())


def test_the_builders_sensors_are_plotted_with_names_and_units(watch):
    scene = lt.Scene(up="z")
    body = scene.sphere("body", 0.1)
    scene.imu("imu", body)
    scene.contact_sensor("foot", body)
    scene.height_scan("scan", body, size=(1, 1), cells=(1, 2))
    scene.build()
    tab = watch(scene)
    assert curves(tab, "imu: angular_velocity") == "x (rad/s), y (rad/s), z (rad/s)"
    assert curves(tab, "foot: air_time") == "time (s)"
    assert curves(tab, "scan") == "cell 0,0 (m), cell 0,1 (m)"


def test_the_chosen_environment_is_marked_on_a_grid_that_stays_put(watch):
    scene = lt.Scene(up="z")
    scene.plane()
    scene.sphere("ball", 0.1, position=(0, 0, 1))
    scene.build(4, env_spacing=(2, 3), n_envs_per_row=2)
    tab = watch(scene)
    places = tab.instances()[:, :3]
    tab.set("Environment", 3)
    tab.sync()
    shift = tab.nodes["/world"]["position"]
    assert tab.instances()[:, :3] + shift == pytest.approx(places)
    (ring,), (tag,) = (tab.shown(f"chosen {part}").values() for part in ("ring", "tag"))
    assert ring["points"].reshape(-1, 3).mean(axis=0) + shift == pytest.approx([2, 3, 0], abs=0.01)
    assert tag["text"] == "env 3"
    tab.set("Grid", False)
    tab.sync()
    assert not tab.shown("chosen")


@pytest.mark.filterwarnings("ignore:environment 20")
def test_a_fault_is_told_even_where_it_is_not_shown(watch):
    scene = workshop(32)
    tab = watch(scene)
    assert "no faults" in tab.status
    assert tab.viewer.envs_idx.tolist() == list(range(16))
    scene.get_link("crate").set_vel([1e29] * 3, [20])
    scene.step(3)
    tab.sync()
    assert "DIVERGED in environment 20" in tab.status


def test_the_first_view_holds_what_falls(watch):
    scene = lt.Scene(up="z")
    scene.plane()
    scene.sphere("ball", 0.1, position=(0, 0, 1.5))
    scene.build(4)
    tab = watch(scene)
    camera = tab.viewer._server.viser.initial_camera
    (axis,), landed = (
        unit(camera.look_at[None] - camera.position),
        tab.instances()[:, :3] * (1, 1, 0),
    )
    assert (unit(landed - camera.position) @ axis).min() > np.cos(camera.fov / 2)


def test_the_view_can_follow_a_body(watch):
    scene = lt.Scene(up="z")
    ball = scene.sphere("ball", 0.1, position=(0, 0, 1))
    scene.build()
    tab = watch(scene)
    ball.set_pos((5, 6, 1))
    tab.set("Follow", True)
    tab.sync()
    assert tab.nodes["/world"]["position"] == pytest.approx([-5, -6, 0])
    tab.click([1, 0, 1], [0, 0, -1])
    tab.sync()
    assert tab.viewer.goal.value == pytest.approx([6, 6, 0])


def test_watching_changes_no_result(watch, tmp_path):
    plain, watched = workshop(20), workshop(20)
    tab = watch(watched)
    for switch in ("Contacts", "Forces", "Rays"):
        tab.set(switch, True)
    with Replay(watched, tmp_path / "run.html", overlays=["rays"]):
        for scene in (plain, watched):
            scene.set_ctrl(np.linspace(-1, 1, 20)[:, None])
            for _ in range(3):
                scene.step(17)
                tab.sync()
    assert plain.snapshot().to_bytes() == watched.snapshot().to_bytes()


def test_a_long_replay_thins_itself_out(tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "MOST_BYTES", 100_000)
    scene = workshop()
    with Replay(scene, tmp_path / "run.html", fps=100) as run:
        scene.step(500)
        steps = [steps for steps, _ in run._pictures]
    assert 8 < len(steps) < 30
    assert len(set(np.diff(steps))) == 1
    assert (steps[0], steps[-1] > 450) == (0, True)
    assert [path.name for path in tmp_path.iterdir()] == ["run.html"]
    assert scene._world.watchers == []


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("run.mp4", {}, "ends in .html"),
        ("missing/run.html", {}, "make that folder"),
        ("run.html", {"fps": 0}, "fps must be"),
        ("run.html", {"overlays": ["contact"]}, "did you mean 'contacts'"),
        ("run.html", {"envs_idx": []}, "1 to 1,024 environments"),
    ],
)
def test_a_bad_replay_is_refused_before_the_run(tmp_path, name, options, message):
    with pytest.raises(lt.ConfigError, match=message):
        Replay(workshop(2), tmp_path / name, **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "setresuid"), reason="needs Linux's permissions")
def test_a_read_only_folder_is_not_said_to_be_missing():
    scene, user = workshop(), os.getresuid()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o555)
        os.setresuid(*(user if user[1] else (65534, 65534, 0)))  # root may write anywhere
        try:
            with pytest.raises(lt.ConfigError, match="Permission denied"):
                Replay(scene, Path(folder, "run.html"))
        finally:
            os.setresuid(*user)


def test_a_replay_takes_a_home_folder_and_no_overlays(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    Replay(scene := workshop(), "~/run.html", overlays=None).close()
    assert (tmp_path / "run.html").exists()
    with pytest.raises(lt.ConfigError, match="no overlay True"):
        Replay(scene, "~/run.html", overlays=True)
