"""What ties bodies to each other outside the tree: tendons, equalities, pairs and exclusions."""

from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Values, read, require
from lavender_taichi.loaders.mjcf.bodies import passive_fields
from lavender_taichi.loaders.mjcf.expansion import Occurrence
from lavender_taichi.loaders.mjcf.options import Options
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import (
    ORIGIN,
    UNLIMITED,
    BodyEqualitySpec,
    CouplingSpec,
    EqualitySpec,
    ExcludeSpec,
    PairSpec,
    SiteEqualitySpec,
    TendonSpec,
    WrapSpec,
)


def read_tendon(found: Occurrence, options: Options) -> TendonSpec:
    element, values, settings = found.element, found.read("tendon"), found.document.settings
    rest = values["springlength"] or (-1.0,)  # -1 asks for the length at the springs' reference
    limits = settings.limits(element, values)
    return TendonSpec(
        terms=tuple(map(_term, element.find_all("joint"))),
        **(_path(element) if element.tag == "spatial" else {}),
        spring_range=None if rest[0] == rest[-1] == -1 else (rest[0], rest[-1]),
        range=limits if options.enabled("limit") else UNLIMITED,
        actuation_range=settings.limits(element, values, "actuatorfrc"),
        **passive_fields(found, values, options),
    )


def _term(element: Element) -> tuple[str, float]:
    values = read(element, schema.TENDON_PARTS["joint"])
    require(element, "joint", "coef")
    return values["joint"], values["coef"]


def _path(tendon: Element) -> Values:
    segments: list[tuple[str, str, float]] = []
    wraps: list[WrapSpec] = []
    weight, site = 1.0, ""
    tags = ["pulley", *(element.tag for element in tendon.children), "pulley"]
    for element, before, after in zip(tendon.children, tags, tags[2:], strict=False):
        values = read(element, schema.TENDON_PARTS[element.tag])
        require(element, "divisor" if element.tag == "pulley" else element.tag)
        if element.tag == "geom":
            if "geom" in (before, after):
                raise element.error("a chain of geoms is not supported yet; put sites between them")
            if not before == after == "site":
                raise element.error("a geom needs a site before it and one after it")
            names = {"geom": values["geom"], "side_site": values["sidesite"] or None}
            wraps.append(WrapSpec(source=element.source, segment=len(segments), **names))
            continue
        if element.tag == "pulley":
            if values["divisor"] < 1e-15:
                raise element.error("divisor must be positive")
            weight = 1 / values["divisor"]
        elif before != "pulley":
            segments.append((site, values["site"], weight))
        if after == "pulley" and "pulley" in (before, element.tag):
            raise tendon.error("each branch of a tendon needs at least two sites")
        site = values.get("site", "")
    return {"segments": tuple(segments), "wraps": tuple(wraps)}


def read_equality(found: Occurrence, options: Options) -> EqualitySpec:
    element, values = found.element, found.read("equality")
    fields = {name: values[name] for name in ("name", "solref", "solimp")}
    fields |= {"source": element.source, "active": values["active"] and options.enabled("equality")}
    if element.tag in ("connect", "weld"):
        fields |= {"weld": element.tag == "weld", "torque_scale": values.get("torquescale", 1.0)}
        return _between_frames(element, values, fields)
    require(element, f"{element.tag}1")
    first, second = values[f"{element.tag}1"], values[f"{element.tag}2"] or None
    fields |= {"kind": element.tag, "polynomial": values["polycoef"]}
    return CouplingSpec(first=first, second=second, **fields)


def _between_frames(element: Element, values: Values, fields: Values) -> EqualitySpec:
    if values["site1"] or values["site2"]:
        require(element, "site1", "site2")
        if {"body1", "body2", "anchor", "relpose"} & element.attributes.keys():
            raise element.error("give two sites, or bodies with an anchor, not both")
        return SiteEqualitySpec(site_a=values["site1"], site_b=values["site2"], **fields)
    require(element, "body1")
    if element.tag == "connect":
        require(element, "anchor")
        fields["anchor_a"] = values["anchor"]
    else:
        fields["anchor_b"] = values["anchor"] or ORIGIN
        if (pose := values["relpose"]) and any(pose[3:]):
            fields |= {"anchor_a": pose[:3], "relative_quat": pose[3:]}
    return BodyEqualitySpec(body_a=values["body1"], body_b=values["body2"] or None, **fields)


def read_pair(found: Occurrence) -> PairSpec:
    values = found.read("pair")
    require(found.element, "geom1", "geom2")
    return PairSpec(
        source=found.element.source,
        geom_a=values["geom1"],
        geom_b=values["geom2"],
        adhesion=values["adhesion"],
        gap=values["gap"],
        friction_solref=values["solreffriction"] if any(values["solreffriction"]) else None,
        **{n: values[n] for n in ("name", "condim", "friction", "margin", "solref", "solimp")},
    )


def read_exclude(found: Occurrence) -> ExcludeSpec:
    element = found.element
    values = read(element, schema.EXCLUDE)
    require(element, "body1", "body2")
    return ExcludeSpec(
        name=values["name"], source=element.source, body_a=values["body1"], body_b=values["body2"]
    )
