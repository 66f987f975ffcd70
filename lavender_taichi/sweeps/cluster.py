"""Runs points on a Ray cluster, and fetches their folders, since its disks may not be ours."""

import os
import shutil
import socket
import tempfile
import threading
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lavender_taichi.core.errors import BackendError, ConfigError
from lavender_taichi.core.extras import install_command
from lavender_taichi.core.version import __version__
from lavender_taichi.sweeps.jobs import Job
from lavender_taichi.sweeps.outcomes import OUTCOME_NAME, Outcome
from lavender_taichi.sweeps.processes import POLL_SECONDS, run_in_process

_BLOCK_BYTES = 8 * 2**20
_PATIENCE_SECONDS = 5


class _StoppedError(Exception):
    pass


class RemotePoint:
    """A Ray actor. The point's own process ends when this one does."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="lavender-point-"))
        self._stop, self._running = threading.Event(), threading.Lock()

    def run(self, text: str, version: str) -> dict[str, int]:
        """The size of each file that it made."""
        folder = self._folder
        if version == __version__:
            with self._running:
                run_in_process(text, folder, 1, self._stop)
        else:
            message = f"a node has lavender_taichi {__version__}; install {version} there"
            Outcome("error", message).save(folder)
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}

    def read(self, name: str, offset: int) -> bytes:
        with (self._folder / name).open("rb") as file:
            file.seek(offset)
            return file.read(_BLOCK_BYTES)

    def clean(self) -> None:
        self._stop.set()
        with self._running:
            shutil.rmtree(self._folder, ignore_errors=True)


class RayCluster:
    """It joins a cluster that is running, and never starts or stops one."""

    def __init__(self, address: str, jobs: int | None) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise BackendError(f"--ray needs Ray: {install_command('cluster')}") from None
        self._ray: Any = ray
        _require_listener(address)
        try:
            self._ray.init(address, log_to_driver=False, logging_level="ERROR")
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise BackendError(f"--ray {address}: cannot join the cluster: {error}") from None
        resources = self._ray.cluster_resources()
        self.jobs = jobs or max(1, int(resources.get("CPU", 0)))
        self._has_gpus = resources.get("GPU", 0) >= 1
        self._actor_class = self._ray.remote(RemotePoint)

    def run(self, job: Job, folder: Path, at_once: int, stop: threading.Event) -> None:
        def awaited(reference: Any) -> Any:
            while not stop.is_set():
                if self._ray.wait([reference], timeout=POLL_SECONDS)[0]:
                    return self._ray.get(reference)
            raise _StoppedError

        # Without a GPU in the cluster, such a point fails at once instead of waiting for ever.
        gpus = int(job.needs_gpu and self._has_gpus)
        actor = self._actor_class.options(num_cpus=1, num_gpus=gpus, max_concurrency=2).remote()
        try:
            sizes = awaited(actor.run.remote(job.text, __version__))
            # The outcome comes last, since it says that the folder is whole.
            for name in sorted(sizes, key=lambda name: name == OUTCOME_NAME):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    for offset in range(0, sizes[name], _BLOCK_BYTES):
                        file.write(awaited(actor.read.remote(name, offset)))
        except self._ray.exceptions.RayError as error:
            Outcome("crashed", f"Ray lost it: {error}").save(folder)
        except _StoppedError:
            pass
        finally:
            self._ray.wait([actor.clean.remote()], timeout=_PATIENCE_SECONDS)
            self._ray.kill(actor)

    def close(self) -> None:
        self._ray.shutdown()


def _require_listener(address: str) -> None:
    """Ray itself would try a wrong address for minutes, and start a cluster for `local`."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise ConfigError(f"--ray {address}: expected HOST:PORT, ray://HOST:PORT or auto")
    try:
        socket.create_connection((host, port), _PATIENCE_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise BackendError(
            f"--ray {address}: nothing answers there ({error}); start the cluster first"
        ) from None
