"""The embedded store: one SQLite file, which any number of processes on one machine can share."""

import asyncio
import sqlite3
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from askless_service.store.base import (
    ORDERED,
    Batch,
    ConflictError,
    Store,
    StoreError,
    StoreFullError,
)
from askless_service.store.batching import Batcher

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS records (space TEXT, key BLOB, value BLOB, UNIQUE (space, key));
CREATE TABLE IF NOT EXISTS log (
    space TEXT, position INTEGER, value BLOB, PRIMARY KEY (space, position)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS expiry (space TEXT PRIMARY KEY, time REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS expiry_by_time ON expiry (time);
"""
_IN_LIVE_SPACE = "space = ?1 AND NOT EXISTS (SELECT 1 FROM expiry WHERE space = ?1 AND time <= ?2)"
_PUT = "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
_KEYS_PER_QUERY = 10_000


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        full = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
        raise (StoreFullError if full else StoreError)(f"SQLite failed: {error}") from error


class SqliteStore(Store):
    """Reads run on the caller's thread. Writes go to one thread, many to a transaction."""

    def __init__(self, folder: Path) -> None:
        with _translated():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path = folder / "askless.sqlite"
            path.touch(mode=0o600)
            self._writer = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._writer.executescript(_SCHEMA)
            self._reader = sqlite3.connect(path, isolation_level=None)
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._batcher = Batcher[tuple[str, Batch], dict[bytes, int]](
            lambda group: asyncio.wrap_future(self._thread.submit(self._commit_all, group))
        )

    async def get(self, space: str, keys: Sequence[bytes]) -> list[bytes | None]:
        return _get(self._reader, space, keys)

    async def commit(self, space: str, batch: Batch) -> dict[bytes, int]:
        return await self._batcher.submit((space, batch))

    async def range(self, space: str, after: bytes, before: bytes, limit: int) -> list[bytes]:
        where = "key > ? AND key < ? AND substr(key, 1, 1) = ? ORDER BY key LIMIT ?"
        rows = _select(
            self._reader, "key FROM records", space, where, after, before, ORDERED, limit
        )
        return [key for (key,) in rows]

    async def log(self, space: str, start: int, limit: int) -> list[bytes]:
        where = "position >= ? ORDER BY position LIMIT ?"
        rows = _select(self._reader, "value FROM log", space, where, start, limit)
        return [value for (value,) in rows]

    async def check(self) -> None:
        await self.get("check", [b""])

    async def close(self) -> None:
        await self._batcher.drain()
        self._thread.shutdown()
        self._reader.close()
        self._writer.close()

    def _commit_all(self, group: list[tuple[str, Batch]]) -> list[dict[bytes, int] | Exception]:
        with _translated(), self._writer as db:
            db.execute("BEGIN IMMEDIATE")
            expired = db.execute("SELECT space FROM expiry WHERE time <= ?", [time.time()])
            for (space,) in expired.fetchall():
                _drop(db, space)
            return [_apply(db, space, batch) for space, batch in group]


def _select(db: sqlite3.Connection, what: str, space: str, where: str, *values: Any) -> list[Any]:
    with _translated():
        query = f"SELECT {what} WHERE {_IN_LIVE_SPACE} AND {where}"
        return db.execute(query, (space, time.time(), *values)).fetchall()


def _get(db: sqlite3.Connection, space: str, keys: Sequence[bytes]) -> list[bytes | None]:
    found: dict[bytes, bytes] = {}
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        some = keys[start : start + _KEYS_PER_QUERY]
        where = f"key IN ({','.join('?' * len(some))})"
        found.update(_select(db, "key, value FROM records", space, where, *some))
    return [found.get(key) for key in keys]


def _drop(db: sqlite3.Connection, space: str) -> None:
    for table in ("records", "log", "expiry"):
        db.execute(f"DELETE FROM {table} WHERE space = ?", [space])


def _apply(db: sqlite3.Connection, space: str, batch: Batch) -> dict[bytes, int] | Exception:
    if _get(db, space, list(batch.expected)) != list(batch.expected.values()):
        return ConflictError()
    counters = {
        key: int(_get(db, space, [key])[0] or 0) + amount
        for key, amount in batch.increments.items()
    }
    writes = batch.writes | {key: b"%d" % value for key, value in counters.items()}
    db.executemany(
        _PUT, [(space, key, value) for key, value in writes.items() if value is not None]
    )
    deleted = [(space, key) for key, value in writes.items() if value is None]
    db.executemany("DELETE FROM records WHERE space = ? AND key = ?", deleted)
    if batch.appends:
        (last,) = db.execute("SELECT max(position) FROM log WHERE space = ?", [space]).fetchone()
        rows = enumerate(batch.appends, 0 if last is None else last + 1)
        db.executemany("INSERT INTO log VALUES (?, ?, ?)", [(space, *row) for row in rows])
    if batch.expire_after:
        db.execute("REPLACE INTO expiry VALUES (?, ?)", (space, time.time() + batch.expire_after))
    if batch.drop:
        _drop(db, space)
    return counters
