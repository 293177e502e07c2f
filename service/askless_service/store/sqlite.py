"""The embedded store: one SQLite file, which any number of processes on one machine can share."""

import asyncio
import sqlite3
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from askless_service.store.base import (
    JOURNAL,
    JOURNAL_PAGE_BYTES,
    ORDERED,
    Batch,
    ConflictError,
    Store,
    StoreError,
    StoreFullError,
    journal_page,
)
from askless_service.store.batching import Batcher
from askless_service.store.write_lock import WriteLock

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
# Before 3.35 an upsert must name its conflict, and before 3.32 a query takes 999 values.
_PUT = """
INSERT INTO records VALUES (?, ?, ?) ON CONFLICT (space, key) DO UPDATE SET value = excluded.value
"""
_UP_TO = "key, CASE WHEN length(value) > ?3 THEN rowid ELSE value END FROM records"
_KEYS_PER_QUERY = 990
# Values of this size in all are read in about a millisecond.
_INLINE_BYTES = 2**20
# Expired spaces go this many at a time, so that no transaction is long.
_SWEPT_SPACES = 200
# How long a write waits for another process's, and how long once that has been in vain.
LOCK_SECONDS, _PATIENCE_SECONDS = 5.0, 0.1
# The write-ahead log keeps old versions of pages, and with them erased records, for this long.
SCRUB_SECONDS = 10.0
# After a failed write, the store is well again when it has room for this.
_PROBE = Batch(writes={b"": bytes(2**18)})
# Only ENOSPC is SQLITE_FULL. A quota or a limit on file size shows as a failed write.
_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorcode", 0) in _FULL:
            raise StoreFullError(f"SQLite cannot write, as on a full disk: {error}") from error
        raise StoreError(f"SQLite failed: {error}") from error


def _create_tables(db: sqlite3.Connection) -> None:
    """SQLite does not wait for a lock to switch to WAL, so processes that race there try again.

    This needs no WriteLock: it writes only until the tables exist, and nobody checkpoints sooner.
    """
    deadline = time.monotonic() + 6 * LOCK_SECONDS
    while True:
        try:
            db.executescript(_SCHEMA)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


class SqliteStore(Store):
    """Short reads run on the caller's thread, and long ones on another.

    Writes go to a third, many to a transaction.
    """

    def __init__(self, folder: Path) -> None:
        with _translated():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path = folder / "askless.sqlite"
            path.touch(mode=0o600)
            self._writer = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            _create_tables(self._writer)
            self._reader = sqlite3.connect(path, isolation_level=None)
            self._long_reader = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._lock = WriteLock(folder / "askless.lock")
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._reading_thread = ThreadPoolExecutor(1, "sqlite reads")
        self._batcher = Batcher[tuple[str, Batch], dict[bytes, int]](
            lambda group: asyncio.wrap_future(self._thread.submit(self._commit_all, group))
        )
        self._failing = self._needs_probe = False
        self._scrubbed = time.monotonic()

    async def get(self, space: str, keys: Sequence[bytes]) -> list[bytes | None]:
        # As with any store, a call that reads again and again leaves others their turns.
        await asyncio.sleep(0)
        if len(keys) <= _KEYS_PER_QUERY:
            found = _get(self._reader, space, keys, _INLINE_BYTES // max(len(keys), 1))
            if int not in map(type, found):
                return found
        return await asyncio.wrap_future(self._reading_thread.submit(self._long_get, space, keys))

    async def commit(self, space: str, batch: Batch) -> dict[bytes, int]:
        return await self._batcher.submit((space, batch))

    async def range(self, space: str, after: bytes, before: bytes, limit: int) -> list[bytes]:
        where = "key > ? AND key < ? AND substr(key, 1, 1) = ? ORDER BY key LIMIT ?"
        rows = _select(
            self._reader, "key FROM records", space, where, after, before, ORDERED, limit
        )
        return [key for (key,) in rows]

    async def scan(self, space: str, prefix: bytes) -> set[bytes]:
        bounds = prefix, prefix[:-1] + bytes([prefix[-1] + 1])
        rows = _select(self._reader, "key FROM records", space, "key >= ? AND key < ?", *bounds)
        return {key for (key,) in rows}

    async def log(self, space: str, start: int, limit: int) -> list[bytes]:
        where = "position >= ? ORDER BY position LIMIT ?"
        rows = _select(self._reader, "value FROM log", space, where, start, limit)
        return [value for (value,) in rows]

    async def check(self) -> None:
        if self._needs_probe or time.monotonic() >= self._scrubbed + SCRUB_SECONDS:
            self._scrubbed = time.monotonic()
            await asyncio.wrap_future(self._thread.submit(self._scrub))
        if self._needs_probe:
            await self.commit("check", _PROBE)
        with _translated():
            expired = _expired(self._reader)
        if self._needs_probe or expired:
            await self.commit("check", Batch(drop=True))
            self._needs_probe = False

    async def close(self) -> None:
        await self._batcher.drain()
        self._thread.shutdown()
        self._reading_thread.shutdown()
        self._reader.close()
        self._long_reader.close()
        self._writer.close()
        self._lock.close()

    def _long_get(self, space: str, keys: Sequence[bytes]) -> list[bytes | None]:
        """Unlike a query's column, a blob is read without the interpreter's lock."""
        with _translated(), self._long_reader as db:
            db.execute("BEGIN")
            found = _get(db, space, keys, _INLINE_BYTES)
            for at, value in enumerate(found):
                if isinstance(value, int):
                    with db.blobopen("records", "value", value, readonly=True) as blob:
                        found[at] = blob.read()
            return found

    def _commit_all(self, group: list[tuple[str, Batch]]) -> list[dict[bytes, int] | Exception]:
        try:
            seconds = _PATIENCE_SECONDS if self._failing else LOCK_SECONDS
            with _translated(), self._lock.taken(seconds), self._writer as db:
                _wait_for_locks(db, seconds)
                db.execute("BEGIN IMMEDIATE")
                _sweep(db, {space for space, _ in group})
                results = [_apply(db, space, batch) for space, batch in group]
        except StoreError:
            self._failing = self._needs_probe = True
            raise
        self._failing = False
        return results

    def _scrub(self) -> None:
        """Empties the write-ahead log. If a reader or the disk is in the way, a later try will."""
        with suppress(sqlite3.Error), self._lock.taken(_PATIENCE_SECONDS):
            _wait_for_locks(self._writer, _PATIENCE_SECONDS)
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def _wait_for_locks(db: sqlite3.Connection, seconds: float) -> None:
    db.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}").fetchall()


def _expired(db: sqlite3.Connection) -> list[str]:
    query = "SELECT space FROM expiry WHERE time <= ? LIMIT ?"
    return [space for (space,) in db.execute(query, (time.time(), _SWEPT_SPACES))]


def _sweep(db: sqlite3.Connection, written: set[str]) -> None:
    """Drops some expired spaces, among them all that are about to be written."""
    if expired := _expired(db):
        query = "SELECT 1 FROM expiry WHERE space = ? AND time <= ?"
        expired += [one for one in written if db.execute(query, (one, time.time())).fetchall()]
    for space in expired:
        _drop(db, space)


def _select(db: sqlite3.Connection, what: str, space: str, where: str, *values: Any) -> list[Any]:
    with _translated():
        query = f"SELECT {what} WHERE {_IN_LIVE_SPACE} AND {where}"
        return db.execute(query, (space, time.time(), *values)).fetchall()


def _get(db: sqlite3.Connection, space: str, keys: Sequence[bytes], most: int = 2**31) -> list[Any]:
    """The values, with its row's id in place of any that has over the `most` bytes."""
    found: dict[bytes, bytes | int] = {}
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        some = keys[start : start + _KEYS_PER_QUERY]
        where = f"key IN ({','.join('?' * len(some))})"
        found.update(_select(db, _UP_TO, space, where, most, *some))
    return [found.get(key) for key in keys]


def _drop(db: sqlite3.Connection, space: str) -> None:
    for table in ("records", "log", "expiry"):
        db.execute(f"DELETE FROM {table} WHERE space = ?", [space])


def _journal_writes(db: sqlite3.Connection, space: str, added: bytes) -> dict[bytes, bytes]:
    """The journal's length and its last pages, with these bytes added."""
    length = int(_get(db, space, [JOURNAL])[0] or 0)
    tail = (_get(db, space, [journal_page(length)])[0] or b"") + added
    pages = {
        journal_page(length + at): tail[at : at + JOURNAL_PAGE_BYTES]
        for at in range(0, len(tail), JOURNAL_PAGE_BYTES)
    }
    return pages | {JOURNAL: b"%d" % (length + len(added))}


def _apply(db: sqlite3.Connection, space: str, batch: Batch) -> dict[bytes, int] | Exception:
    if _get(db, space, list(batch.expected)) != list(batch.expected.values()):
        return ConflictError()
    counters = {
        key: int(_get(db, space, [key])[0] or 0) + amount
        for key, amount in batch.increments.items()
    }
    writes = batch.writes | {key: b"%d" % value for key, value in counters.items()}
    if batch.journal:
        writes |= _journal_writes(db, space, bytes(batch.journal))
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
