"""The tables of sensors."""

from collections.abc import Sequence

from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.compiler.contacts.geoms import HullRows
from lavender_taichi.compiler.contacts.partners import Collider
from lavender_taichi.compiler.sensors.file_sensors import add_file_sensor
from lavender_taichi.compiler.sensors.instruments import add_instrument
from lavender_taichi.compiler.sensors.objects import Objects
from lavender_taichi.compiler.sensors.wiring import Wiring
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.geometry.solids import MassProperties
from lavender_taichi.model.scenery import Rays
from lavender_taichi.model.sensors import Sensing
from lavender_taichi.model.tables import Physics


def compile_sensors(
    tree: Tree,
    posture: Posture,
    colliders: Sequence[Collider],
    masses: Sequence[MassProperties],
    meshes: MeshCache,
    hull_rows: HullRows,
    physics: Physics,
) -> tuple[Sensing, Rays]:
    wiring = Wiring(physics.timestep)
    for number, entity in enumerate(tree.entities):
        objects = Objects(tree, number, posture, colliders, masses, meshes)
        for record in entity.spec.sensors:
            add_file_sensor(wiring, objects, record)
        for instrument in entity.spec.instruments:
            add_instrument(wiring, objects, instrument)
    pulled = [
        entity.rows["tendon"].get(actuator.target, -1) if actuator.transmission == "tendon" else -1
        for entity, actuator in tree.actuators
    ]
    return wiring.tables(pulled, hull_rows)
