"""MJCF's materials and textures, which the loader keeps as text."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.compiler.sensors import records
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.core.files import is_file
from lavender_taichi.spec.parts import EntitySpec, GeomSpec, RecordSpec, Vector

Pixels = NDArray[np.uint8]  # (rows, columns, 3), sRGB, from the top

MAX_TEXTURE_SIDE = 2048  # a larger image is shrunk
CUBE_FACES = ("right", "left", "up", "down", "front", "back")  # +x, -x, +y, -y, +z, -z
_BUILTIN_SIDE = 256


class Record:
    """The loader checks none of these attributes, so a bad one is a warning and its default."""

    def __init__(self, spec: RecordSpec) -> None:
        self.spec, self.text = spec, partial(records.text, spec)

    def flag(self, name: str, *, default: bool = False) -> bool:
        return self.text(name, str(default).lower()) == "true"

    def number(self, name: str, default: float) -> float:
        return self.numbers(name, (default,))[0]

    def numbers(self, name: str, default: Vector) -> Vector:
        try:
            return records.numbers(self.spec, name, *default)
        except ModelError:
            self.warn(f"{name} is not {len(default)} finite numbers, so its default is used")
            return default

    def warn(self, problem: str) -> None:
        warnings.warn(f"{self.spec.source}: {problem}", ModelWarning, stacklevel=3)


class Texture:
    def __init__(self, spec: RecordSpec) -> None:
        self._record = Record(spec)
        self.is_cube = self._record.text("type", "cube") != "2d"

    @cached_property
    def pixels(self) -> Pixels | None:
        """A cube's faces lie side by side, as in `CUBE_FACES`. None if a file cannot be read."""
        try:
            return np.hstack(self._faces()) if self.is_cube else self._image("front")
        except Exception as error:  # noqa: BLE001 - Pillow reports a damaged file in many ways
            self._record.warn(f"the texture is not drawn: {error}")
            return None

    @cached_property
    def top(self) -> Pixels | None:
        """The face of a cube that a plane shows."""
        return None if self.pixels is None else np.hsplit(self.pixels, 6)[CUBE_FACES.index("up")]

    def _faces(self) -> list[Pixels]:
        from PIL import Image

        faces = [Image.fromarray(self._image(face)) for face in CUBE_FACES]
        side = min(max(face.width for face in faces), MAX_TEXTURE_SIDE // 4)
        return [np.asarray(face.resize((side, side))) for face in faces]

    def _image(self, face: str) -> Pixels:
        record = self._record
        if record.text("builtin", "none") != "none":
            return _builtin(record, face if self.is_cube else None)
        if file := record.text(f"file{face}"):
            return read_image(Path(file))
        rows, columns = map(int, record.numbers("gridsize", (1.0, 1.0)))
        cell = record.text("gridlayout").find(face[0].upper()) if rows * columns > 1 else 0
        if not record.text("file") or cell < 0:
            return _as_pixels(np.full((1, 1, 3), record.numbers("rgb1", (0.8, 0.8, 0.8))))
        band = np.array_split(self._sheet, rows)[cell // columns]
        return np.ascontiguousarray(np.array_split(band, columns, axis=1)[cell % columns])

    @cached_property
    def _sheet(self) -> Pixels:
        return read_image(Path(self._record.text("file")))


@dataclass(frozen=True)
class Finish:
    """A material, apart from its colour, which multiplies the texture."""

    specular: float = 0.5
    shininess: float = 0.5
    emission: float = 0.0
    texture: Texture | None = None
    repeat: Vector = (1.0, 1.0)  # across the geom, or in every 2 m if it is `uniform`
    uniform: bool = False


CHEQUER = Texture(
    RecordSpec(
        kind="texture",
        attributes=(
            ("builtin", "checker"),
            ("rgb1", "1 1 1"),
            ("rgb2", ".93 .93 .93"),
            ("type", "2d"),
        ),
    )
)
_GROUND = Finish(specular=0.0, texture=CHEQUER, repeat=(2.0, 2.0), uniform=True)


class Wardrobe:
    """The finishes of one entity."""

    def __init__(self, entity: EntitySpec) -> None:
        textures = {texture.name: Texture(texture) for texture in entity.textures}
        self._finishes = {each.name: _finish(Record(each), textures) for each in entity.materials}
        self.sky: tuple[Vector, Vector] | None = None
        for record in map(Record, entity.textures):
            if record.text("type") == "skybox" and record.text("builtin", "none") != "none":
                self.sky = _two_colours(record)

    def finish(self, geom: GeomSpec, has_own_colour: bool) -> Finish:
        if geom.material in self._finishes:
            return self._finishes[geom.material]
        is_ground = geom.shape in (GeomType.PLANE, GeomType.HEIGHTFIELD)
        if is_ground:
            return Finish(specular=0.0) if has_own_colour else _GROUND
        return Finish()


def read_image(file: Path | IO[bytes]) -> Pixels:
    from PIL import Image

    if isinstance(file, Path) and not is_file(file):
        raise FileNotFoundError(f"there is no image at {file}")
    with Image.open(file, formats=("PNG", "JPEG", "BMP", "TGA", "TIFF", "WEBP", "GIF")) as image:
        image.thumbnail((MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
        return np.asarray(image.convert("RGB"))


def _finish(record: Record, textures: dict[str, Texture]) -> Finish:
    name = record.text("texture") or record.text("rgb_texture") or record.text("rgba_texture")
    if name and name not in textures:
        record.warn(f"there is no texture named {name!r}")
    return Finish(
        specular=record.number("specular", 0.5),
        shininess=record.number("shininess", 0.5),
        emission=record.number("emission", 0.0),
        texture=textures.get(name) if name else None,
        repeat=record.numbers("texrepeat", (1.0, 1.0)),
        uniform=record.flag("texuniform"),
    )


def _two_colours(record: Record) -> tuple[Vector, Vector]:
    first = record.numbers("rgb1", (0.8, 0.8, 0.8))
    is_flat = record.text("builtin") == "flat" and record.text("type") == "skybox"
    return first, first if is_flat else record.numbers("rgb2", (0.5, 0.5, 0.5))


def _builtin(record: Record, face: str | None) -> Pixels:
    """`face` is None for a flat image."""
    first, second = map(np.array, _two_colours(record))
    y, x = np.meshgrid(*[np.linspace(-1, 1, _BUILTIN_SIDE)] * 2, indexing="ij")
    kind, share = record.text("builtin"), np.full_like(x, face == "down")
    if kind == "checker":
        share = ((x < 0) != (y < 0)).astype(float)
    elif kind == "gradient":
        height = {"up": 1.0, "down": -1.0}.get(face or "", -y) / np.sqrt(1 + x * x + y * y)
        along = np.clip((1 - height) / 2 if face else np.hypot(x, y), 0, 1)
        share = along * along * (3 - 2 * along)
    image = first + share[..., None] * (second - first)
    stated = max(record.number("width", _BUILTIN_SIDE), 1.0)
    line = 2 * max(1 / stated, 1 / _BUILTIN_SIDE)  # one of the pixels that the file asked for
    marked = {
        "edge": np.maximum(abs(x), abs(y)) > 1 - line,
        "cross": np.minimum(abs(x), abs(y)) < line / 2 + 1e-4,
        "random": np.random.default_rng(0).random(x.shape) < record.number("random", 0.01),
    }
    if record.text("mark") in marked:
        image[marked[record.text("mark")]] = record.numbers("markrgb", (0.0, 0.0, 0.0))
    return _as_pixels(image)


def _as_pixels(image: NDArray[np.float64]) -> Pixels:
    return np.asarray(np.rint(255 * np.clip(image, 0, 1)), np.uint8)
