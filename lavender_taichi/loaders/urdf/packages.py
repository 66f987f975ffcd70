"""Finds the files that a URDF names, with no ROS installation to ask."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.files import is_file
from lavender_taichi.core.paths import SearchPath
from lavender_taichi.loaders.xml_tree import Element

# How many folders, from the file's own upwards, are tried for no reason but their nearness.
NEAR = 4

_IN_PACKAGE = re.compile(r"(?:(?:package|model)://|(?:file://)?\$\(find +)([^/)]*)\)?/*(.*)")
_PACKAGE_NAME = re.compile(rb"<name>\s*([\w.-]+)\s*</name>")
_MANIFEST_BYTES = 2**16


class MeshFinder:
    def __init__(
        self, urdf: Path, package_root: Path | None, compiler: Element, search: SearchPath
    ) -> None:
        if package_root is not None and not os.path.isdir(package_root):  # noqa: PTH112
            raise ModelError(f"package_root must be a folder, but there is none at {package_root}")
        self._root, self._search = package_root, search
        # A file that is reached through a link has two surroundings.
        homes = dict.fromkeys([Path(os.path.normpath(urdf)), urdf.resolve()])
        self._above = list(dict.fromkeys(folder for home in homes for folder in home.parents))
        self._near = list(dict.fromkeys(folder for home in homes for folder in home.parents[:NEAR]))
        settings = compiler.attributes
        self._mesh_folder = settings.get("meshdir", settings.get("assetdir", "")).replace("\\", "/")
        self._strips = settings.get("strippath") == "true"

    def find(self, element: Element, written: str) -> Path:
        address = written.strip().replace("\\", "/")
        for spelling in dict.fromkeys([address, unquote(address)]):
            for candidate in self._candidates(spelling):
                if found := _in_any_case(candidate):
                    return found
        if in_package := _IN_PACKAGE.fullmatch(address):
            where = f"in {self._root} or around" if self._root else "around"
            raise element.error(
                f"{written} was not found {where} {self._near[0]}: set package_root to the folder "
                f"that holds {in_package[1]!r}"
            )
        if "://" in address.removeprefix("file://"):
            raise element.error(f"{written} is not a local file: download it, and give its path")
        raise element.error(f"there is no mesh file at {next(self._candidates(address))}")

    def _candidates(self, address: str) -> Iterator[Path]:
        stripped = self._near[0] / self._mesh_folder / Path(address).name
        if self._strips:
            yield stripped
        if in_package := _IN_PACKAGE.fullmatch(address):
            yield from self._in_package(in_package[1], in_package[2])
        else:
            path = re.sub(r"^file://(/(?=[A-Za-z]:))?", "", address)
            yield self._near[0] / self._mesh_folder / path
            yield from (folder / path for folder in self._near)
        if self._mesh_folder:
            yield stripped
        yield self._search.find(self._near[0] / address)

    def _in_package(self, package: str, inside: str) -> Iterator[Path]:
        if self._root:
            yield self._root / package / inside
            yield from (folder / inside for folder in self._under_root.get(package, ()))
            yield self._root / inside
        for folder in self._above:
            if package in (folder.name, _package_name(folder)):
                yield folder / inside
            yield folder / package / inside
        yield from (folder / inside for folder in self._siblings.get(package, ()))
        # The file's own package, in a folder that was renamed or flattened.
        for folder in self._near:
            if _package_name(folder) is not None:
                break
            yield folder / inside

    @cached_property
    def _under_root(self) -> dict[str, list[Path]]:
        return _packages([self._root] if self._root else [], "*/package.xml", "*/*/package.xml")

    @cached_property
    def _siblings(self) -> dict[str, list[Path]]:
        return _packages(self._near, "*/package.xml")


def _packages(folders: list[Path], *patterns: str) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for folder in folders:
        for pattern in patterns:
            with suppress(OSError):
                for manifest in sorted(folder.glob(pattern)):
                    if name := _package_name(manifest.parent):
                        found.setdefault(name, []).append(manifest.parent)
    return found


def _package_name(folder: Path) -> str | None:
    manifest = folder / "package.xml"
    if is_file(manifest):
        with suppress(OSError), manifest.open("rb") as file:
            if name := _PACKAGE_NAME.search(file.read(_MANIFEST_BYTES)):
                return name[1].decode()
    return None


def _in_any_case(path: Path) -> Path | None:
    """A file that was written on Windows may name `arm.stl` as `arm.STL`."""
    if is_file(path):
        return path
    with suppress(OSError, ValueError):
        alike = [
            other for other in path.parent.iterdir() if other.name.lower() == path.name.lower()
        ]
        if len(alike) == 1 and is_file(alike[0]):
            return alike[0]
    return None
