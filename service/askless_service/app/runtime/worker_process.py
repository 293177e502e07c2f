"""One worker process, and the messages between it and the process that started it.

A process pool would pickle each message whole, and keep the interpreter's lock for that and for
each copy of it. Here pickle writes to a socket and reads from it, in frames of 64 KiB and with
large bytes not copied at all, so the event loop has its turns.
"""

import asyncio
import multiprocessing
import os
import pickle
import signal
import socket
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from askless_service.app.runtime.errors import BusyError

_Result = TypeVar("_Result")

# gRPC does not survive a fork.
SPAWN = multiprocessing.get_context("spawn")


class _Outcome(NamedTuple):
    value: Any = None
    error: Exception | None = None

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class _Channel:
    def __init__(self, end: socket.socket) -> None:
        with end:
            self._file = end.makefile("rwb")

    def receive(self) -> Any:
        return pickle.load(self._file)

    def send(self, message: object) -> None:
        pickle.dump(message, self._file)
        self._file.flush()

    def exchange(self, message: object) -> Any:
        self.send(message)
        return self.receive()

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()


class WorkerProcess:
    """Runs one job at a time. A job's `ask_parent` is answered with the `host`."""

    def __init__(self, host: object) -> None:
        ours, theirs = socket.socketpair()
        self._host, self._channel, self._thread = host, _Channel(ours), ThreadPoolExecutor(1)
        self._process = SPAWN.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            self._process.start()
        # So that one which dies between jobs is noticed, and leaves no zombie.
        self._reaper = threading.Thread(target=self._process.join, daemon=True)
        self._reaper.start()

    @property
    def is_alive(self) -> bool:
        return self._reaper.is_alive()

    async def run(self, job: Callable[[], _Result]) -> _Result:
        message = await self._exchange(job)
        while not isinstance(message, _Outcome):
            try:
                answer = _Outcome(await message(self._host))
            except Exception as error:
                answer = _Outcome(error=error)
            message = await self._exchange(answer)
        result: _Result = message.result()
        return result

    async def _exchange(self, message: object) -> Any:
        try:
            return await asyncio.wrap_future(self._thread.submit(self._channel.exchange, message))
        except BaseException as error:
            # Part of a message may be left in the socket.
            self.close()
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                problem = "A worker process died, perhaps for lack of memory."
                raise BusyError("WORKER_DIED", problem) from None
            raise

    def close(self) -> None:
        self._process.kill()
        self._thread.shutdown()
        self._channel.close()
        self._reaper.join()


# Its `parent` is set only on the thread on which a worker process runs its jobs.
_local = threading.local()


def is_worker() -> bool:
    return hasattr(_local, "parent")


def ask_parent(question: Callable[[Any], Awaitable[_Result]]) -> _Result:
    """In a worker, what `question` returns or raises when the parent calls it with its host."""
    answer: _Result = _local.parent.exchange(question).result()
    return answer


def _serve(end: socket.socket) -> None:
    os.nice(10)
    depend_on_parent()
    _local.parent = parent = _Channel(end)
    with suppress(EOFError, ConnectionError):
        while True:
            parent.send(_outcome_of(parent.receive()))


def _outcome_of(job: Callable[[], object]) -> _Outcome:
    try:
        return _Outcome(job())
    except Exception as error:
        # A traceback is not pickled.
        error.add_note(traceback.format_exc())
        return _Outcome(error=error)


def depend_on_parent() -> None:
    """Makes a child process end with its parent, and leave Ctrl-C to it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
