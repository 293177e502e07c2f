"""What every use of the service needs."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, TypeVar, TypeVarTuple

from askless_service.app.runtime.caches import Cache, CacheSpec, Key, Value
from askless_service.app.runtime.watches import Watches
from askless_service.app.runtime.worker_process import is_worker
from askless_service.app.runtime.workers import ThreadWorkers, Workers
from askless_service.store.location import Location

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

# Heavy calls have processes of their own, so that they never wait behind a fit. Two, so that a
# long one holds up no other. The bound on all calls under way bounds those that wait.
_HEAVY_PROCESSES, _MOST_HEAVY_WAITING = 2, sys.maxsize
# Between jobs, nothing in a worker follows a failover or keeps a connection alive. So it connects
# anew once its connection is this old.
_CONNECTION_SECONDS = 2.0
# For the largest sessions, these hold about 25 MB of copies.
_MOST_LARGE_WRITES = 4


class Context:
    """The store, and this process's workers and caches.

    One that is given its `workers` has no `heavy_calls`, and serves every call itself.
    """

    def __init__(
        self,
        location: Location,
        clock: Callable[[], float] = time.time,
        workers: Workers | None = None,
    ) -> None:
        self.location, self.clock = location, clock
        self.store = location.open()
        self.workers = workers or Workers()
        self.heavy_calls = None if workers else Workers(_HEAVY_PROCESSES, _MOST_HEAVY_WAITING, self)
        self.watches = Watches(self.store)
        self.refit_due = asyncio.Event()
        # Decisions take turns, which leaves threads for other calls and bounds their memory.
        self.small_decisions, self.large_decisions = asyncio.Semaphore(2), asyncio.Semaphore(1)
        self._turns, self._large_writes = asyncio.Lock(), asyncio.Semaphore(_MOST_LARGE_WRITES)
        self._caches: dict[object, Cache[Any, Any]] = {}

    def cache(self, spec: CacheSpec[Key, Value]) -> Cache[Key, Value]:
        """This context's cache of that kind."""
        if spec not in self._caches:
            self._caches[spec] = Cache(spec.mebibytes * 2**20)
        return self._caches[spec]

    async def take_turn(self) -> None:
        """Returns in a pass of the event loop in which it returns to no other caller."""
        async with self._turns:
            await asyncio.sleep(0)

    @asynccontextmanager
    async def large_write(self) -> AsyncIterator[None]:
        """A turn to make the several copies that writing a large record takes, and to keep them."""
        async with self._large_writes:
            await self.take_turn()
            yield

    async def aside(
        self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments
    ) -> _Result:
        """The result of a job that would keep the interpreter's lock from voters for too long."""
        return await (self.heavy_calls or self.workers).run(job, *arguments)

    async def close(self) -> None:
        self.workers.close()
        if self.heavy_calls:
            self.heavy_calls.close()
        await self.store.close()


class _Resident:
    """A worker process's context, whose caches last from one job to the next."""

    def __init__(self, location: Location) -> None:
        self._runner, self._context = asyncio.Runner(), Context(location, workers=ThreadWorkers())
        self._connected = time.monotonic()

    def run(self, job: Callable[[Context], Awaitable[_Result]]) -> _Result:
        async def run(context: Context) -> _Result:
            if time.monotonic() - self._connected > _CONNECTION_SECONDS:
                await context.store.close()
                context.store, self._connected = context.location.open(), time.monotonic()
            return await job(context)

        return self._runner.run(run(self._context))


_resident = cache(_Resident)


def in_context(location: Location, job: Callable[[Context], Awaitable[_Result]]) -> _Result:
    """Runs a job with a context of its own. A worker process keeps that for its next job."""
    if is_worker():
        return _resident(location).run(job)

    async def run() -> _Result:
        context = Context(location)
        try:
            return await job(context)
        finally:
            await context.close()

    return asyncio.run(run())
