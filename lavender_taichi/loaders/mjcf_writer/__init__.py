"""A scene as one MJCF file that needs no other. docs/mjcf.md says what it holds."""

from xml.etree import ElementTree

from lavender_taichi.core.warning import warn_caller
from lavender_taichi.loaders.mjcf_writer.actuators import write_actuators
from lavender_taichi.loaders.mjcf_writer.bodies import write_bodies
from lavender_taichi.loaders.mjcf_writer.contacts import write_contacts
from lavender_taichi.loaders.mjcf_writer.couplings import write_equalities, write_tendons
from lavender_taichi.loaders.mjcf_writer.draft import Draft, Reader
from lavender_taichi.loaders.mjcf_writer.sensors import write_sensors
from lavender_taichi.loaders.mjcf_writer.settings import write_keyframes, write_options
from lavender_taichi.model.tables import Model
from lavender_taichi.spec.parts import SceneSpec


def mjcf_text(name: str, spec: SceneSpec, model: Model, read: Reader | None) -> str:
    """`model` is that of the `spec`. `read` gives a field of the environment that is meant."""
    draft = Draft(name, spec, model, read)
    write_options(draft)
    write_bodies(draft)
    write_contacts(draft)
    write_tendons(draft)
    write_equalities(draft)
    write_keyframes(draft, write_actuators(draft))
    write_sensors(draft)
    if draft.losses:
        warn_caller(f"MJCF cannot say all of the scene {name!r}:\n{draft.list_losses()}")
    for body in draft.bodies.values():
        body[:] = sorted(body, key=lambda part: part.tag == "body")
    ElementTree.indent(draft.root)
    return ElementTree.tostring(draft.root, "unicode") + "\n"
