"""The elements outside the tree, with a copy for each replica or attachment of what they name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lavender_taichi.loaders.mjcf.documents import Document
from lavender_taichi.loaders.mjcf.expansion import Instance, Occurrence
from lavender_taichi.loaders.xml_tree import MAX_ELEMENTS, Element

MAX_LOOKUPS = 2_000_000

_REFERENCE = re.compile(
    r"(?:side|crank|slider|ref)?(joint|tendon|site|body|subtree|geom|actuator|camera)(?:[12]|inparent)?"
)
_SYNONYMS = {"subtree": "body", "xbody": "body"}
_WORLD = ("body", "world")

Reference = tuple[str, str]  # a kind and a name


def instantiate(instances: Sequence[Instance], section: str) -> list[Occurrence]:
    """The contents of a section. Those that it may name must have been instantiated before.

    An attached part leaves behind what names anything outside it. A replica's copy of an element
    may name things outside the replica too.
    """
    written: dict[Document, dict[Element, list[Reference]]] = {}
    lookups = 0
    for instance in instances:
        document = instance.document
        if document not in written:
            written[document] = {
                element: [
                    ref for each in (element, *element.children) for _, ref in _references(each)
                ]
                for element in document.root.grandchildren(section)
            }
        lookups += len(written[document])
        if lookups > MAX_LOOKUPS and instance.opened_by:
            raise instance.opened_by.error(
                f"the number of replicas and attachments, times that of the elements of "
                f"<{section}>, may be at most {MAX_LOOKUPS:,}"
            )
    matches = [
        (instance, element, names)
        for instance in instances
        for element, references in written[instance.document].items()
        if (names := _resolve(instance, references)) is not None or instance.kind == "whole"
    ]
    if len(matches) > MAX_ELEMENTS:
        raise matches[-1][1].error(f"a model may have at most {MAX_ELEMENTS:,} elements")
    replicated = {element for instance, element, _ in matches if instance.kind == "replica"}
    found = []
    for instance, element, resolved in matches:
        names = resolved
        if names is None:
            if element in replicated:
                continue
            # It names something that does not exist, which the compiler reports.
            references = written[instance.document][element]
            names = {ref: instance.full_name(ref[1]) for ref in references if ref != _WORLD}
        elif section == "equality":
            _refuse_spanning(instance, element, names)
        renamed = _renamed(instance.adopt(element, section), names)
        found.append(Occurrence(renamed, element, instance))
    return found


def _references(element: Element) -> Iterator[tuple[str, Reference]]:
    """The attributes that name another element, each with what it names."""
    for attribute, name in element.attributes.items():
        kind = None
        if attribute in ("objname", "refname"):
            kind = element.attributes.get(attribute.replace("name", "type"))
        elif match := _REFERENCE.fullmatch(attribute):
            kind = match[1]
        if kind and name:
            yield attribute, (_SYNONYMS.get(kind, kind), name)


def _resolve(instance: Instance, references: list[Reference]) -> dict[Reference, str] | None:
    """The final names, or None if an element with these references is no part of the instance."""
    is_own = ((kind, instance.full_name(name)) in instance.names for kind, name in references)
    if not any(is_own) and instance.outer and (references or not instance.is_imported):
        return None
    names = {}
    for kind, name in references:
        scope = instance
        while (kind, scope.full_name(name)) not in scope.names:
            if scope.kind != "replica" or scope.outer is None:
                if (kind, name) != _WORLD:
                    return None
                break
            scope = scope.outer
        else:
            names[kind, name] = scope.full_name(name)
    return names


def _refuse_spanning(instance: Instance, element: Element, names: dict[Reference, str]) -> None:
    for (kind, name), final in names.items():
        if (kind, final) not in instance.names:
            raise element.error(
                f"the {kind} {name!r} is outside the <replicate> that holds the other side, and "
                "MuJoCo drops such an equality: write one for each replica, by its full name"
            )


def _renamed(element: Element, names: dict[Reference, str]) -> Element:
    changes = {attribute: names[ref] for attribute, ref in _references(element) if ref in names}
    children = [replace(child, children=[]) for child in element.children]
    return replace(
        element,
        attributes=element.attributes | changes,
        children=[_renamed(child, names) for child in children],
    )
