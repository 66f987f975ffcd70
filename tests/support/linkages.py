"""Mechanisms that several of the builder's tests use."""

import numpy as np

import lavender_taichi as lt
from lavender_taichi.core.transforms import quat_multiply, quat_to_matrix, z_axis_to_quat

GROUND, CRANK, COUPLER, ROCKER = 0.4, 0.1, 0.35, 0.3
WEIGHTLESS = lt.options.SimOptions(gravity=(0, 0, 0))


def rod(scene, name, start, end, **keys):
    """A capsule from one point to another."""
    span = np.subtract(end, start)
    rotation = z_axis_to_quat(span)
    if scene.up == "y":
        rotation = quat_multiply(rotation, (1, 1, 0, 0))
    middle, length = np.add(start, end) / 2, np.linalg.norm(span)
    return scene.capsule(name, 0.01, length, position=middle, rotation=rotation, **keys)


def gap(scene, a, b, point):
    """A function that gives the distance between two bodies' copies of one authored point."""
    sites = []
    for body in (a, b):
        (declared,) = (each for each in scene._description.declarations if each.name == body.name)
        local = np.subtract(point, declared.position) @ quat_to_matrix(declared.quat)
        sites.append(scene.site(f"{body.name}.end", body, position=local))
    return lambda: sites[0].get_pos() - sites[1].get_pos()


def rocker_tip(angle):
    """Where the circles of the coupler and the rocker meet, in the plane of the four-bar."""
    pin = CRANK * np.exp(1j * angle)
    distance = abs(GROUND - pin)
    along = (COUPLER**2 - ROCKER**2 + distance**2) / (2 * distance)
    return pin + (GROUND - pin) / distance * (along + 1j * np.sqrt(COUPLER**2 - along**2))


def four_bar(scene, turn=(1, 0, 0, 0), **closing):
    """In the xy plane, turned. The joint between the coupler and the rocker closes the loop."""
    axes = quat_to_matrix(turn)
    o, a, b, d = (axes @ (p.real, p.imag, 0) for p in (0j, CRANK, rocker_tip(0), GROUND))
    crank, coupler, rocker = (
        rod(scene, name, *ends, mass=mass, collides_with=())
        for name, ends, mass in (
            ("crank", (o, a), 1),
            ("coupler", (a, b), 2),
            ("rocker", (d, b), 1),
        )
    )
    scene.revolute("input", None, crank, anchor=o, axis=axes[:, 2])
    scene.revolute("pin", crank, coupler, anchor=a, axis=axes[:, 2])
    scene.revolute("output", None, rocker, anchor=d, axis=axes[:, 2])
    scene.revolute("closing", coupler, rocker, anchor=b, axis=axes[:, 2], **closing)
    return gap(scene, coupler, rocker, b)


def coordinate(scene, name):
    joint = scene.get_joint(name)
    return float(scene.get_qpos()[scene._world.model.joint.qpos_start[joint.idx]])
