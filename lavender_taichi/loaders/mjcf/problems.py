"""Everything that is wrong with a model, where loading it stops at the first fault."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.paths import Folders
from lavender_taichi.loaders.mjcf import defaults, schema
from lavender_taichi.loaders.mjcf.attributes import (
    Schema,
    parse_attribute,
    refuse_unsupported,
    text,
)
from lavender_taichi.loaders.mjcf.includes import MAX_FILES, named_file, read_with_includes
from lavender_taichi.loaders.mjcf.reader import load_mjcf
from lavender_taichi.loaders.mjcf.structure import SECTIONS, walk
from lavender_taichi.loaders.xml_tree import Element, XmlReader

MAX_PROBLEMS = 1000

_BY_PARENT: dict[str, dict[str, Schema]] = {
    "mujoco": {section: {} for section in SECTIONS.split()},
    "equality": schema.EQUALITIES,
    "sensor": schema.SENSORS,
    "fixed": schema.TENDON_PARTS,
    "spatial": schema.TENDON_PARTS,
}
_BY_TAG: dict[str, Schema] = {
    **defaults.SCHEMAS,
    **schema.ACTUATORS,
    "compiler": schema.COMPILER,
    "lengthrange": schema.LENGTH_RANGE,
    "option": schema.OPTION,
    "flag": schema.FLAG,
    "default": {"class": text()},
    "hfield": schema.HEIGHTFIELD,
    "model": schema.MODEL,
    "body": schema.BODY,
    "frame": schema.FRAME,
    "replicate": schema.REPLICATE,
    "attach": schema.ATTACH,
    "inertial": schema.INERTIAL,
    "freejoint": schema.FREE_JOINT,
    "exclude": schema.EXCLUDE,
    "fixed": schema.TENDON,
    "spatial": schema.TENDON,
    "key": schema.KEY,
}


def mjcf_problems(path: str | os.PathLike[str], *, assets: Folders = ()) -> list[str]:
    """Each unknown, malformed or unsupported element and attribute, and then any other error.

    The list is empty for a model that loads and compiles.
    """
    try:
        compile_model(load_mjcf(path, assets=assets))
    except ModelError as error:
        written = _written_problems(Path(path).expanduser().absolute(), XmlReader(assets))
        found = islice(written, MAX_PROBLEMS)
        return list(dict.fromkeys([*map(str, found), *str(error).split("\n")]))
    return []


def _written_problems(path: Path, reader: XmlReader) -> Iterator[ModelError]:
    pending, seen = [path], {path.resolve()}
    while pending:
        failed_includes: list[ModelError] = []
        try:
            root = read_with_includes(pending.pop(0), reader, failed_includes)
        except ModelError as problem:
            yield problem
            continue
        yield from failed_includes
        for parent, element, fault in walk(root):
            yield from [fault] if fault else _attribute_problems(parent, element)
            if element.tag == "model" and not fault:
                try:
                    model = named_file(element, root.path.parent, reader.search)
                except ModelError as problem:
                    yield problem
                    continue
                if model.resolve() not in seen and len(seen) < MAX_FILES:
                    seen.add(model.resolve())
                    pending.append(model)


def _attribute_problems(parent: Element, element: Element) -> Iterator[ModelError]:
    known = _BY_PARENT.get(parent.tag, {}).get(element.tag, _BY_TAG.get(element.tag))
    if known is None:
        return
    for name in element.attributes:
        try:
            default = known[name].default if name in known else None
            value = parse_attribute(element, known, name, default)
            if parent.tag != "default":  # a default does nothing until an element takes it
                refuse_unsupported(element, {name: known[name]}, {name: value})
        except ModelError as problem:
            yield problem
