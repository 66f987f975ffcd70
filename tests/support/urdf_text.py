"""Small robots, written inline."""

from pathlib import Path

import trimesh

from lavender_taichi.compiler import compile_model
from lavender_taichi.loaders.urdf import load_urdf

CUBE = trimesh.creation.box((0.2, 0.2, 0.2))


def inertial(mass=1, moments=(0.02, 0.03, 0.04)):
    xx, yy, zz = moments
    return (
        f'<inertial><origin xyz=".1 0 .05" rpy=".3 .2 .1"/><mass value="{mass}"/>'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>'
    )


def shape(geometry='<box size=".2 .2 .2"/>', tag="collision", inside=""):
    return f"<{tag}><geometry>{geometry}</geometry>{inside}</{tag}>"


def link(name, inside=None):
    return f'<link name="{name}">{inertial() if inside is None else inside}</link>'


def joint(parent, child, kind=None, inside="", xyz=".3 .1 .2", rpy=".1 .2 .3"):
    """Named after its child. It is a hinge unless it is given a kind."""
    kind = kind or ("revolute" if "<limit" in inside else "continuous")
    return (
        f'<joint name="{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/>{inside}</joint>'
    )


def arm(kind=None, inside="", tip=None):
    """The base is on line 2, the tip on line 3 and the joint on line 4."""
    return link("base"), link("tip", tip), joint("base", "tip", kind, inside)


def save(*lines, name="robot.urdf"):
    """The first of the lines is line 2."""
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(['<robot name="bot">', *lines, "</robot>"]), encoding="utf-8")
    return path


def save_mesh(name, mesh=CUBE):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    mesh.export(path)
    return path


def compiled(*lines, **options):
    return compile_model(load_urdf(save(*lines), **options))


def body_named(spec, name):
    return next(body for body in spec.entities[0].bodies if body.name == name)
