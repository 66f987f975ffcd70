"""One tree from a model's file and those that it includes."""

from pathlib import Path

from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.files import is_file
from lavender_taichi.core.paths import SearchPath
from lavender_taichi.loaders.mjcf.attributes import read, require, text
from lavender_taichi.loaders.xml_tree import Element, XmlReader

MAX_FILES = 1000


def read_with_includes(
    path: Path, reader: XmlReader, problems: list[ModelError] | None = None
) -> Element:
    """Given a list for `problems`, an include that fails is noted there and left out."""
    root = reader.read(path)
    if root.tag != "mujoco":
        raise root.error("this is not an MJCF model, whose outermost element is <mujoco>")
    seen = {path.resolve()}
    parents = [root]
    while parents:
        parent = parents.pop()
        pending, parent.children = parent.children[::-1], []
        while pending:
            element = pending.pop()
            if element.tag == "include":
                try:
                    included = reader.read(
                        _included_path(element, path.parent, reader.search, seen)
                    )
                except ModelError as problem:
                    if problems is None:
                        raise
                    problems.append(problem)
                else:
                    pending.extend(reversed(included.children))
            else:
                parent.children.append(element)
        parents.extend(reversed(parent.children))
    return root


def portable_path(written: str) -> Path:
    return Path(written.replace("\\", "/"))


def named_file(element: Element, folder: Path, search: SearchPath) -> Path:
    """The file of an <include> or a <model>, sought from the main file and then from its own."""
    require(element, "file")
    file = portable_path(element.attributes["file"])
    path = search.find(folder / file, element.path.parent / file)
    if not is_file(path):
        raise element.error(f"there is no file at {path}")
    return path


def _included_path(element: Element, folder: Path, search: SearchPath, seen: set[Path]) -> Path:
    read(element, {"file": text()})
    if element.children:
        raise element.error("an include cannot hold other elements")
    path = named_file(element, folder, search)
    if path.resolve() in seen:
        raise element.error(f"{path} is already part of the model: a file can be included once")
    if len(seen) >= MAX_FILES:
        raise element.error(f"a model may have at most {MAX_FILES:,} files")
    seen.add(path.resolve())
    return path
