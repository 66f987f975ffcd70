"""Asks the drivers which devices there are. It is quick, and unlike Taichi prints nothing."""

import ctypes
import os
import platform
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from lavender_taichi.core.enums import Backend

GPUS = (Backend.cuda, Backend.vulkan, Backend.metal)
_VULKAN_LIBRARIES = ("libvulkan.so.1", "vulkan-1.dll", "libvulkan.1.dylib")
_CUDA_LIBRARIES = ("libcuda.so.1", "libcuda.so", "nvcuda.dll")
_DISCRETE, _SOFTWARE = 2, 4  # VkPhysicalDeviceType
_SHADER_FLOAT64 = 39  # its place in VkPhysicalDeviceFeatures
_MOST_DEVICES = 32
_CUDA_STUB, _NO_CUDA_DEVICE = 34, 100  # CUresult, as below
_CUDA_CAUSES = {
    3: "CUDA does not survive a fork, so start a process with 'spawn'",
    46: "the card is busy",
    **dict.fromkeys((209, 218, 221, 222, 223), "the card's driver cannot load our code"),
    **dict.fromkeys(
        (803, 804),
        "NVIDIA's library and kernel driver do not match, as after an update until a restart",
    ),
}


@dataclass(frozen=True)
class BackendReport:
    backend: Backend
    available: bool
    device: str  # its name, or why there is none
    dedicated: bool = False  # a GPU with memory of its own
    float64: bool = False
    largest_array: int = 2**63  # bytes
    memory: int = 2**63  # bytes, where an allocation beyond it would not fail cleanly
    loop_budget: int | None = None  # the turns that a thread's loops may take in one launch
    launch_threads: int = 2**17  # of a Vulkan or Metal launch, which has a fixed size
    launch_pixels: int = 2**17
    card: int = 0  # its number among CUDA's
    faulty: bool = False  # it is there, but cannot be used


def probe(backend: Backend, card: int | None = None) -> BackendReport:
    """Without a `card`, CUDA's is the one of this process's rank under `torchrun`, or the first."""
    return {
        Backend.cpu: _probe_cpu,
        Backend.cuda: lambda: _probe_cuda(card),
        Backend.vulkan: _probe_vulkan,
        Backend.metal: _probe_metal,
    }[backend]()


def is_software(report: BackendReport) -> bool:
    return report.loop_budget is not None


def _as_software(report: BackendReport) -> BackendReport:
    """Mesa's device ends a thread's loops after 65,535 turns, and runs idle threads in full."""
    return replace(
        report,
        device=f"{report.device} (software)",
        memory=physical_memory(),
        loop_budget=40_000,
        launch_threads=32,
        launch_pixels=2**12,
    )


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def physical_memory() -> int:
    """In bytes; as good as endless where the system does not say."""
    with suppress(AttributeError, ValueError, OSError):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return 2**63


def load_library(names: tuple[str, ...]) -> ctypes.CDLL | None:
    for name in names:
        with suppress(OSError):
            return ctypes.CDLL(name)
    return None


def _probe_cpu() -> BackendReport:
    name = platform.machine()
    with suppress(OSError, StopIteration), Path("/proc/cpuinfo").open() as lines:
        name = next(line for line in lines if line.startswith("model name")).split(":")[1].strip()
    return BackendReport(Backend.cpu, True, f"{name}, {usable_cores()} cores", float64=True)


def _probe_metal() -> BackendReport:
    if sys.platform == "darwin":
        return BackendReport(Backend.metal, True, "the system's default device")
    return BackendReport(Backend.metal, False, "needs macOS")


@cache
def cuda_library() -> Any:
    return load_library(_CUDA_LIBRARIES)


def cuda_failure(call: str, code: int) -> str:
    words = ctypes.c_char_p()
    cuda_library().cuGetErrorString(code, ctypes.byref(words))
    failure = f"CUDA's {call} failed: {(words.value or b'').decode()} ({code})"
    return f"{_CUDA_CAUSES[code]}; {failure}" if code in _CUDA_CAUSES else failure


def _probe_cuda(card: int | None) -> BackendReport:
    driver = cuda_library()
    if driver is None or (code := driver.cuInit(0)) == _CUDA_STUB:
        return BackendReport(Backend.cuda, False, "no NVIDIA driver was found")
    if code not in (0, _NO_CUDA_DEVICE):
        return BackendReport(Backend.cuda, False, cuda_failure("cuInit", code), faulty=True)
    count, device, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    if code or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        return BackendReport(Backend.cuda, False, "the NVIDIA driver found no device")
    if card is None:  # some launchers show each rank only a card of its own
        rank = os.environ.get("LOCAL_RANK", "")
        card = int(rank) % count.value if rank.isdecimal() else 0
    if driver.cuDeviceGet(ctypes.byref(device), card):
        last = f"the last card that this process can see is cuda:{count.value - 1}"
        return BackendReport(Backend.cuda, False, last)
    driver.cuDeviceGetName(name, len(name), device)
    return BackendReport(
        Backend.cuda, True, name.value.decode(), dedicated=True, float64=True, card=card
    )


def _probe_vulkan() -> BackendReport:
    loader = load_library(_VULKAN_LIBRARIES)
    if loader is None:
        return BackendReport(Backend.vulkan, False, "no Vulkan loader (libvulkan) was found")
    request, instance = (
        (ctypes.c_uint32 * 16)(1),
        ctypes.c_void_p(),
    )  # an empty VkInstanceCreateInfo
    if loader.vkCreateInstance(request, None, ctypes.byref(instance)):
        return BackendReport(Backend.vulkan, False, "no Vulkan driver was found")
    count, handles = ctypes.c_uint32(_MOST_DEVICES), (ctypes.c_void_p * _MOST_DEVICES)()
    failed = loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles) < 0
    found = [] if failed else handles[: count.value]
    devices = [_describe_vulkan_device(loader, ctypes.c_void_p(handle)) for handle in found]
    loader.vkDestroyInstance(instance, None)
    if not devices:
        return BackendReport(Backend.vulkan, False, "the Vulkan drivers found no device")
    # Taichi chooses so.
    return max(devices, key=lambda device: (device.dedicated, not is_software(device)))


def _describe_vulkan_device(loader: ctypes.CDLL, handle: ctypes.c_void_p) -> BackendReport:
    properties, features = (ctypes.c_uint32 * 512)(), (ctypes.c_uint32 * 64)()
    loader.vkGetPhysicalDeviceProperties(handle, properties)
    loader.vkGetPhysicalDeviceFeatures(handle, features)
    kind, name = properties[4], bytes(properties)[20:276].split(b"\0")[0]
    report = BackendReport(
        Backend.vulkan,
        True,
        name.decode(errors="replace"),
        dedicated=kind == _DISCRETE,
        float64=bool(features[_SHADER_FLOAT64]),
        largest_array=properties[81],  # limits.maxStorageBufferRange
    )
    return _as_software(report) if kind == _SOFTWARE else report
