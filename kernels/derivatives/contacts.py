"""Geoms move with their bodies, though the broadphase that placed them has no derivative."""

from lavender_taichi.kernels.collision.bounds import body_frame, frame_of_geom
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import loop, select


def place_candidates(m: ModelView, d: Data) -> None:
    for slot in loop(d.candidate_count[0]):
        for side in loop(2):
            geom = select(side == 0, d.candidate_a[slot], d.candidate_b[slot])
            d.geom_frame[geom] = frame_of_geom(m, geom, body_frame(d, m.geom.body[geom]))
