"""A stage is a function about one environment. A kernel is a short list of them."""

from collections.abc import Callable

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView

Stage = Callable[[ModelView, Data], None]
