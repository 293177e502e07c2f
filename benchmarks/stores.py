"""Prints this process's CPU time for one answer's read and write: python -m benchmarks.stores."""

import asyncio
import secrets
import statistics
import tempfile
import time
from pathlib import Path

import uvloop

from askless_service.store.base import Batch
from askless_service.store.location import Location
from benchmarks.tables import heading, row
from tests.servers import Cluster, Server, replicated

ANSWERS = 300


async def microseconds(address: str | Path, callers: int) -> float:
    store, space = Location(address).open(), secrets.token_hex(10)

    async def answer(key: bytes) -> None:
        for number in range(ANSWERS):
            head, session = await store.get(space, [b"head", key])
            await store.commit(
                space, Batch({b"head": head, key: session}, {key: b"%200d" % number})
            )

    await store.commit(space, Batch(writes={b"head": bytes(60)}))
    began = time.process_time()
    await asyncio.gather(*(answer(b"%16d" % caller) for caller in range(callers)))
    spent = time.process_time() - began
    await store.close()
    return spent / callers / ANSWERS * 1e6


def report(name: str, address: str | Path) -> None:
    runs = [[uvloop.run(microseconds(address, callers)) for _ in range(3)] for callers in (32, 1)]
    row(name, *(round(statistics.median(own)) for own in runs))


if __name__ == "__main__":
    heading("CPU for one answer, in µs", ["Store", "32 callers", "1 caller"])
    with tempfile.TemporaryDirectory() as folder:
        with Server(folder) as server:
            report("Redis", server.url)
        with replicated(folder) as (server, _):
            report("Redis with a replica", server.url)
        with Cluster(folder) as cluster:
            report("Redis Cluster", cluster.url)
        report("SQLite", Path(folder))
