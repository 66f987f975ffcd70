"""What lives on the GL side: programs, vertex buffers, textures and the targets that are drawn on.

This loads GL, so it is imported only inside `context.current()`.
"""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyrender
from numpy.typing import ArrayLike, NDArray
from OpenGL import GL
from pyrender.shader_program import ShaderProgram

from lavender_taichi.core.errors import BackendError
from lavender_taichi.render.visuals.materials import Pixels

_SHADERS = Path(__file__).parent / "shaders"
_SETTERS = {
    GL.GL_FLOAT: GL.glUniform1fv,
    GL.GL_FLOAT_VEC2: GL.glUniform2fv,
    GL.GL_FLOAT_VEC3: GL.glUniform3fv,
    GL.GL_FLOAT_VEC4: GL.glUniform4fv,
}
_NO_OFFSET = ctypes.c_void_p(0)
SHADOW_UNIT = 1


class Program:
    """A uniform that a program does not use is passed over, and so is one that has not changed."""

    def __init__(self, vertex: str, fragment: str, define: str | None = None) -> None:
        paths = str(_SHADERS / f"{vertex}.vert"), str(_SHADERS / f"{fragment}.frag")
        own = ShaderProgram(*paths, defines={define: 1} if define else None)
        # Not `_add_to_context`, which rejects the program before its samplers can be told apart.
        self._id = GL.glCreateProgram()
        for path, kind in zip(paths, (GL.GL_VERTEX_SHADER, GL.GL_FRAGMENT_SHADER), strict=True):
            GL.glAttachShader(self._id, GL.shaders.compileShader(own._load(path), kind))
        GL.glLinkProgram(self._id)
        GL.glUseProgram(self._id)
        GL.glUniform1i(GL.glGetUniformLocation(self._id, "shadow_map"), SHADOW_UNIT)
        self._uniforms: dict[str, tuple[int, int, int]] = {}
        self._values: dict[str, bytes] = {}
        for index in range(GL.glGetProgramiv(self._id, GL.GL_ACTIVE_UNIFORMS)):
            name, count, kind = GL.glGetActiveUniform(self._id, index)
            name = bytes(name).partition(b"\0")[0].decode().removesuffix("[0]")
            self._uniforms[name] = GL.glGetUniformLocation(self._id, name), int(count), int(kind)

    def use(self, **uniforms: ArrayLike) -> None:
        GL.glUseProgram(self._id)
        self.set(**uniforms)

    def set(self, **uniforms: ArrayLike) -> None:
        for name, given in uniforms.items():
            if name not in self._uniforms:
                continue
            value = np.ascontiguousarray(given, np.float32)
            if self._values.get(name) != (raw := value.tobytes()):
                self._values[name] = raw
                location, count, kind = self._uniforms[name]
                if kind == GL.GL_FLOAT_MAT4:
                    GL.glUniformMatrix4fv(location, count, GL.GL_TRUE, value)
                else:
                    _SETTERS[kind](location, count, value)


class Buffer:
    """Triangles whose vertices have the inputs of `surface.vert`, in that order."""

    def __init__(self, faces: ArrayLike, *inputs: ArrayLike) -> None:
        position, normal, finish, uv, rgba = inputs
        self._own = pyrender.Primitive(
            position, normal, tangents=finish, texcoord_0=uv, color_0=rgba, indices=faces
        )
        self._own._add_to_context()
        self._count = int(np.size(faces))

    def draw(self) -> None:
        self._own._bind()
        GL.glDrawElements(GL.GL_TRIANGLES, self._count, GL.GL_UNSIGNED_INT, _NO_OFFSET)

    def delete(self) -> None:
        self._own.delete()


class Image:
    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels  # kept, so that its `id` stays its own
        self._own = pyrender.Texture(source=pixels, source_channels="RGB")
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
        self._own._add_to_context()

    def bind(self) -> None:
        self._own._bind()

    def delete(self) -> None:
        self._own.delete()


class Target:
    """A framebuffer. pyrender's own has only 8 bits a channel, and no exact depth."""

    def __init__(self, width: int, height: int, formats: Sequence[int], samples: int = 0) -> None:
        most = int(GL.glGetIntegerv(GL.GL_MAX_RENDERBUFFER_SIZE))
        if max(width, height) > most:
            raise BackendError(f"OpenGL here draws at most {most} pixels each way")
        self.size = width, height
        self._id = int(GL.glGenFramebuffers(1))
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._id)
        self._colours = [GL.GL_COLOR_ATTACHMENT0 + slot for slot in range(len(formats))]
        self._buffers = []
        slots = [GL.GL_DEPTH_ATTACHMENT, *self._colours] if formats else []
        for slot, kind in zip(slots, [GL.GL_DEPTH_COMPONENT24, *formats], strict=False):
            self._buffers.append(buffer := int(GL.glGenRenderbuffers(1)))
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, buffer)
            GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, kind, width, height)
            GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, slot, GL.GL_RENDERBUFFER, buffer)

    def begin(self, wanted: Sequence[bool] = (True,)) -> None:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._id)
        GL.glViewport(0, 0, *self.size)
        slots = [
            slot if on else GL.GL_NONE for slot, on in zip(self._colours, wanted, strict=False)
        ]
        GL.glDrawBuffers(len(slots or [0]), np.array(slots or [GL.GL_NONE], np.uint32))
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)

    def resolve_into(self, other: "Target") -> None:
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self._id)
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, other._id)
        whole = 0, 0, *self.size
        GL.glBlitFramebuffer(*whole, *whole, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)

    def read(self, slot: int, layout: int, kind: int, into: NDArray[Any]) -> None:
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self._id)
        GL.glReadBuffer(self._colours[slot])
        GL.glPixelStorei(GL.GL_PACK_ALIGNMENT, 1)
        GL.glReadPixels(0, 0, *self.size, layout, kind, into.ctypes.data_as(ctypes.c_void_p))

    def delete(self) -> None:
        GL.glDeleteFramebuffers(1, [self._id])
        if self._buffers:
            GL.glDeleteRenderbuffers(len(self._buffers), self._buffers)


class ShadowMap(Target):
    def __init__(self, side: int) -> None:
        super().__init__(side, side, ())
        sampler = pyrender.Sampler(None, GL.GL_LINEAR, GL.GL_LINEAR, *[GL.GL_CLAMP_TO_EDGE] * 2)
        self._map = pyrender.Texture(None, sampler, None, "D", side, side, data_format=GL.GL_FLOAT)
        self._map._add_to_context()
        self._map._bind_as_depth_attachment()
        GL.glReadBuffer(GL.GL_NONE)
        self.bind()

    def bind(self) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0 + SHADOW_UNIT)
        self._map._bind()
        compare = GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_REF_TO_TEXTURE
        GL.glTexParameteri(GL.GL_TEXTURE_2D, *compare)
        GL.glActiveTexture(GL.GL_TEXTURE0)

    def delete(self) -> None:
        super().delete()
        self._map.delete()
