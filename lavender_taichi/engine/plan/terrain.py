"""The heightfields as the narrowphase reads them: with a border, and with their local maxima."""

import numpy as np

from lavender_taichi.kernels.collision.narrowphase.terrain.grid import BLOCK, BORDER
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.model.tables import Heightfields, Heights, Model


def plan_terrain(model: Model) -> tuple[Heightfields, Heights, Heights]:
    field, heights, crests = model.heightfield, [np.zeros(0)], [np.zeros(0)]
    for start, rows, columns in zip(field.start, field.row_count, field.column_count, strict=True):
        grid = model.height.z[start : start + rows * columns].reshape(rows, columns)
        grid = np.pad(grid, BORDER, constant_values=-HUGE)
        heights.append(grid.ravel())
        for _ in range(BLOCK):
            for axis in (0, 1):  # what rolls round is border
                grid = np.maximum(grid, np.roll(grid, -1, axis))
        crests.append(grid.ravel())
    bordered = Heightfields(
        start=np.cumsum([len(each) for each in heights])[:-1],
        row_count=field.row_count + 2 * BORDER,
        column_count=field.column_count + 2 * BORDER,
    )
    return bordered, Heights(z=np.concatenate(heights)), Heights(z=np.concatenate(crests))
