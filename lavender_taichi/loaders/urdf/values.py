"""The children, numbers and poses of URDF elements."""

import re

from lavender_taichi.core.transforms import euler_to_quat, normalized
from lavender_taichi.loaders.mjcf.attributes import parse_numbers
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import IDENTITY, ORIGIN, Vector, vector

Pose = tuple[Vector, Vector]


def optional(parent: Element, tag: str) -> Element:
    """The first such child, or else an empty one, whose attributes all have their defaults."""
    return next(iter(parent.find_all(tag)), None) or Element(tag, {}, parent.path, parent.line)


def required(parent: Element, tag: str) -> Element:
    if not parent.find_all(tag):
        raise parent.error(f"the element <{tag}> is required")
    return optional(parent, tag)


def text(element: Element, name: str) -> str:
    if not element.attributes.get(name):
        raise element.error(f"the attribute {name!r} is required")
    return element.attributes[name]


def numbers(element: Element, name: str, count: int, default: Vector | None = None) -> Vector:
    if default is not None and not element.attributes.get(name, "").strip():
        return default
    given = text(element, name)
    try:
        # A comma before a space is no decimal comma, and PyBullet lets it separate numbers.
        return parse_numbers(re.sub(r",\s", " ", given), count, count)
    except ValueError as problem:
        raise element.error(f'{name}="{given[:80]}": {problem}') from None


def number(element: Element, name: str, default: float | None = None) -> float:
    return numbers(element, name, 1, None if default is None else (default,))[0]


def amount(element: Element, name: str, default: float | None = None) -> float:
    value = number(element, name, default)
    if value < 0:
        raise element.error(f"{name} cannot be negative, but is {value:g}")
    return value


def direction(element: Element, name: str, default: Vector) -> Vector:
    given = numbers(element, name, len(default), default)
    try:
        return vector(normalized(given))
    except ValueError:
        raise element.error(f"{name} must have a length above 0") from None


def pose_in(parent: Element) -> Pose:
    origin = optional(parent, "origin")
    pos = numbers(origin, "xyz", 3, ORIGIN)
    if "quat_xyzw" not in origin.attributes:
        return pos, vector(euler_to_quat(numbers(origin, "rpy", 3, ORIGIN), "XYZ"))
    if "rpy" in origin.attributes:
        raise origin.error("give either rpy or quat_xyzw, not both")
    x, y, z, w = direction(origin, "quat_xyzw", IDENTITY[::-1])
    return pos, (w, x, y, z)
