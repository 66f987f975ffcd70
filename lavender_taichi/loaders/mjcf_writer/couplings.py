"""Tendons and equalities."""

from functools import partial
from typing import Any

from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Entity
from lavender_taichi.compiler.mechanisms.equalities import body_frames
from lavender_taichi.core.transforms import quat_inverse, quat_multiply
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf_writer.bodies import passive_attributes
from lavender_taichi.loaders.mjcf_writer.draft import Draft, add
from lavender_taichi.spec.parts import (
    BodyEqualitySpec,
    CouplingSpec,
    SiteEqualitySpec,
    TendonSpec,
)


def write_tendons(draft: Draft) -> None:
    for entity in draft.tree.entities:
        for tendon in entity.spec.tendons:
            _write_tendon(draft, entity, tendon)


def _write_tendon(draft: Draft, entity: Entity, tendon: TendonSpec) -> None:
    site = partial(draft.name, "site", entity)
    element = add(
        draft.section("tendon"),
        "fixed" if tendon.terms else "spatial",
        schema.TENDON,
        name=draft.name("tendon", entity, tendon.name),
        springlength=tendon.spring_range,
        **passive_attributes(tendon),
    )
    for joint, coefficient in tendon.terms:
        add(element, "joint", {}, joint=draft.name("joint", entity, joint), coef=coefficient)
    wraps, reached = {wrap.segment: wrap for wrap in tendon.wraps}, None
    for number, (start, end, weight) in enumerate(tendon.segments):
        if (start, weight) != reached:
            if reached or weight != 1:
                add(element, "pulley", {}, divisor=1 / weight)
            add(element, "site", {}, site=site(start))
        if wrap := wraps.get(number):
            geom = draft.name("geom", entity, wrap.geom)
            add(element, "geom", {}, geom=geom, sidesite=site(wrap.side_site))
        add(element, "site", {}, site=site(end))
        reached = end, weight


def write_equalities(draft: Draft) -> None:
    posture = Posture(draft.tree, draft.tree.qpos0)
    for entity in draft.tree.entities:
        for equality in entity.spec.equalities:
            keys: dict[str, Any] = {n: getattr(equality, n) for n in ("active", "solref", "solimp")}
            if isinstance(equality, CouplingSpec):
                tag = kind = str(equality.kind)
                ends = equality.first, equality.second
                keys["polycoef"] = equality.polynomial
            elif isinstance(equality, SiteEqualitySpec):
                tag, kind = "weld" if equality.weld else "connect", "site"
                ends = equality.site_a, equality.site_b
            else:
                assert isinstance(equality, BodyEqualitySpec)
                tag, kind = "weld" if equality.weld else "connect", "body"
                ends = equality.body_a, equality.body_b or entity.spec.bodies[0].name
                (_, first, turn), (_, second, other) = body_frames(posture, entity, equality)
                relative = *first, *quat_multiply(turn, quat_inverse(other))
                keys |= (
                    {"anchor": second, "relpose": relative} if equality.weld else {"anchor": first}
                )
            if not isinstance(equality, CouplingSpec) and equality.weld:
                keys["torquescale"] = equality.torque_scale
            keys |= {f"{kind}{n}": draft.name(kind, entity, end) for n, end in enumerate(ends, 1)}
            name = draft.name("equality", entity, equality.name)
            add(draft.section("equality"), tag, schema.EQUALITIES[tag], name=name, **keys)
