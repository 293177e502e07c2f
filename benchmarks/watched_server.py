"""`askless serve`, which keeps in a file the longest that its event loop has been held up.

A hold-up is the time between two ticks, less what the loop's thread spent waiting for a core, and
at most the CPU that the process used meanwhile. That leaves the loop's own work and its waits for
the interpreter's lock, so other work on the machine hardly counts. Needs Linux.
"""

import asyncio
import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
import uvloop

from askless_service.api.config import Config
from askless_service.api.server import serve
from askless_service.store.location import Location

_TICK_SECONDS = 0.001


async def _watch(path: Path) -> None:
    """Keeps the longest hold-up, the loop's own CPU in it, and the page faults in it."""
    longest = np.memmap(path, np.float64, "r+", shape=3)
    statistics = os.open("/proc/thread-self/schedstat", os.O_RDONLY)

    def clocks() -> tuple[float, ...]:
        queued = int(os.pread(statistics, 100, 0).split()[1]) / 1e9
        faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        return time.perf_counter() - queued, time.process_time(), time.thread_time(), faults

    before = clocks()
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        wall, process, own, faults = np.subtract(now := clocks(), before)
        if (held := max(min(wall, process), own)) > longest[0]:
            longest[:] = held, own, faults
        before = now


async def _main(store: str, path: str) -> None:
    watching = asyncio.create_task(_watch(Path(path)))
    config = Config(Location(store if "://" in store else Path(store)), port=0, http_port=0)
    await serve(config, lambda ready: print(f"{ready.port},{ready.http_port}", flush=True))
    watching.cancel()


if __name__ == "__main__":
    uvloop.run(_main(*sys.argv[1:]))
