"""The meshes that MJCF makes from a few numbers, with their vertices in MuJoCo's order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.columns import Floats, Ints


class Shape(NamedTuple):
    vertices: ArrayLike
    faces: ArrayLike = ()  # none stands for the hull
    tangents: ArrayLike = ()


class Parameter(NamedTuple):
    name: str
    least: float
    most: float
    is_whole: bool = False


def builtin_mesh(kind: str, numbers: Sequence[float]) -> Shape:
    """Raises ValueError for numbers that the kind does not take."""
    make, parameters = BUILTINS[kind]
    if len(numbers) != len(parameters):
        raise ValueError(f"the params of a {kind} are {', '.join(p.name for p in parameters)}")
    given = list(zip(numbers, parameters, strict=True))
    for number, (name, least, most, _) in given:
        if not least <= number <= most:
            raise ValueError(f"the {name} of a {kind} must be from {least:g} to {most:g}")
    return make(*(int(number) if each.is_whole else number for number, each in given))


def _sphere(subdivisions: int) -> Shape:
    from trimesh.creation import icosahedron

    start = icosahedron()
    vertices, faces = list(start.vertices), start.faces.tolist()
    middles: dict[frozenset[int], int] = {}

    def middle(a: int, b: int) -> int:
        if (row := middles.setdefault(frozenset((a, b)), len(vertices))) == len(vertices):
            vertices.append(_unit(vertices[a] + vertices[b]))
        return row

    def quarters(a: int, b: int, c: int) -> list[tuple[int, int, int]]:
        ab, bc, ca = middle(a, b), middle(b, c), middle(c, a)
        return [(a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)]

    for _ in range(subdivisions):
        faces = [quarter for face in faces for quarter in quarters(*face)]
    return Shape(vertices, faces)


def _hemisphere(resolution: int) -> Shape:
    """Half an octahedron, cut into rings from the pole down, and blown up. Its base is closed."""
    last, corners = resolution + 1, np.array([(1, 0), (0, 1), (-1, 0), (0, -1), (1, 0)])
    places = [(ring, s, k) for ring in range(1, last + 1) for s in range(4) for k in range(ring)]
    points = [
        (*(corners[s] * (ring - k) + corners[s + 1] * k), last - ring) for ring, s, k in places
    ]

    def row(ring: int, side: int, k: int) -> int:
        return ring and 1 + 2 * ring * (ring - 1) + (side * ring + k) % (4 * ring)

    faces = []
    for ring, s, k in places:
        here, onward, above = row(ring, s, k), row(ring, s, k + 1), row(ring - 1, s, k)
        faces.append((above, here, onward))
        if k < ring - 1:
            faces.append((above, onward, row(ring - 1, s, k + 1)))
        if ring == last:
            faces.append((here, len(places) + 1, onward))
    return Shape([(0, 0, 1), *_unit(np.array(points, float)), (0, 0, 0)], faces)


def _cone(count: int, radius: float) -> Shape:
    rim = _loop(2 * np.pi * np.arange(count) / count, 1)
    top = rim * radius if radius else np.zeros((1, 2))
    return Shape(np.r_[np.insert(rim, 2, -1, axis=1), np.insert(top, 2, 1, axis=1)])


def _supersphere(count: int, around: float, upwards: float) -> Shape:
    steps = np.arange(count) / count
    profile, rim = _loop(np.pi * (steps[1:] - 0.5), upwards), _loop(np.pi * (2 * steps - 1), around)
    rings = _swept(profile, rim).reshape(-1, 3)
    rows = np.clip(np.arange(1 - count, len(rings) + 1 + count), 0, len(rings) + 1)
    faces = _cells(np.pad(rows.reshape(-1, count), ((0, 0), (0, 1)), "wrap").T)
    is_proper = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return Shape([(0, 0, -1), *rings, (0, 0, 1)], faces[is_proper])


def _supertorus(count: int, radius: float, minor: float, major: float) -> Shape:
    angles = 2 * np.pi * np.arange(count) / count
    points = _swept(radius * _loop(angles, minor) + (1, 0), _loop(angles, major))
    rows = np.pad(np.arange(count**2).reshape(count, count), (0, 1), "wrap")
    return Shape(points.swapaxes(0, 1), _cells(rows))


def _wedge(columns: int, rows: int, width: float, height: float, focus: float) -> Shape:
    turn, rise = np.meshgrid(
        _middles(columns, focus) * np.radians(width),
        _middles(rows, focus) * np.radians(height),
        indexing="ij",
    )
    points = np.dstack([np.cos(rise) * np.sin(turn), np.sin(rise), -np.cos(rise) * np.cos(turn)])
    level = np.dstack([np.cos(turn), 0 * turn, np.sin(turn)])
    return Shape(points, tangents=np.dstack([level, np.cross(level, points)]))


def _plate(columns: int, rows: int) -> Shape:
    x, y = np.meshgrid(_middles(columns), _middles(rows), indexing="ij")
    faces = _cells(np.arange(x.size).reshape(x.shape))
    return Shape(np.dstack([x, y, 0 * x - 1]), faces, np.tile(np.eye(3)[1:], (x.size, 1)))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _loop(angles: Floats, exponent: float) -> Floats:
    """Points of a superellipse."""
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.asarray(np.copysign(abs(circle) ** exponent, circle))


def _swept(profile: Floats, rim: Floats) -> Floats:
    """A ring for each radius and height."""
    return np.array([np.insert(rim * radius, 2, height, axis=1) for radius, height in profile])


def _middles(count: int, focus: float = 0.0) -> Floats:
    """Of cells from -1 to 1, which a focus crowds towards 0."""
    even = np.linspace(-1, 1, count + 1)
    edges = even + focus * (even**5 - even)
    return np.asarray((edges[1:] + edges[:-1]) / 2)


def _cells(grid: ArrayLike) -> Ints:
    """Two triangles for each square of a grid of vertices."""
    rows = np.asarray(grid, np.int32)
    a, b, c, d = rows[:-1, :-1], rows[1:, :-1], rows[1:, 1:], rows[:-1, 1:]
    return np.dstack([a, b, d, b, c, d]).reshape(-1, 3)


_FINEST = 512
_ROUND, _CELLS = (
    Parameter("resolution", 3, _FINEST, True),
    Parameter("resolution", 1, _FINEST, True),
)
_RADIUS, _EXPONENT = Parameter("radius", 0, 1), Parameter("exponent", 0, 1000)
_VIEW = Parameter("horizontal field of view", 0, 180), Parameter("vertical field of view", 0, 90)
BUILTINS: dict[str, tuple[Callable[..., Shape], Sequence[Parameter]]] = {
    "sphere": (_sphere, [Parameter("subdivision", 0, 4, True)]),
    "hemisphere": (_hemisphere, [Parameter("resolution", 0, 10, True)]),
    "cone": (_cone, [_ROUND, _RADIUS]),
    "supersphere": (_supersphere, [_ROUND, _EXPONENT, _EXPONENT]),
    "supertorus": (_supertorus, [_ROUND, _RADIUS, _EXPONENT, _EXPONENT]),
    "wedge": (_wedge, [_CELLS, _CELLS, *_VIEW, Parameter("gamma", 0, 1)]),
    "plate": (_plate, [_CELLS, _CELLS]),
}
