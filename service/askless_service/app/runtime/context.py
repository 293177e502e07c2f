"""What every use of the service needs."""

import asyncio
import random
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from cachetools import LRUCache

from askless_service.app.runtime.errors import BusyError
from askless_service.app.runtime.workers import Workers
from askless_service.store.base import ConflictError
from askless_service.store.location import Location

CACHE_BYTES = 256 * 2**20
_AT_HAND, _OPENINGS = 5000, 50_000
_ATTEMPTS = 30

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class Context:
    """The store, and this process's helpers. Nothing in its caches is needed to go on."""

    def __init__(self, location: Location, clock: Callable[[], float] = time.time) -> None:
        self.location, self.clock = location, clock
        self.store = location.open()
        self.workers = Workers()
        self.refit_due = asyncio.Event()
        self._cache = LRUCache[Hashable, tuple[Any, int]](CACHE_BYTES, lambda item: item[1])
        self.recent_sessions = OrderedDict[Hashable, Any]()
        self.openings = LRUCache[Hashable, Any](_OPENINGS)
        self._making: dict[Hashable, asyncio.Future[Any]] = {}

    def keep_recent(self, key: Hashable, value: Any) -> None:
        """For one later `recent_sessions.pop`, unless many others come first."""
        self.recent_sessions[key] = value
        if len(self.recent_sessions) > _AT_HAND:
            self.recent_sessions.popitem(last=False)

    def recall(self, key: Hashable) -> Any:
        """What was remembered under this key, or None."""
        return self._cache.get(key, (None,))[0]

    def remember(self, key: Hashable, value: Any, size: int) -> None:
        """`size` is about how many bytes the value holds on to."""
        self._cache[key] = value, min(size + 1000, CACHE_BYTES)

    async def cached(
        self, key: Hashable, make: Callable[[], Awaitable[tuple[_Result, int]]]
    ) -> _Result:
        """The value under this key. `make` gives it and its size, once for all who wait."""
        value: _Result = self.recall(key)
        if value is not None:
            return value
        if key not in self._making:
            self._making[key] = asyncio.ensure_future(make())
            self._making[key].add_done_callback(lambda _: self._making.pop(key))
        value, size = await asyncio.shield(self._making[key])
        self.remember(key, value, size)
        return value

    async def close(self) -> None:
        self.workers.close()
        await self.store.close()


def retrying(
    attempt: Callable[_Parameters, Awaitable[_Result]],
) -> Callable[_Parameters, Awaitable[_Result]]:
    """Starts again, from reading, whenever a write finds that its records have changed."""

    @wraps(attempt)
    async def repeat(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        for turn in range(_ATTEMPTS):
            try:
                return await attempt(*args, **kwargs)
            except ConflictError:
                await asyncio.sleep(random.random() * turn * 0.005)
        raise BusyError("CONTENDED", "Too many calls are changing the same record. Try again.")

    return repeat


def in_context(location: Location, job: Callable[[Context], Awaitable[_Result]]) -> _Result:
    """Runs a job with a context of its own, as a worker process must."""

    async def run() -> _Result:
        context = Context(location)
        try:
            return await job(context)
        finally:
            await context.close()

    return asyncio.run(run())
