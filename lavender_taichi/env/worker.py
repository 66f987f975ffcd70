"""A process that runs one batch of a task, and the handle to it.

It ends when its input does, and so cannot outlive its parent.
"""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from typing import Any

import cloudpickle

from lavender_taichi.core.errors import BackendError, LavenderError
from lavender_taichi.core.processes import command_to_call

_SECONDS_TO_END = 2


class Worker:
    def __init__(self, number: int, variables: dict[str, str]) -> None:
        self.number = number
        self.process = subprocess.Popen(
            command_to_call(serve),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | variables,
        )
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        self._requests, self._replies = self.process.stdin, self.process.stdout

    def send(self, function: Any, *arguments: Any) -> None:
        """The first call makes the batch. Each later one gets it as its first argument."""
        with suppress(OSError):  # a broken pipe, which `receive` reports
            self._requests.write(cloudpickle.dumps((function, arguments)))
            self._requests.flush()

    def receive(self) -> Any:
        """The result, or an error of ours that the call raised."""
        try:
            return pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError):
            self.end()
            raise BackendError(
                f"worker {self.number} died with exit status {self.process.returncode}, so the "
                "environments were closed"
            ) from None

    def end(self) -> None:
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()
        try:
            self.process.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # nothing that a task prints may get into the replies
    batch: list[Any] = []
    with suppress(EOFError, OSError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                result = function(*batch, *arguments)
                if not batch:
                    batch, result = [result], None
                reply = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
            except LavenderError as error:
                reply = pickle.dumps(error)
            except Exception:  # noqa: BLE001 - it is the task's, and the parent raises it
                said = f"a worker's task raised this:\n{traceback.format_exc()}"
                reply = pickle.dumps(BackendError(said))
            message = memoryview(reply)
            while message:
                message = message[replies.write(message) :]
