"""A model's file with what governs its reading, and the other models that it names as assets."""

from functools import cached_property
from pathlib import Path

from lavender_taichi.core.paths import Folders, SearchPath
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.assets import Assets, add_named
from lavender_taichi.loaders.mjcf.attributes import read
from lavender_taichi.loaders.mjcf.defaults import MAIN, Defaults
from lavender_taichi.loaders.mjcf.includes import MAX_FILES, named_file, read_with_includes
from lavender_taichi.loaders.mjcf.options import Options
from lavender_taichi.loaders.mjcf.settings import Settings
from lavender_taichi.loaders.mjcf.structure import check_structure
from lavender_taichi.loaders.xml_tree import Element, XmlReader

MAX_NESTING = 32  # of models in models, and of replicas and attachments in each other


class Document:
    def __init__(self, root: Element, search: SearchPath) -> None:
        check_structure(root)
        self.root = root
        self.name = root.attributes.get("model") or root.path.stem
        self.settings = Settings(root, search)
        self.options, self.defaults = Options(root), Defaults(root)
        self.assets = Assets(root, self.settings, self.defaults)
        self.models: dict[str, Document] = {}
        self.world = Element("body", {"name": "world"}, root.path, root.line)
        self.world.children = root.grandchildren("worldbody")

    @cached_property
    def attachable(self) -> dict[str, dict[str, tuple[Element, str]]]:
        """Bodies and frames by tag and name, each with the default class in force round it."""
        found: dict[str, dict[str, tuple[Element, str]]] = {"body": {}, "frame": {}}
        pending = [(self.world, MAIN)]
        while pending:
            element, active = pending.pop()
            if "name" in element.attributes:
                found[element.tag][element.attributes["name"]] = element, active
            active = element.attributes.get("childclass", active)
            pending += [(child, active) for child in element.find_all("body", "frame")]
        return found


def open_document(path: Path, assets: Folders) -> Document:
    """Each file is read once, and all of them share the limits on size."""
    reader = XmlReader(assets)
    opened: dict[Path, Document] = {}

    def open_one(path: Path, outer: tuple[Path, ...]) -> Document:
        document = opened[path.resolve()] = Document(
            read_with_includes(path, reader), reader.search
        )
        outer = (*outer, path.resolve())
        for section in document.root.find_all("asset"):
            for element in section.find_all("model"):
                name = read(element, schema.MODEL)["name"]
                file = named_file(element, path.parent, reader.search)
                if file.resolve() in outer:
                    raise element.error(f"{file} contains this model, so it cannot be part of it")
                if len(outer) >= MAX_NESTING:
                    raise element.error(f"models may be nested at most {MAX_NESTING} deep")
                if len(opened) >= MAX_FILES:
                    raise element.error(f"a model may have at most {MAX_FILES:,} files")
                inner = opened.get(file.resolve()) or open_one(file, outer)
                add_named(element, document.models, name or inner.name, inner)
        return document

    return open_one(path, ())
