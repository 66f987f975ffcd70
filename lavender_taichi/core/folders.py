"""The folder that a run, a sweep or a training writes, which one process has at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import DRAFTS

_LOCK = ".lock"


@contextmanager
def writing(path: Path, what: str = "") -> Iterator[None]:
    """Turns the system's errors into one that names the place."""
    try:
        yield
    except OSError as error:
        place = f"{what} to {path}" if what else path
        raise ConfigError(f"cannot write {place}: {error.strerror or error}") from None


@dataclass(frozen=True)
class OutputFolder:
    """A kind of folder. A new or empty one is free, and an earlier one if `reuse` is given."""

    noun: str
    recognises: Callable[[Path], object]
    advice: str = ""  # on how to reuse one

    def require_free(self, folder: Path, reuse: bool) -> None:
        """As `claimed`, but it makes nothing: for refusing before slow work."""
        with writing(folder, f"a {self.noun}"), ExitStack() as stack:
            if (folder / _LOCK).exists():
                self._lock(folder, stack)
            self._check_contents(folder, reuse)

    @contextmanager
    def claimed(self, folder: Path, reuse: bool) -> Iterator[None]:
        """Makes the folder and keeps others out. The system lets go if the process is killed."""
        self.require_free(folder, reuse)
        with ExitStack() as stack:
            with writing(folder, f"a {self.noun}"):
                folder.mkdir(parents=True, exist_ok=True)
                self._lock(folder, stack)
                self._check_contents(folder, reuse)
                for draft in folder.glob(DRAFTS.replace("*", "[0-9a-f]" * 32)):
                    draft.unlink()
            yield

    def _lock(self, folder: Path, stack: ExitStack) -> None:
        from filelock import FileLock, Timeout

        with suppress(NotImplementedError, OSError):  # some network file systems have no locks
            try:
                stack.enter_context(FileLock(folder.absolute() / _LOCK, timeout=0))
            except Timeout:
                raise ConfigError(
                    f"another {self.noun} is running in {folder}; wait for its end"
                ) from None

    def _check_contents(self, folder: Path, reuse: bool) -> None:
        paths = folder.iterdir() if folder.exists() else ()
        if all(path.name == _LOCK or path.suffix == Path(DRAFTS).suffix for path in paths):
            return
        if not self.recognises(folder):
            raise ConfigError(
                f"{folder} holds other files and is not a {self.noun}; choose an empty or new one"
            )
        if not reuse:
            raise ConfigError(f"{folder} holds a {self.noun} already; {self.advice}")
