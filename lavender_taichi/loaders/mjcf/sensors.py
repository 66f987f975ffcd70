"""A sensor's record, with what it needs to know from the rest of its file."""

from lavender_taichi.loaders.mjcf.expansion import Occurrence
from lavender_taichi.loaders.mjcf.options import Options
from lavender_taichi.loaders.mjcf.records import record
from lavender_taichi.spec.parts import RecordSpec


def read_sensor(found: Occurrence, options: Options) -> RecordSpec:
    """Nothing is checked here: a sensor that makes no sense reads zeros, with a warning."""
    element, context = found.element, {"disabled": "true" if options.disables_sensors else None}
    if element.tag == "magnetometer":
        context["magnetic"] = options.magnetic
    mesh = found.document.assets.meshes.get(element.attributes.get("mesh", ""))
    if element.tag == "tactile" and mesh:
        context["meshfile"] = str(mesh.path) if mesh.path else None
        context["taxels"] = str(len(mesh.vertices) // 3)
    return record(element, {**element.attributes, **context})
