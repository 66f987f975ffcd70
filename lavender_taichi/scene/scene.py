"""A scene: described once, built as a batch of environments, then stepped."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.builder.camera_declarations import FAR, NEAR
from lavender_taichi.builder.values import UP_AXES, UP_TURNS, Up
from lavender_taichi.core import hooks
from lavender_taichi.core.arrays import Array, Indices, as_array
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.errors import ConfigError, ModelError, ShapeError, SnapshotError
from lavender_taichi.core.locking import synchronized
from lavender_taichi.core.paths import Folders, is_yaml
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.core.validation import describe, require_count, suggest
from lavender_taichi.engine.profiling import Profile
from lavender_taichi.engine.simulation import Rows
from lavender_taichi.engine.snapshots import restore_snapshot, take_snapshot
from lavender_taichi.engine.state.snapshot import Snapshot, contents
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.model.tables import Keyframe
from lavender_taichi.morphs import Morph
from lavender_taichi.options import RendererName, RigidOptions, SimOptions, VisOptions
from lavender_taichi.scene.builder import Builder
from lavender_taichi.scene.built import derivatives, gradients, measures, rollouts, welds
from lavender_taichi.scene.cameras.aim import Aim
from lavender_taichi.scene.cameras.lens import DEFAULT_RES, make_lens
from lavender_taichi.scene.cameras.setup import Setup
from lavender_taichi.scene.cameras.visualizer import Grid
from lavender_taichi.scene.description.description import OPTIONS, Description
from lavender_taichi.scene.handles.camera import Camera
from lavender_taichi.scene.handles.differentiable import unknowns_in
from lavender_taichi.scene.handles.entity import Entity
from lavender_taichi.scene.handles.parts import Actuator, Joint, Link, Sensor, Site
from lavender_taichi.scene.handles.sensor_reading import rows_of, warn_of_shortfall
from lavender_taichi.scene.internals import Internals, entry_of, internals
from lavender_taichi.scene.selection import Selection, unit_quats
from lavender_taichi.spec.parts import IDENTITY, ORIGIN, finite_vector

MOST_ENVS = 2**24
_DEFAULT_POS = (2.0, -2.0, 1.5)  # of a camera, where z is up


@synchronized
class Scene(Builder):
    """Entities and parts, and after `build` a batch of environments of them.

    Each array has a leading dimension of environments, or of those in `envs_idx`, unless the scene
    was built with `n_envs=0`. An input without that dimension applies to each. A part is found by
    its plain name where that is unique, and always by "entity/name". Calls from several threads
    take turns.
    """

    _sensordata_rows: Rows

    def __init__(
        self,
        name: str = "scene",
        *,
        up: Up | None = None,
        sim_options: SimOptions | None = None,
        rigid_options: RigidOptions | None = None,
        vis_options: VisOptions | None = None,
        show_viewer: bool = False,
    ) -> None:
        """With `up="y"`, gravity is along -y by default and each morph's own z is turned up.

        With `show_viewer`, `build` serves a live view to the browser: see `viewer`.
        """
        description = Description(name, up, sim_options, rigid_options, vis_options)
        description.settings = replace(description.settings, show_viewer=show_viewer)
        self._description, self._internals = description, Internals(description)
        self._world, self._lock = self._internals.world, self._internals.world.lock

    @property
    def name(self) -> str:
        """Also that of the entity that holds the builder's own parts."""
        return self._description.blueprint.name

    @property
    def up(self) -> Up:
        """The axis that points up, "y" or "z"."""
        return self._description.blueprint.up

    @property
    def n_envs(self) -> int:
        """The size of the batch. It is 0 without a batch dimension, and before `build`."""
        return self._world.n_envs

    @property
    def dt(self) -> float:
        """The seconds that one step advances."""
        return self._description.settings.dt

    @property
    def viewer(self) -> Any:
        """Its open `lavender_taichi.viewer.Viewer`, or None."""
        return self._world.viewer

    @property
    def entities(self) -> tuple[Entity, ...]:
        """Those that were added, and then one for the builder's parts that are on none of them."""
        blueprint = self._description.blueprint
        has_own = any(blueprint.host(entry) is None for entry in blueprint.declarations)
        return (*self._internals.imported, *[self._internals.entity(None)] * has_own)

    @classmethod
    def from_file(
        cls,
        file: str | Path,
        *,
        fixed: bool | None = None,
        assets: Folders = (),
        sim_options: SimOptions | None = None,
        rigid_options: RigidOptions | None = None,
        vis_options: VisOptions | None = None,
        show_viewer: bool = False,
    ) -> "Scene":
        """An MJCF, URDF or YAML file with its own options, but for those given here.

        A step of MJCF or URDF is one timestep. A URDF's root is fixed unless `fixed=False`.
        `assets` is a folder, or several, where meshes, textures and includes are sought that are
        not where the file says.
        """
        options: dict[str, Any] = dict(
            zip(OPTIONS, (sim_options, rigid_options, vis_options), strict=True)
        )
        scene = cls(up="z", show_viewer=show_viewer, **options)  # this checks the options
        if not is_yaml(file):
            internals(scene).description.add_file(file, fixed, assets)
            return scene
        from lavender_taichi.scene.description.reading import add_parts, options_of, read_config

        config, document = read_config(file, fixed, assets, options)
        scene = cls(config.name, up=config.up, show_viewer=show_viewer, **options_of(config))
        description = internals(scene).description
        add_parts(description, config, document)
        n_envs = config.n_envs if "n_envs" in config.model_fields_set else 0
        description.settings = replace(description.settings, n_envs=n_envs, backend=config.backend)
        return scene

    def to_yaml(self, path: str | Path | None = None) -> str:
        """The scene as it was declared, as YAML that `from_file` reads. It is saved at `path`."""
        from lavender_taichi.scene.description.writing import write_scene

        return write_scene(self._description, path)

    def to_mjcf(self, path: str | Path | None = None, *, env_idx: int = 0) -> str:
        """The scene with its options, as MJCF that needs no other file. It is saved at `path`.

        A built scene has the parameters of one environment, and its state as the keyframe
        "present". A `ModelWarning` names whatever MJCF cannot say.
        """
        from lavender_taichi.scene.built.mjcf import write_mjcf

        return write_mjcf(self.name, self._description.spec, self._world, path, env_idx)

    def export_html(self, path: str | Path, policy: Any = None, *, paused: bool = False) -> None:
        """Write the built scene, as it is now, as one page that steps it in a browser.

        A task's scene takes a `policy` from `load_policy`. A path that ends in `.mjs` gets the same
        physics as a module for Node. Of a larger batch, the first 64 environments are written.
        """
        hooks.load_exporter()(self, path, policy, paused)

    def add_entity(self, morph: Morph | Sequence[Morph], *, name: str | None = None) -> Entity:
        """Add a robot or a shape from `lt.morphs`, before `build`.

        Of a list of shapes, environment `i` has item `i % len(morph)`: see `Link.set_variant`.
        """
        self._internals.edit(f"add_entity({type(morph).__name__})").add_morph(morph, name)
        return self._internals.entity(len(self._description.sources) - 1)

    def build(
        self,
        n_envs: int | None = None,
        env_spacing: Sequence[float] = (0.0, 0.0),
        n_envs_per_row: int | None = None,
        center_envs_at_origin: bool = True,
        *,
        progress: Progress | None = None,
    ) -> None:
        """Make `n_envs` environments, or with 0 a single one whose arrays have no batch dimension.

        By default it is 0, or the `n_envs` of the YAML file that the scene was read from.
        The spacing and the rows arrange pictures only, and never change a coordinate.
        `progress(done, total, name)` is called while kernels compile.
        """
        if self._world.built:
            raise ConfigError("the scene is built already; make a new Scene for another batch size")
        settings = self._description.settings
        n_envs = settings.n_envs if n_envs is None else n_envs
        require_count("n_envs", n_envs, 0, MOST_ENVS)
        if n_envs_per_row is not None:
            require_count("n_envs_per_row", n_envs_per_row, 1, MOST_ENVS)
        spacing = finite_vector("env_spacing", env_spacing, 2)
        grid = Grid(spacing, n_envs_per_row, bool(center_envs_at_origin))
        open_viewer = hooks.load_viewer() if settings.show_viewer else None
        self._internals.build(int(n_envs), grid, progress or quietly)
        self._sensordata_rows = None
        if open_viewer:
            open_viewer(self)

    def add_camera(
        self,
        res: tuple[int, int] = DEFAULT_RES,
        pos: ArrayLike | None = None,
        lookat: ArrayLike = ORIGIN,
        up: ArrayLike | None = None,
        fov: float = 45.0,
        near: float = NEAR,
        far: float = FAR,
        GUI: bool = False,  # noqa: N803 - Genesis's name
        renderer: RendererName = "auto",
        *,
        link: Link | None = None,
    ) -> Camera:
        """Before or after `build`. `res` is (width, height), and `fov` degrees from top to bottom.

        On a `link`, `pos`, `lookat` and `up` are in that link's frame.
        """
        if GUI:
            raise ConfigError(
                "add_camera: a camera has no window of its own; leave GUI out, and watch the scene "
                "in a browser with Scene(show_viewer=True)"
            )
        if not (isinstance(renderer, str) and renderer in get_args(RendererName)):
            advice = suggest(renderer, get_args(RendererName))
            raise ConfigError(f"add_camera: there is no renderer {describe(renderer)}; {advice}")
        if not (link is None or (isinstance(link, Link) and self._internals.owns(link))):
            raise ModelError(f"add_camera: expected a link of this scene, got {describe(link)}")
        lens, blueprint = make_lens("add_camera", res, fov, near, far), self._description.blueprint
        own_up = blueprint.up_of(entry_of(link)) if link else blueprint.up
        aim = Aim.of(quats_rotate(UP_TURNS[own_up], _DEFAULT_POS), IDENTITY, UP_AXES[own_up])
        for name, given in (("pos", pos), ("lookat", lookat), ("up", up)):
            if given is not None and as_array(name, given).ndim > 1:
                raise ShapeError(
                    f"add_camera: {name} must be 3 numbers; for a row in each environment, call "
                    "the camera's set_pose after build"
                )
        aim = aim.changed(Selection(0, None), pos, lookat, up, None)
        return Camera(
            self._world, lambda: Setup(lens, replace(aim, body=link.idx if link else 0), renderer)
        )

    def get_camera(self, name: str) -> Camera:
        """A `camera_sensor`, or a camera of an MJCF file."""
        return cast(Camera, self._internals.find("camera", name))

    def get_entity(self, name: str) -> Entity:
        """The one of `entities` that has this name."""
        by_name = {entity.name: entity for entity in self.entities}
        if not (isinstance(name, str) and name in by_name):
            advice = suggest(str(name), by_name)
            raise ModelError(f"the scene has no entity named {name!r}; {advice}")
        return by_name[name]

    def get_link(self, name: str) -> Link:
        """A link of any entity, by "name" or "entity/name"."""
        return cast(Link, self._internals.find("link", name))

    def get_joint(self, name: str) -> Joint:
        """A joint of any entity, by "name" or "entity/name"."""
        return cast(Joint, self._internals.find("joint", name))

    def get_site(self, name: str) -> Site:
        """A site of any entity, by "name" or "entity/name"."""
        return cast(Site, self._internals.find("site", name))

    def get_actuator(self, name: str) -> Actuator:
        """An actuator of any entity, by "name" or "entity/name"."""
        return cast(Actuator, self._internals.find("actuator", name))

    def get_sensor(self, name: str) -> Sensor:
        """A sensor of the builder or of a file, by "name" or "entity/name"."""
        return cast(Sensor, self._internals.find("sensor", name))

    def step(self, n_steps: int = 1) -> None:
        """Advance every environment by `n_steps` times `dt`, under the present commands."""
        require_count("n_steps", n_steps, 0, 2**40)
        self._internals.step(int(n_steps))

    def rollout(
        self,
        controls: ArrayLike,
        *,
        qpos: ArrayLike | None = None,
        qvel: ArrayLike | None = None,
        act: ArrayLike | None = None,
        entity: Entity | None = None,
        command: Literal["position", "velocity", "force"] | None = None,
        dofs_idx_local: Indices = None,
        links: Sequence[Link] = (),
        sites: Sequence[Site] = (),
        sensors: Sequence[Sensor] = (),
        parameters: Mapping[Any, Mapping[str, ArrayLike]] | None = None,
        envs_idx: Indices = None,
    ) -> dict[str, Array]:
        """Take a step for each row of `controls`, of shape (n_envs, T, nu), in one call.

        It starts from the present state, but for the parts that are given, and leaves the scene at
        the end. With any of them it starts afresh: faults, warm starts, delay lines and sensors'
        memories are cleared. It returns `qpos`, `qvel` and `act` after each step, of shape (n_envs,
        T, ...), and each environment's `status` at the end. A row that diverged repeats its last
        finite state, so check that before trusting it.

        With an `entity`, the rows are its `control_dofs_*` for that `command`, position by default.
        `links` add `link_pos`, `link_quat` and `link_contact_force`, `sites` add `site_pos` and
        `site_quat`, and `sensors` add a key "name/quantity" for all that each reads. With
        `envs_idx` the other environments stay as they are, but it takes as long as for all.

        `parameters` such as `{link: {"mass": mass}}` are set first, as by `link.set_mass`. If one
        of them, the controls or a part of the start is a tensor that requires a gradient, the
        results are tensors that carry one.
        """
        own = self._internals
        request = rollouts.Request(
            *own.commanded_dofs(entity, command, dofs_idx_local),
            starts=(qpos, qvel, act),
            links=np.array([link.idx for link in own.listed(Link, links)], np.int32),
            sites=np.array([site.idx for site in own.listed(Site, sites)], np.int32),
            readings=own.readings(sensors),
        )
        world, substeps = self._world, self._description.settings.substeps
        unknowns = [] if parameters is None else unknowns_in(world, parameters)
        return gradients.roll_out(world, controls, request, substeps, unknowns, envs_idx)

    def linearize(self, sensors: bool = False, envs_idx: Indices = None) -> tuple[Array, ...]:
        """`A` and `B`, the exact derivatives of one `step()` by the state and by the controls.

        The state has 2 nv + na numbers, as in `mjd_transitionFD`: a move along the dofs, `qvel` and
        `act`. With `sensors` there follow `C` and `D`, those of `get_sensordata` at the present
        state and with the forces of the coming substep. It changes nothing.
        """
        selection, substeps = self._world.select(envs_idx), self._description.settings.substeps
        return derivatives.linearize(self._world, selection, substeps, sensors)

    def reset(
        self,
        envs_idx: Indices = None,
        keyframe: str | int | None = None,
        *,
        seed: int | Sequence[int] | Array | None = None,
    ) -> None:
        """Go back to the state after `build`, or to a keyframe. Parameters and mounts are kept.

        The random streams go on, unless there is a `seed`. One seed gives each environment a stream
        by its index. A seed for each gives it the stream that environment 0 has with that seed.
        """
        selection = (self._world.choose if seed is None else self._world.select)(envs_idx)
        frame = None if keyframe is None else self._keyframe(keyframe)
        if seed is None:
            self._world.simulation.skip_draws(selection.envs)
        else:
            self._world.simulation.seed(*_streams(seed, selection), selection.envs)
        self._world.simulation.reset(selection.envs, frame)
        self._world.forget(selection.envs)

    def add_weld(self, link_a: Link, link_b: Link | None, envs_idx: Indices = None) -> None:
        """Hold two links as they now are to each other, until `remove_weld` or a reset.

        None is the world. It holds at the origin of `link_a`, so give the load first.
        """
        bodies = self._internals.bodies_of("add_weld", link_a, link_b)
        welds.add_weld(self._world.simulation, *bodies, self._world.select(envs_idx))

    def remove_weld(self, link_a: Link, link_b: Link | None, envs_idx: Indices = None) -> None:
        """Undo `add_weld`, with the links in either order. Without a weld it changes nothing."""
        bodies = self._internals.bodies_of("remove_weld", link_a, link_b)
        welds.remove_weld(self._world.simulation, *bodies, self._world.select(envs_idx))

    def get_welds(self, envs_idx: Indices = None) -> dict[str, Array]:
        """Those of `add_weld`, padded: `valid`, `link_a` and the higher `link_b`, by `Link.idx`."""
        selection = self._world.select(envs_idx)
        found = welds.welds(self._world.simulation, selection)
        return {name: selection.give(values) for name, values in found.items()}

    def get_status(self, envs_idx: Indices = None) -> Array:
        """Each environment's `Status` flags since its last reset: 0 when all is well."""
        status = self._world.get(Data.status, envs_idx)[..., 0]
        self._world.simulation.report_faults_later()
        return status

    def snapshot(self, envs_idx: Indices = None) -> Snapshot:
        """State, commands, warm starts, sensors' memories, parameters, time and random streams."""
        return take_snapshot(self._world.simulation, self._world.select(envs_idx).envs)

    def restore(self, snapshot: Snapshot | bytes, envs_idx: Indices = None) -> None:
        """Row `i` goes to `envs_idx[i]`. A snapshot of one environment goes to each of them."""
        selection = self._world.select(envs_idx)
        snapshot = snapshot if isinstance(snapshot, Snapshot) else Snapshot.from_bytes(snapshot)
        if len(snapshot) not in (1, selection.count):
            raise SnapshotError(
                f"the snapshot holds {len(snapshot)} environments, and {selection.count} were to "
                "be restored; name as many with envs_idx, or restore a snapshot of one"
            )
        restore_snapshot(self._world.simulation, snapshot, selection.envs)
        commands = contents(snapshot)[1].get(Data.command.name, Command.ACTUATORS)
        self._world.commanded |= bool(np.any(commands != Command.ACTUATORS))
        self._world.forget(selection.envs)

    def get_time(self, envs_idx: Indices = None) -> Array:
        """Seconds since each environment's reset, as float64."""
        selection = self._world.choose(envs_idx)
        return selection.give(self._world.simulation.time(selection.envs, fetched=True))

    def get_gravity(self, envs_idx: Indices = None) -> Array:
        """(3,) in m/s², in world axes."""
        return self._world.get(Data.gravity, envs_idx)

    def set_gravity(self, gravity: ArrayLike, envs_idx: Indices = None) -> None:
        """(3,) in m/s², in world axes. A reset keeps it."""
        self._world.set(Data.gravity, "gravity", gravity, envs_idx, range(1))

    def get_qpos(self, envs_idx: Indices = None) -> Array:
        """(nq,) joint coordinates in MuJoCo's order: metres, radians and wxyz quaternions."""
        return self._world.get(Data.qpos, envs_idx)

    def get_qvel(self, envs_idx: Indices = None) -> Array:
        """(nv,) joint velocities in MuJoCo's order, in m/s and rad/s."""
        return self._world.get(Data.qvel, envs_idx)

    def get_ctrl(self, envs_idx: Indices = None) -> Array:
        """(nu,) the actuators' controls, as they were last set."""
        return self._world.get(Data.ctrl, envs_idx)

    def set_qpos(self, qpos: ArrayLike, envs_idx: Indices = None) -> None:
        """(nq,) as `get_qpos`. Nothing is clipped, and velocities stay as they are."""
        selection, rows = self._world.choose(envs_idx), range(len(self._world.model.coordinate))
        self._world.set_qpos(selection.pass_on("qpos", qpos, len(rows)), selection, rows)

    def set_qvel(self, qvel: ArrayLike, envs_idx: Indices = None) -> None:
        """(nv,) as `get_qvel`."""
        self._world.set(Data.qvel, "qvel", qvel, envs_idx, range(len(self._world.model.dof)))

    def set_ctrl(self, ctrl: ArrayLike, envs_idx: Indices = None) -> None:
        """(nu,) controls of the actuators, which get back any dofs that a command took."""
        selection, simulation = self._world.choose(envs_idx), self._world.simulation
        values = selection.pass_on("ctrl", ctrl, len(simulation.model.resting_ctrl))
        self._world.set_ctrl(values, selection)

    def get_act(self, envs_idx: Indices = None) -> Array:
        """The inner states of the actuators that filter or integrate their control."""
        return self._world.get(Data.act, envs_idx)

    def set_act(self, act: ArrayLike, envs_idx: Indices = None) -> None:
        """(na,) as `get_act`."""
        self._world.set(Data.act, "act", act, envs_idx, range(len(self._world.model.activation)))

    def get_mocap(self, envs_idx: Indices = None) -> tuple[Array, Array]:
        """The positions (n_mocap, 3) and the orientations (n_mocap, 4) of the mocap bodies."""
        selection, simulation = self._world.choose(envs_idx), self._world.simulation
        rows = simulation.mocap_rows
        pos, quat = (
            selection.give(simulation.fetch(field, selection.envs, rows), len(rows), field.width)
            for field in (Data.base_pos, Data.base_quat)
        )
        return pos, quat

    def set_mocap(
        self, pos: ArrayLike | None = None, quat: ArrayLike | None = None, envs_idx: Indices = None
    ) -> None:
        """Move the mocap bodies. They have no velocity, and a reset puts them back."""
        selection, simulation = self._world.choose(envs_idx), self._world.simulation
        rows = simulation.mocap_rows
        poses: dict[Field[Any], Array] = {}
        if pos is not None:
            poses[Data.base_pos] = selection.pass_on("pos", pos, len(rows), 3)
        if quat is not None:
            poses[Data.base_quat] = unit_quats(
                "quat", selection.pass_on("quat", quat, len(rows), 4)
            )
        for field, values in poses.items():
            flat = values.reshape(*values.shape[:-2], len(rows) * field.width)
            simulation.write(field, flat, selection.envs, rows)

    def get_sensordata(self, envs_idx: Indices = None) -> Array:
        """What the sensors of MJCF files read, side by side in MuJoCo's order and layout."""
        model = self._world.model
        if self._sensordata_rows is None:
            sensors = [each for each in model.sensing.sensors if each.from_file]
            for sensor in sensors:
                warn_of_shortfall(sensor)
            self._sensordata_rows = rows_of(sensor.quantities["value"] for sensor in sensors)
        return self._world.get(Data.file_reading, envs_idx, self._sensordata_rows)

    def get_contacts(self, envs_idx: Indices = None) -> dict[str, Array]:
        """All contacts of the last substep, with the keys of `Entity.get_contacts`."""
        selection = self._world.choose(envs_idx)
        found = measures.contacts(self._world.simulation, selection.envs)
        return {name: selection.give(values) for name, values in found.items()}

    def get_energy(self, envs_idx: Indices = None) -> dict[str, Array]:
        """`kinetic`; `potential`, of springs and of gravity from the origin; and their `total`."""
        both = self._world.get(Data.energy, envs_idx)
        return {"kinetic": both[..., 0], "potential": both[..., 1], "total": both.sum(-1)}

    def get_momentum(self, envs_idx: Indices = None) -> dict[str, Array]:
        """Of all that can move: `linear`, and `angular` about its centre of mass, the `com`."""
        both = self._world.get(Data.momentum, envs_idx)
        com = self._world.get(Data.centre_of_mass, envs_idx)
        return {"linear": both[..., 3:], "angular": both[..., :3], "com": com}

    def get_solver_report(self, envs_idx: Indices = None) -> dict[str, Array]:
        """The `contacts`, solver `iterations` and relative `residual` of the last substep."""
        fields = {
            "contacts": Data.contact_count,
            "iterations": Data.solver_iterations,
            "residual": Data.solver_residual,
        }
        return {name: self._world.get(field, envs_idx)[..., 0] for name, field in fields.items()}

    def set_tracing(self, on: bool = True) -> None:
        """Count and time the steps from now on. They give the same results, but more slowly."""
        self._world.simulation.profile = Profile() if on else None

    def get_collision_trace(self, envs_idx: Indices = None) -> dict[str, Array]:
        """What became of the pairs of geoms in the last substep.

        They are `filtered` at the build, `culled` by their bounds, or `tested`. Some of the last
        are `touching`.
        """
        self._require_trace()
        model, counts = self._world.model, self._world.get(Data.traced_counts, envs_idx)
        tested, geoms = counts[..., 0], model.collider_count
        return {
            "filtered": 0 * tested + (geoms * (geoms - 1) // 2 - model.pair_count),
            "culled": model.pair_count - tested,
            "tested": tested,
            "touching": counts[..., 1],
        }

    def get_solver_trace(self, envs_idx: Indices = None) -> dict[str, Array]:
        """The last substep's `rows`, `sweeps`, `residual` and `warm_start_hits`.

        A hit is a contact or another constraint that started from a force of the substep before.
        """
        self._require_trace()
        report, counts = (
            self.get_solver_report(envs_idx),
            self._world.get(Data.traced_counts, envs_idx),
        )
        return {
            "rows": counts[..., 2],
            "sweeps": self._world.simulation.plan.sweeps_per_iteration * report["iterations"],
            "residual": report["residual"],
            "warm_start_hits": counts[..., 3],
        }

    def get_pipeline_trace(self) -> dict[str, Array]:
        """Each `stage` in order, and its mean `seconds` in a substep of the whole batch."""
        profile = self._require_trace()
        substeps = profile.env_substeps / self._world.simulation.n_envs
        return {
            "stage": np.array(list(profile.seconds)),
            "seconds": np.array(list(profile.seconds.values())) / substeps,
        }

    def _keyframe(self, key: str | int) -> Keyframe:
        frames = self._world.model.keyframes
        for number, frame in enumerate(frames):
            if key == (frame.name if isinstance(key, str) else number):
                return frame
        names = [frame.name for frame in frames if frame.name]
        advice = suggest(key, names) if names else f"the scene has {len(frames)}, none named"
        raise ModelError(f"there is no keyframe {key!r}; {advice}")

    def _require_trace(self) -> Profile:
        profile = self._world.simulation.profile
        if not (profile and profile.env_substeps):
            raise ConfigError("there is no trace yet: call scene.set_tracing(), and then step")
        return profile


def unbuilt_copy(scene: Scene) -> Scene:
    """With the same description, and handles of its own."""
    twin = Scene(scene.name, up=scene.up)
    internals(twin).description.copy_from(internals(scene).description)
    return twin


def _streams(seed: Any, selection: Selection) -> tuple[Array, Ints]:
    """The seeds, and the number of each environment's stream."""
    given = seed.tolist() if hasattr(seed, "tolist") else seed
    one_each = isinstance(given, list | tuple | range) and len(given) == selection.count
    seeds = list(given) if one_each else [given]
    if not all(isinstance(s, Integral) and not isinstance(s, bool) and int(s) >= 0 for s in seeds):
        raise ConfigError(
            f"seed must be a whole number from 0, or one for each of the {selection.count} "
            f"environments, got {describe(seed)}"
        )
    words = np.array([int(s) % 2**64 for s in seeds], np.uint64)
    return words, selection.indices * (not one_each)
