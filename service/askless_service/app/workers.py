"""Runs fits and tallies in other processes, so that they never hold up a voter."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar, TypeVarTuple

from askless_service.app.errors import BusyError

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

PROCESSES = 3


def _prepare() -> None:
    os.nice(10)
    # Ctrl-C reaches the whole process group, and the server decides when its workers stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class Workers:
    """Processes start when first needed. They are spawned, as gRPC does not survive a fork."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        # Jobs wait here rather than in the pool, where a cancelled call could not take one back.
        self._free = asyncio.Semaphore(PROCESSES)

    async def run(self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        async with self._free:
            if self._pool is None:
                spawn = multiprocessing.get_context("spawn")
                self._pool = ProcessPoolExecutor(PROCESSES, spawn, _prepare)
            pool = self._pool
            try:
                return await asyncio.wrap_future(pool.submit(job, *arguments))
            except BrokenProcessPool:
                if self._pool is pool:
                    self._pool = None
                message = "A worker process died, perhaps for lack of memory."
                raise BusyError("WORKER_DIED", message) from None

    def close(self) -> None:
        """Ends any job under way. Jobs only read, so nothing is left half done."""
        if self._pool:
            for process in list(self._pool._processes.values()):
                process.terminate()
            self._pool.shutdown(cancel_futures=True)
