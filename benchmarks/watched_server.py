"""`askless serve`, which keeps in a file the longest that its event loop has been held up.

A hold-up is the time between two ticks or, if that is less, the CPU that the process used in it.
So other work on the machine does not count.
"""

import asyncio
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
    longest = np.memmap(path, np.float64, "r+", shape=1)
    while True:
        wall, cpu = time.perf_counter(), time.process_time()
        await asyncio.sleep(_TICK_SECONDS)
        held = min(time.perf_counter() - wall, time.process_time() - cpu)
        longest[0] = max(longest[0], held)


async def _main(redis_url: str, path: str) -> None:
    watching = asyncio.create_task(_watch(Path(path)))
    config = Config(Location(redis_url), port=0)
    await serve(config, lambda ready: print(ready.address(ready.port), flush=True))
    watching.cancel()


if __name__ == "__main__":
    uvloop.run(_main(*sys.argv[1:]))
