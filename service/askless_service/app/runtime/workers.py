"""Runs fits, tallies and heavy calls in other processes, so that they never hold up a voter."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from cachetools import LRUCache

from askless_service.app.runtime.errors import BusyError
from askless_service.app.runtime.worker_process import WorkerProcess

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

# One more than the refits that run at once, so that those never shut out a tally.
PROCESSES = 3
# A job behind more than this many would likely outlast its caller's deadline.
_MOST_WAITING = 32
# The affinities that are remembered, in about 2 MiB.
_MOST_HOMES = 10_000


class _Worker:
    """One process, which starts when it is first needed and again after it has died."""

    def __init__(self, host: object) -> None:
        self._host, self.busy = host, False
        self._process: WorkerProcess | None = None

    async def run(self, job: Callable[[], _Result]) -> _Result:
        if not (self._process and self._process.is_alive):
            self.close()
            self._process = WorkerProcess(self._host)
        return await self._process.run(job)

    def close(self) -> None:
        if self._process:
            self._process.close()


class Affinity(NamedTuple):
    """Sends a job to the process that last had one of this `key`, and so has its data cached.

    If that is busy, the job waits for it only as many `seconds` as the cache would save.
    """

    key: Hashable
    seconds: float


class Workers:
    """Processes that each run one job at a time. `ask_parent` reaches the `host` from there."""

    def __init__(
        self, processes: int = PROCESSES, most_waiting: int = _MOST_WAITING, host: object = None
    ) -> None:
        self._workers = [_Worker(host) for _ in range(processes)]
        self._homes = LRUCache[Hashable, _Worker](_MOST_HOMES)
        # Jobs wait here, where a cancelled call can take one back.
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
        begun = asyncio.ensure_future(worker.run(partial(job, *arguments)))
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
