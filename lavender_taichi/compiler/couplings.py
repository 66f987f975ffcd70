"""What ties joints to each other: fixed tendons and joint equalities."""

from collections.abc import Mapping

from lavender_taichi.compiler.mobility import Mobility
from lavender_taichi.compiler.rows import clamped_solimp, table
from lavender_taichi.compiler.tree import Entity, Tree
from lavender_taichi.enums import EqualityType
from lavender_taichi.model import Equalities, Tendons, Terms
from lavender_taichi.scene_spec import IDENTITY, ORIGIN, SOLIMP, SOLREF, TendonSpec

Jacobian = dict[int, float]  # coefficients by dof


class TermList:
    """Collects the terms of tendons and actuators, which share one table."""

    def __init__(self, tree: Tree) -> None:
        self.qpos_of_dof = {
            joint.dofs.start: joint.qpos_start for joint in tree.joints if joint.is_scalar
        }
        self._rows: list[dict[str, float]] = []

    def add(self, jacobian: Mapping[int, float]) -> dict[str, int]:
        """Returns the columns that name the new run."""
        start = len(self._rows)
        self._rows += [
            {"qpos": self.qpos_of_dof.get(dof, -1), "dof": dof, "coefficient": coefficient}
            for dof, coefficient in jacobian.items()
        ]
        return {"term_start": start, "term_count": len(jacobian)}

    def table(self) -> Terms:
        return table(Terms, self._rows)


def tendon_jacobian(tree: Tree, entity: Entity, tendon: TendonSpec) -> Jacobian:
    if not tendon.terms:
        raise tendon.error("a tendon needs at least one joint")
    jacobian: Jacobian = {}
    for name, coefficient in tendon.terms:
        dof = tree.joints[tree.scalar_joint(entity, tendon, name)].dofs.start
        jacobian[dof] = jacobian.get(dof, 0.0) + coefficient
    return jacobian


def compile_tendons(tree: Tree, mobility: Mobility, terms: TermList) -> Tendons:
    rows = []
    for entity in tree.entities:
        for tendon in entity.spec.tendons:
            jacobian = tendon_jacobian(tree, entity, tendon)
            rest = sum(
                coefficient * tree.qpos_spring[terms.qpos_of_dof[dof]]
                for dof, coefficient in jacobian.items()
            )
            rows.append(
                {
                    "name": tendon.name,
                    **terms.add(jacobian),
                    "segment_start": 0,
                    "segment_count": 0,
                    "length0": sum(
                        c * tree.qpos0[terms.qpos_of_dof[dof]] for dof, c in jacobian.items()
                    ),
                    "friction_loss": 0,
                    "friction_solref": SOLREF,
                    "friction_solimp": SOLIMP,
                    "stiffness": tendon.stiffness,
                    "damping": tendon.damping,
                    "spring_range": tendon.spring_range or (rest, rest),
                    "range": tendon.range,
                    "margin": tendon.margin,
                    "solref": tendon.solref,
                    "solimp": clamped_solimp(tendon.solimp),
                    "invweight": mobility.along(jacobian),
                }
            )
    return table(Tendons, rows)


def compile_equalities(tree: Tree) -> Equalities:
    rows = []
    for entity in tree.entities:
        for equality in entity.spec.equalities:
            joint_a, joint_b = tree.scalar_joint(entity, equality, equality.joint_a), -1
            if equality.joint_b is not None:
                joint_b = tree.scalar_joint(entity, equality, equality.joint_b)
            if joint_a == joint_b:
                raise equality.error("an equality needs two different joints")
            if equality.active:
                rows.append(
                    {
                        "type": EqualityType.JOINT,
                        "first": joint_a,
                        "second": joint_b,
                        "first_pos": ORIGIN,
                        "second_pos": ORIGIN,
                        "first_quat": IDENTITY,
                        "second_quat": IDENTITY,
                        "torque_scale": 1,
                        "polynomial": equality.polynomial,
                        "solref": equality.solref,
                        "solimp": clamped_solimp(equality.solimp),
                    }
                )
    return table(Equalities, rows)
