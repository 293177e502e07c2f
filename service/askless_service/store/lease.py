"""The sole right to do something, which passes on if its holder dies."""

import asyncio
import secrets
import time
from contextlib import suppress

from askless_service.store.base import Batch, ConflictError, Store, StoreError


class Lease:
    """A record that names its holder and an end time, which the holder keeps moving on.

    Clocks decide only when another may take over. What is safe is decided by `commit`, which
    fences off a holder who has been replaced.
    """

    def __init__(self, store: Store, space: str, key: bytes, seconds: float) -> None:
        self._store, self._space, self._key, self._seconds = store, space, key, seconds
        self._holder = secrets.token_hex(8).encode()
        self._renewal: asyncio.Task[None] | None = None

    async def acquire(self, expected: dict[bytes, bytes | None]) -> bool:
        """Takes the lease if it is free or has run out, and `expected` holds."""
        record = await self._read()
        if record is None or float(record.split()[1]) <= time.time():
            with suppress(ConflictError):
                batch = Batch({**expected, self._key: record}, {self._key: self._record()})
                await self._store.commit(self._space, batch)
        if not self._is_mine(await self._read()):
            return False
        self._renewal = asyncio.create_task(self._renew())
        return True

    async def commit(self, batch: Batch) -> bool:
        """Applies the batch, unless the lease was lost. Raises ConflictError as a store does."""
        record = await self._read()
        if self._is_mine(record):
            batch.expected[self._key] = record
            await self._store.commit(self._space, batch)
        return self._is_mine(record)

    async def release(self) -> None:
        if self._renewal:
            self._renewal.cancel()
            with suppress(ConflictError, StoreError):
                await self.commit(Batch(writes={self._key: None}))

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(self._seconds / 4)
            with suppress(ConflictError, StoreError):
                await self.commit(Batch(writes={self._key: self._record()}))

    async def _read(self) -> bytes | None:
        return (await self._store.get(self._space, [self._key]))[0]

    def _record(self) -> bytes:
        return b"%s %.3f" % (self._holder, time.time() + self._seconds)

    def _is_mine(self, record: bytes | None) -> bool:
        return record is not None and record.startswith(self._holder)
