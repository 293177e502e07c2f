"""What only the embedded store has to get right."""

import asyncio
import multiprocessing
import resource
import sqlite3
import subprocess
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest

from askless_service.store import sqlite
from askless_service.store.base import Batch, StoreError, StoreFullError
from tests.store.racing import count_in_each

COUNT = Batch(increments={b"n": 1})


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def on_disk(folder):
    # Closing a file that SQLite has open would release this process's locks on it.
    return subprocess.run(["cat", *folder.iterdir()], capture_output=True, check=True).stdout


def test_processes_open_a_new_folder_at_once(tmp_path):
    spawn, folders = multiprocessing.get_context("spawn"), [tmp_path / f"{n}/x" for n in range(15)]
    with spawn.Manager() as manager, ProcessPoolExecutor(4, spawn) as pool:
        start = manager.Barrier(4, timeout=60)
        counts = list(pool.map(count_in_each, [folders] * 4, [start] * 4))
    assert [sorted(seen) for seen in zip(*counts, strict=True)] == [[1, 2, 3, 4]] * 15


async def test_a_full_disk_loses_nothing_and_recovers(tmp_path, open_store):
    store, kept = open_store(tmp_path), []
    with files_limited_to(2**20):
        with pytest.raises(StoreFullError):
            for number in range(200):
                value = b"%9d" % number * 10_000
                with suppress(StoreFullError):
                    await store.commit("s", Batch(increments={b"n": 1}, appends=[value]))
                    kept.append(value)
                await store.check()
        assert kept
        assert await open_store(tmp_path).log("s", 0, 999) == kept
    await store.check()
    assert await store.commit("s", COUNT) == {b"n": len(kept) + 1}
    with closing(sqlite3.connect(tmp_path / "askless.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def test_a_locked_file_still_reads_and_then_recovers(tmp_path, open_store, monkeypatch):
    store = open_store(tmp_path)
    monkeypatch.setattr(sqlite, "LOCK_SECONDS", 0.05)
    with closing(sqlite3.connect(tmp_path / "askless.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        for refused in (store.commit("s", COUNT), store.check()):
            with pytest.raises(StoreError, match="locked"):
                await refused
        assert await store.get("s", [b"n"]) == [None]
    await store.check()
    assert await store.commit("s", COUNT) == {b"n": 1}


async def test_what_is_erased_or_expired_leaves_the_files(tmp_path, open_store, monkeypatch):
    monkeypatch.setattr(sqlite, "SCRUB_SECONDS", 0)
    store = open_store(tmp_path)
    await store.commit("s", Batch(writes={b"voter": b"erased" * 2000, b"other": b"kept"}))
    await store.check()
    await store.commit("s", Batch(writes={b"voter": None}))
    await store.commit("old", Batch(writes={b"k": b"expired"}, expire_after=0.001))
    assert b"erased" in on_disk(tmp_path)
    await asyncio.sleep(0.01)
    for _ in range(2):
        await store.check()
    left = on_disk(tmp_path)
    assert [word in left for word in (b"erased", b"expired", b"kept")] == [False, False, True]


async def test_an_expired_space_stays_gone_behind_a_backlog(tmp_path, open_store):
    store, names = open_store(tmp_path), [f"s{number}" for number in range(500)]
    batch = Batch(writes={b"old": b""}, expire_after=0.001)
    await asyncio.gather(*(store.commit(name, batch) for name in names))
    await asyncio.sleep(0.01)
    await store.commit(names[-1], Batch(writes={b"new": b""}))
    assert await store.get(names[-1], [b"old", b"new"]) == [None, b""]


async def test_no_connection_checkpoints_while_another_writes(tmp_path, open_store, monkeypatch):
    """Before 3.51.3, SQLite can then lose the write: sqlite.org/wal.html#walresetbug."""
    writer, scrubber = open_store(tmp_path), open_store(tmp_path)
    await writer.commit("s", Batch(writes={b"k": b"only in the log"}))
    begun, go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(sqlite, "SCRUB_SECONDS", 0)
    monkeypatch.setattr(sqlite, "_sweep", lambda *_: begun.set() or go_on.wait(90))

    def is_checkpointed():
        return b"only in the log" in subprocess.check_output(["cat", tmp_path / "askless.sqlite"])

    write = asyncio.create_task(writer.commit("s", COUNT))
    try:
        await asyncio.to_thread(begun.wait, 90)
        await scrubber.check()
        assert not is_checkpointed()
    finally:
        go_on.set()
    assert await write == {b"n": 1}
    await scrubber.check()
    assert is_checkpointed()


async def test_no_connection_writes_while_another_checkpoints(tmp_path, open_store, monkeypatch):
    """SQLite's own locks allow that, as a commit checkpoints once it has let go of them."""
    first, second = open_store(tmp_path), open_store(tmp_path)
    monkeypatch.setattr(sqlite, "LOCK_SECONDS", 0.05)
    with first._lock.taken(0), pytest.raises(StoreError, match="locked"):
        await second.commit("s", COUNT)
    assert await second.commit("s", COUNT) == {b"n": 1}
