"""The points of MJCF's tactile sensor."""

import numpy as np

from lavender_taichi.compiler.sensors.objects import Objects
from lavender_taichi.compiler.sensors.records import taxel_mesh, text
from lavender_taichi.compiler.sensors.wiring import Probe
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.solids import weigh_mesh
from lavender_taichi.model.sensors import Measure
from lavender_taichi.spec.parts import RecordSpec


def taxel_probe(objects: Objects, record: RecordSpec) -> Probe:
    """As in MuJoCo, the mesh's inertial frame is laid on the geom's frame."""
    mesh, points = taxel_mesh(objects, record)
    solid, spec, tangents = weigh_mesh(mesh), mesh.spec, np.zeros((len(points), 2, 3))
    if spec.tangents:
        tangents = np.reshape(spec.tangents, (-1, 2, 3)) @ quat_to_matrix(spec.reference_quat)
        tangents = tangents / spec.scale @ solid.axes
        tangents /= np.linalg.norm(tangents, axis=2, keepdims=True)
    taxels = [
        {"pos": pos, "first": first, "second": second}
        for pos, (first, second) in zip((points - solid.com) @ solid.axes, tangents, strict=True)
    ]
    mount = objects.mount(record, "geom", text(record, "geom"))
    return Probe(Measure.TAXELS, 3 * len(taxels), 0, mount, numbers=(len(taxels),), taxels=taxels)
