"""Runs fits, tallies and heavy calls in other processes, so that they never hold up a voter."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from cachetools import LRUCache

from askless_service.app.runtime.errors import BusyError

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

# One more than the refits that run at once, so that those never shut out a tally.
PROCESSES = 3
# A job behind more than this many would likely outlast its caller's deadline.
_MOST_WAITING = 32
# The affinities that are remembered, in about 2 MiB.
_MOST_HOMES = 10_000

_THREAD_NAME = "askless worker"

# gRPC does not survive a fork.
SPAWN = multiprocessing.get_context("spawn")


def is_worker() -> bool:
    """Whether this is the thread on which a worker process runs its jobs."""
    return threading.current_thread().name == _THREAD_NAME


def _prepare() -> None:
    threading.current_thread().name = _THREAD_NAME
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


class _Worker:
    """One process, which starts when it is first needed."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self.busy = False

    async def run(self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        self._pool = self._pool or ProcessPoolExecutor(1, SPAWN, _prepare)
        try:
            return await asyncio.wrap_future(self._pool.submit(job, *arguments))
        except BrokenProcessPool:
            self._pool = None
            message = "A worker process died, perhaps for lack of memory."
            raise BusyError("WORKER_DIED", message) from None

    def close(self) -> None:
        if self._pool:
            for process in list(self._pool._processes.values()):
                process.terminate()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


class Affinity(NamedTuple):
    """Sends a job to the process that last had one of this `key`, and so has its data cached.

    If that is busy, the job waits for it only as many `seconds` as the cache would save.
    """

    key: Hashable
    seconds: float


class Workers:
    """Processes that each run one job at a time."""

    def __init__(self, processes: int = PROCESSES, most_waiting: int = _MOST_WAITING) -> None:
        self._workers = [_Worker() for _ in range(processes)]
        self._homes = LRUCache[Hashable, _Worker](_MOST_HOMES)
        # Jobs wait here rather than in a pool, where a cancelled call could not take one back.
        self._freed, self._waiting, self._most_waiting = asyncio.Event(), 0, most_waiting

    async def run(
        self,
        job: Callable[[*_Arguments], _Result],
        *arguments: *_Arguments,
        affinity: Affinity | None = None,
    ) -> _Result:
        """The job's result. Once begun it keeps its process, even if its caller gives up."""
        if self._waiting >= self._most_waiting:
            message = "Too many fits, tallies or large calls are waiting. Try again."
            raise BusyError("TOO_MANY_JOBS", message)
        self._waiting += 1
        try:
            worker = await self._choose(affinity)
        finally:
            self._waiting -= 1
        worker.busy = True
        if affinity:
            self._homes[affinity.key] = worker
        begun = asyncio.ensure_future(worker.run(job, *arguments))
        begun.add_done_callback(partial(self._release, worker))
        return await asyncio.shield(begun)

    async def _choose(self, affinity: Affinity | None) -> _Worker:
        if affinity and (home := self._homes.get(affinity.key)):
            with suppress(TimeoutError):
                async with asyncio.timeout(affinity.seconds):
                    return await self._first_free([home])
        return await self._first_free(self._workers)

    async def _first_free(self, workers: list[_Worker]) -> _Worker:
        while not (free := [worker for worker in workers if not worker.busy]):
            await self._freed.wait()
        return free[0]

    def _release(self, worker: _Worker, done: asyncio.Future[Any]) -> None:
        # Reading the outcome keeps asyncio from logging one that nobody waited for.
        if not done.cancelled():
            done.exception()
        worker.busy = False
        self._freed.set()
        self._freed.clear()

    def close(self) -> None:
        """Ends any job under way. As when a server dies, a write is made whole or not at all."""
        for worker in self._workers:
            worker.close()


class ThreadWorkers(Workers):
    """For a process that serves no voters, or that may not start others."""

    async def run(
        self,
        job: Callable[[*_Arguments], _Result],
        *arguments: *_Arguments,
        affinity: Affinity | None = None,
    ) -> _Result:
        return await asyncio.to_thread(job, *arguments)
