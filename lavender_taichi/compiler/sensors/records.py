"""The attributes of an MJCF sensor or camera, and the width of a sensor's reading."""

import math
from collections.abc import Mapping

import numpy as np

from lavender_taichi.compiler.sensors.objects import Objects
from lavender_taichi.core.columns import Floats
from lavender_taichi.geometry.meshes import Mesh
from lavender_taichi.model.sensors import CONTACT_DATA
from lavender_taichi.spec.devices import OrientationSpec
from lavender_taichi.spec.parts import RecordSpec, Vector, vector

RAY_DATA = {"dist": 1, "dir": 3, "origin": 3, "point": 3, "normal": 3, "depth": 1}
_WIDTHS = {
    kind: width
    for width, kinds in {
        1: "touch jointpos jointvel tendonpos tendonvel actuatorpos actuatorvel actuatorfrc "
        "jointactuatorfrc tendonactuatorfrc jointlimitpos jointlimitvel jointlimitfrc "
        "tendonlimitpos tendonlimitvel tendonlimitfrc insidesite distance e_potential e_kinetic "
        "clock",
        2: "camprojection",
        3: "accelerometer velocimeter gyro force torque magnetometer ballangvel framepos "
        "framexaxis frameyaxis framezaxis framelinvel frameangvel framelinacc frameangacc "
        "subtreecom subtreelinvel subtreeangmom normal",
        4: "ballquat framequat",
        6: "fromto",
    }.items()
    for kind in kinds.split()
}


def text(record: RecordSpec, name: str, default: str = "") -> str:
    return dict(record.attributes).get(name, default)


def numbers(record: RecordSpec, name: str, *defaults: float) -> Vector:
    """As many as there are defaults, which fill up what is not written."""
    written = text(record, name)
    try:
        given = tuple(map(float, written.split()))
    except ValueError:
        given = (math.nan,)
    if len(given) > len(defaults) or not all(abs(number) < 1e30 for number in given):
        raise record.error(f"{name} must be up to {len(defaults)} finite numbers, not {written!r}")
    return given + defaults[len(given) :]


def count(record: RecordSpec, name: str, default: int) -> int:
    (number,) = numbers(record, name, default)
    if number < 0 or number % 1:
        raise record.error(f"{name} must be a whole number that is not negative, not {number:g}")
    return int(number)


def data_fields(record: RecordSpec, known: Mapping[str, int]) -> dict[str, int]:
    """What `data` asks for, with the widths. By default it is the first that is known."""
    asked = text(record, "data").split() or list(known)[:1]
    if unknown := [name for name in asked if name not in known]:
        raise record.error(f"unknown data {unknown[0]!r}; choose from {', '.join(known)}")
    return {name: width for name, width in known.items() if name in asked}


def width_of(objects: Objects, record: RecordSpec) -> int:
    match record.kind:
        case "user":
            return count(record, "dim", 0)
        case "contact":
            return count(record, "num", 1) * sum(data_fields(record, CONTACT_DATA).values())
        case "rangefinder":
            pixels: Vector = (1,)
            if name := text(record, "camera"):
                pixels = numbers(objects.camera(record, name), "resolution", 1, 1)
            return int(abs(math.prod(pixels))) * sum(data_fields(record, RAY_DATA).values())
        case "actuatorpos" | "actuatorvel" | "actuatorfrc":
            device = objects.actuator(record, text(record, "actuator")).device
            return 3 if isinstance(device, OrientationSpec) else 1
        case "tactile":
            return 3 * len(taxel_mesh(objects, record)[1])
    if record.kind not in _WIDTHS:
        raise record.error("MJCF has no such sensor")
    return _WIDTHS[record.kind]


def taxel_mesh(objects: Objects, record: RecordSpec) -> tuple[Mesh, Floats]:
    """With its vertices in order. An STL file repeats them for each triangle."""
    if not record.mesh:
        raise record.error(f"unknown mesh {text(record, 'mesh')!r}")
    mesh = objects.meshes.of(record)
    if record.mesh.path and record.mesh.path.suffix.lower() == ".stl":
        return mesh, mesh.vertices[np.sort(np.unique(mesh.vertices, axis=0, return_index=True)[1])]
    return mesh, mesh.vertices


def pinhole(camera: RecordSpec) -> Vector:
    """The focal lengths and the middle of the image, in pixels."""
    pixels, (fovy,) = numbers(camera, "resolution", 1, 1), numbers(camera, "fovy", 45)
    focal = 0.5 * pixels[1] / max(math.tan(math.radians(fovy) / 2), 1e-15)
    return (*_on_film(camera, "focal", focal), pixels[0] / 2, pixels[1] / 2)


def principal_point(camera: RecordSpec) -> Vector:
    """In pixels, to the left of the middle of the image and above it."""
    return _on_film(camera, "principal", 0)


def is_orthographic(camera: RecordSpec) -> bool:
    return text(camera, "orthographic") == "true" or text(camera, "projection") == "orthographic"


def _on_film(camera: RecordSpec, name: str, without_film: float) -> Vector:
    """Two lengths in pixels, whether they are given so or in the units of `sensorsize`."""
    if not all(film := numbers(camera, "sensorsize", 0, 0)):
        return without_film, without_film
    in_pixels = np.array(numbers(camera, f"{name}pixel", 0, 0))
    on_film = np.divide(numbers(camera, name, 0, 0), film) * numbers(camera, "resolution", 1, 1)
    return vector(np.where(in_pixels, in_pixels, on_film))
