"""A contact of this substep, in one lane."""

from collections.abc import Iterator
from contextlib import contextmanager

from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.joints import vec3_at
from lavender_taichi.kernels.language import Value, each_lane, loop, select, var, when
from lavender_taichi.kernels.maths.algebra import Vec3


class Contact:
    """The normal points from `a` to `b`, and the force is the one on `b`."""

    def __init__(self, m: ModelView, d: Data, index: Value) -> None:
        self._m, self._d, self.index = m, d, index
        pair = Pair(m, d.contact_pair[index])
        self.geoms, self.a, self.b = (pair.geom_a, pair.geom_b), pair.body_a, pair.body_b
        self._kind = pair.kind

    @property
    def pos(self) -> Vec3:
        return self._d.contact_pos[self.index]

    @property
    def normal(self) -> Vec3:
        return self._d.contact_normal[self.index]

    @property
    def force(self) -> Vec3:
        return vec3_at(self._d.contact_wrench, self.index * self._m.settings.contact_axes)

    @property
    def torque(self) -> Vec3:
        torque = var(Vec3.zero())
        with when(self._m.settings.contact_axes == 6):
            torque.set(vec3_at(self._d.contact_wrench, self.index * 6 + 3))
        return torque.get()

    @property
    def is_foreseen(self) -> Value:
        """Whether it was only looked ahead to, and bore nothing."""
        apart = self._d.contact_distance[self.index] > self._m.pair_kind.margin[self._kind]
        return (self._m.settings.look_ahead != 0) & apart & (self.force.dot(self.force) == 0.0)

    @contextmanager
    def on(self, body: Value) -> Iterator[Value]:
        """Run a block if it touches the body, with the sign that makes its force that body's."""
        with when((self.a == body) | (self.b == body)):
            yield select(self.b == body, 1.0, -1.0)


def each_contact(m: ModelView, d: Data) -> Iterator[Contact]:
    with each_lane(d.contact_count[0] > 0):
        for index in loop(d.contact_count[0]):
            yield Contact(m, d, index)
