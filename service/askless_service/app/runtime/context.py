"""What every use of the service needs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from askless_service.app.runtime.caches import Cache, CacheSpec, Key, Value
from askless_service.app.runtime.watches import Watches
from askless_service.app.runtime.workers import Workers
from askless_service.store.location import Location

_Result = TypeVar("_Result")


class Context:
    """The store, and this process's workers and caches."""

    def __init__(
        self,
        location: Location,
        clock: Callable[[], float] = time.time,
        workers: Workers | None = None,
    ) -> None:
        self.location, self.clock = location, clock
        self.store = location.open()
        self.workers = workers or Workers()
        self.watches = Watches(self.store)
        self.refit_due = asyncio.Event()
        # Decisions take turns, which leaves threads for other calls and bounds their memory.
        self.small_decisions, self.large_decisions = asyncio.Semaphore(2), asyncio.Semaphore(1)
        self._caches: dict[object, Cache[Any, Any]] = {}

    def cache(self, spec: CacheSpec[Key, Value]) -> Cache[Key, Value]:
        """This context's cache of that kind."""
        if spec not in self._caches:
            self._caches[spec] = Cache(spec.mebibytes * 2**20)
        return self._caches[spec]

    async def close(self) -> None:
        self.workers.close()
        await self.store.close()


def in_context(location: Location, job: Callable[[Context], Awaitable[_Result]]) -> _Result:
    """Runs a job with a context of its own, as a worker process must."""

    async def run() -> _Result:
        context = Context(location)
        try:
            return await job(context)
        finally:
            await context.close()

    return asyncio.run(run())
