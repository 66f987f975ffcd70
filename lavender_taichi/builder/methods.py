"""The declaration of every method of the builder. YAML and its schema follow from this table."""

from lavender_taichi.builder import body_declarations as bodies
from lavender_taichi.builder import camera_declarations, declarations, sensor_declarations

DECLARATIONS: tuple[type[declarations.Declaration], ...] = tuple(
    kind
    for module in (bodies, declarations, sensor_declarations, camera_declarations)
    for kind in vars(module).values()
    if hasattr(kind, "method") and kind.__module__ == module.__name__
)
