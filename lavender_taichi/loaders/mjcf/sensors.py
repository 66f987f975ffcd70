"""A sensor's record, with what it needs to know from the rest of its file."""

from dataclasses import replace

from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import parse_numbers, read
from lavender_taichi.loaders.mjcf.expansion import Expansion, Occurrence
from lavender_taichi.loaders.mjcf.options import Options
from lavender_taichi.loaders.mjcf.records import record
from lavender_taichi.loaders.mjcf.structure import walk
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import RecordSpec


def read_sensor(found: Occurrence, options: Options) -> RecordSpec:
    """Its attributes are checked. One of an unknown kind or subject reads zeros, with a warning."""
    element, context = found.element, {"disabled": "true" if options.disables_sensors else None}
    if element.tag in schema.SENSORS:
        _check(element)
    if element.tag == "magnetometer":
        context["magnetic"] = options.magnetic
    mesh = found.document.assets.meshes.get(element.attributes.get("mesh", ""))
    return replace(record(element, {**element.attributes, **context}), mesh=mesh)


def _check(element: Element) -> None:
    values = read(element, schema.SENSORS[element.tag])
    for name in ("cutoff", "noise", "nsample"):
        if values[name] < 0:
            raise element.error(f"{name} cannot be negative")
    if values["delay"] > 0 and not values["nsample"]:
        raise element.error("a delay needs nsample, the number of past samples to keep")
    if bool(values.get("reftype")) != bool(values.get("refname")):
        raise element.error("give both reftype and refname, or neither")


def warn_of_other_readings(expansion: Expansion, sensors: list[Occurrence]) -> None:
    """Two settings that move nothing otherwise, and are passed over, show in MuJoCo's sensors."""
    documents = dict.fromkeys(instance.document for instance in expansion.instances)
    fuses = expansion.instances[0].document.settings.compiler["fusestatic"] and any(
        not body.find_all("joint", "freejoint") for body in expansion.bodies[1:]
    )
    if fuses and (sensor := next(filter(_senses_a_whole_body, sensors), None)):
        sensor.element.warn(
            "fusestatic is passed over, so a sensor of a body leaves out those welded to it, "
            'where MuJoCo counts them in; remove fusestatic, or use a site or objtype="xbody"'
        )
    if any(sensor.element.tag == "contact" for sensor in sensors):
        shapes = (each for document in documents for _, each, _ in walk(document.root))
        if shape := next(filter(_has_gap, shapes), None):
            shape.warn(
                "gap is passed over, so contact sensors leave out the contacts within it, which "
                "exert no force; MuJoCo lists them"
            )


def _senses_a_whole_body(sensor: Occurrence) -> bool:
    given = sensor.element.attributes
    on_its_frame = "body" in (given.get("objtype"), given.get("reftype"))
    on_its_geoms = sensor.element.tag in ("touch", "rangefinder") or {"body1", "body2"} & set(given)
    return on_its_frame or bool(on_its_geoms)


def _has_gap(element: Element) -> bool:
    return any(parse_numbers(element.attributes.get("gap", "")))
