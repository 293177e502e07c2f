"""Keeps every write to an SQLite file apart from every checkpoint of it.

Before 3.51.3, a checkpoint that overlaps another connection's write can lose committed pages
(sqlite.org/wal.html#walresetbug). SQLite's own lock does not prevent that: a commit checkpoints
after it has let go of the lock, and a forced checkpoint that cannot get it goes on without.
"""

import fcntl
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# About as long as a commit takes. The system has no lock that waits for a limited time.
_RETRY_SECONDS = 0.001


class WriteLock:
    """A lock on a file of its own, which the system frees if the holder dies."""

    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        self._file = path.open("ab")

    @contextmanager
    def taken(self, seconds: float) -> Iterator[None]:
        """Raises sqlite3.OperationalError if another holds it for that long."""
        deadline = time.monotonic() + seconds
        while not self._try():
            if time.monotonic() >= deadline:
                raise sqlite3.OperationalError("database is locked")
            time.sleep(_RETRY_SECONDS)
        try:
            yield
        finally:
            fcntl.flock(self._file, fcntl.LOCK_UN)

    def close(self) -> None:
        self._file.close()

    def _try(self) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
