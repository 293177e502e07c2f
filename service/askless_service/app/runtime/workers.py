"""Runs fits and tallies in other processes, so that they never hold up a voter."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar, TypeVarTuple

from askless_service.app.runtime.errors import BusyError

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

# One more than the refits that run at once, so that those never shut out a tally.
PROCESSES = 3
# A job behind more than this many would likely outlast its caller's deadline.
_MOST_WAITING = 32

# gRPC does not survive a fork.
SPAWN = multiprocessing.get_context("spawn")


def _prepare() -> None:
    os.nice(10)
    depend_on_parent()


def depend_on_parent() -> None:
    """Makes a child process end with its parent, and leave Ctrl-C to it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class Workers:
    """Processes start when first needed."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        # Jobs wait here rather than in the pool, where a cancelled call could not take one back.
        self._free = asyncio.Semaphore(PROCESSES)
        self._waiting = 0

    async def run(self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        """The job's result. Once begun it keeps its process, even if its caller gives up."""
        if self._waiting >= _MOST_WAITING:
            raise BusyError("TOO_MANY_JOBS", "Too many fits and tallies are waiting. Try again.")
        self._waiting += 1
        try:
            await self._free.acquire()
        finally:
            self._waiting -= 1
        begun = asyncio.ensure_future(self._submit(job, *arguments))
        # Reading the outcome keeps asyncio from logging one that nobody waited for.
        begun.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(begun)

    async def _submit(
        self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments
    ) -> _Result:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(PROCESSES, SPAWN, _prepare)
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(job, *arguments))
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = None
            message = "A worker process died, perhaps for lack of memory."
            raise BusyError("WORKER_DIED", message) from None
        finally:
            self._free.release()

    def close(self) -> None:
        """Ends any job under way. Jobs only read, so nothing is left half done."""
        if self._pool:
            for process in list(self._pool._processes.values()):
                process.terminate()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None
