"""Waiting for a space's journal to grow, whichever process writes to it.

One task for each watched space reads its length at intervals, on the store's shared connection.
Unlike a subscription, that is the same on every store and has nothing to miss in a failover.
"""

import asyncio
from contextlib import suppress

from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import BusyError
from askless_service.store.base import JOURNAL, Store, StoreError

# The longest that a change goes unnoticed.
INTERVAL_SECONDS = 0.1
# Spaces are read in this many groups, spread over the interval. Those of one group share a round
# trip, and are few enough not to hold up the event loop.
_GROUPS = 10


class Watches:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._readers: dict[str, asyncio.Task[None]] = {}
        # By space: each waiting call's signal, and the length that it has seen.
        self._waiting: dict[str, dict[asyncio.Event, int]] = {}
        self.calls, self.draining = 0, False

    async def wait(self, space: str, length: int, seconds: float) -> None:
        """Returns once the journal may have another length, or after this long."""
        if self.calls >= limits.WAITING_CALLS:
            message = (
                f"wait_seconds: {limits.WAITING_CALLS:,} calls are waiting, which is the limit."
            )
            raise BusyError("TOO_MANY_WAITING", message)
        signal, waiting = asyncio.Event(), self._waiting.setdefault(space, {})
        waiting[signal] = length
        if space not in self._readers:
            self._readers[space] = asyncio.create_task(self._read(space, waiting))
        self.calls += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await signal.wait()
        finally:
            self.calls -= 1
            del waiting[signal]
            if not waiting:
                del self._waiting[space]
                self._readers.pop(space).cancel()

    def drain(self) -> None:
        """Ends every wait, as the process is about to stop."""
        self.draining = True
        for waiting in self._waiting.values():
            for signal in waiting:
                signal.set()

    async def _read(self, space: str, waiting: dict[asyncio.Event, int]) -> None:
        clock = asyncio.get_running_loop().time
        phase = hash(space) % _GROUPS * INTERVAL_SECONDS / _GROUPS
        while True:
            await asyncio.sleep(INTERVAL_SECONDS - (clock() - phase) % INTERVAL_SECONDS)
            # If the store fails, each call finds that out for itself.
            length = None
            with suppress(StoreError):
                length = int((await self._store.get(space, [JOURNAL]))[0] or 0)
            for signal in [signal for signal, seen in waiting.items() if seen != length]:
                signal.set()
                # Voters' calls get a turn between those that wake.
                await asyncio.sleep(0)
