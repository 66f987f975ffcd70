"""A whole URDF robot, stage by stage."""

import os
from dataclasses import replace
from pathlib import Path

from lavender_taichi.core.paths import Folders, SearchPath, expanded
from lavender_taichi.core.validation import suggest
from lavender_taichi.geometry.decomposition import convexified, decomposed
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.loaders.urdf import schema, values
from lavender_taichi.loaders.urdf.bodies import arrange
from lavender_taichi.loaders.urdf.findings import Findings
from lavender_taichi.loaders.urdf.inertials import mend_inertials
from lavender_taichi.loaders.urdf.joints import read_joint
from lavender_taichi.loaders.urdf.links import LinkReader
from lavender_taichi.loaders.urdf.mimics import Joints, equalities, read_mimics, with_starts
from lavender_taichi.loaders.urdf.packages import MeshFinder
from lavender_taichi.loaders.urdf.self_collision import built_in_overlaps
from lavender_taichi.loaders.urdf.topology import by_name, mounts_of
from lavender_taichi.loaders.xml_tree import Element, XmlReader
from lavender_taichi.spec.parts import (
    MAX_BODIES,
    BodySpec,
    EntitySpec,
    InertiaRules,
    SceneSpec,
)


def is_urdf(path: Path) -> bool:
    """By the outermost element, since both formats are often named `.xml`."""
    return XmlReader().read(path).tag == "robot"


def load_urdf(
    path: str | os.PathLike[str],
    *,
    fixed: bool = True,
    package_root: str | os.PathLike[str] | None = None,
    decompose: bool = False,
    velocity_limits: bool = False,
    tolerance: float | None = None,
    convexify: bool | None = None,
    assets: Folders = (),
) -> SceneSpec:
    """Read a robot as a spec of one entity. A `UrdfError` lists all that is wrong with it.

    `assets` is a folder, or several, with any meshes that are not where the file says.
    """
    robot = XmlReader().read(Path(path).expanduser().absolute())
    if robot.tag != "robot":
        raise robot.error("this is not a URDF robot, whose outermost element is <robot>")
    schema.refuse_xacro(robot)
    if len(links := robot.find_all("link")) > MAX_BODIES:
        raise links[MAX_BODIES].error(f"a robot may have at most {MAX_BODIES:,} links")
    compiler = values.optional(values.optional(robot, "mujoco"), "compiler")
    root = None if package_root is None else expanded(package_root, Path.cwd())
    finder = MeshFinder(robot.path, root, compiler, SearchPath(assets))
    meshes, findings = MeshCache(), Findings()
    schema.check_structure(robot, findings)
    entity = _read_entity(robot, finder, meshes, findings, fixed)
    with findings.carry_on():
        entity = replace(entity, inertia_rules=_inertia_rules(compiler))
    findings.report()
    if velocity_limits:
        bodies = (
            replace(body, joints=tuple(replace(each, limits_speed=True) for each in body.joints))
            for body in entity.bodies
        )
        entity = replace(entity, bodies=tuple(bodies))
    entity = convexified(entity, convexify)
    if decompose:
        entity = decomposed(entity, tolerance)
    excludes = built_in_overlaps(list(entity.bodies), meshes)
    return SceneSpec(entities=[replace(entity, excludes=excludes)])


def _read_entity(
    robot: Element, finder: MeshFinder, meshes: MeshCache, findings: Findings, fixed: bool
) -> EntitySpec:
    """As much of it as can be read: it is whole only if `findings` has no errors."""
    link_elements, elements = by_name(robot, "link", findings), by_name(robot, "joint", findings)
    link_reader = LinkReader(robot, finder, findings)
    links = {name: link_reader.read(element) for name, element in link_elements.items()}
    for link in links.values():
        _check_meshes(link, meshes, findings)
    joints: Joints = {}
    poses = {}
    for name, element in elements.items():
        with findings.carry_on():
            poses[name] = values.pose_in(element)
        with findings.carry_on():
            joints[name] = read_joint(element, findings)
    mimics = read_mimics(elements, joints, findings)
    joints = with_starts(joints, mimics, findings)
    mounts, bodies = mounts_of(robot, link_elements, elements, findings), []
    if mounts is not None and len(poses) == len(joints) == len(elements):
        for child, mount in mounts.items():
            name = mount.joint.attributes["name"]
            pos, quat = poses[name]
            links[child] = replace(links[child], pos=pos, quat=quat, joints=joints[name])
        bodies = arrange(links, mounts, fixed)
    # A link that was not read whole would be mended for no reason.
    if not findings.has_errors:
        bodies = mend_inertials(bodies, meshes, findings)
    return EntitySpec(
        name=robot.attributes.get("name") or robot.path.stem,
        source=robot.source,
        bodies=tuple(bodies),
        equalities=equalities(mimics, joints),
    )


def _check_meshes(link: BodySpec, meshes: MeshCache, findings: Findings) -> None:
    for geom in link.geoms:
        if geom.mesh and geom.contype:
            with findings.carry_on():
                meshes.of(geom).hull  # noqa: B018 - it raises for a mesh that cannot collide


def _inertia_rules(compiler: Element) -> InertiaRules:
    from_geoms, choices = (
        compiler.attributes.get("inertiafromgeom", "auto"),
        ["auto", "true", "false"],
    )
    if from_geoms not in choices:
        raise compiler.error(f'inertiafromgeom="{from_geoms}"; {suggest(from_geoms, choices)}')
    total_mass = values.number(compiler, "settotalmass", 0.0)
    return InertiaRules(
        prefer_geoms=from_geoms == "true",
        geom_groups=range(0) if from_geoms == "false" else InertiaRules.geom_groups,
        least_mass=values.amount(compiler, "boundmass", 0.0),
        least_moment=values.amount(compiler, "boundinertia", 0.0),
        balance=True,
        total_mass=total_mass if total_mass > 0 else None,
    )
