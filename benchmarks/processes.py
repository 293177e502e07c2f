"""Servers on loopback for the benchmarks, and what they use of the machine."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import redis

from tests import servers


class Server(NamedTuple):
    address: str
    process: psutil.Process

    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))

    def all_cpu_seconds(self) -> float:
        """With that of its workers."""
        processes = self.process, *self.process.children()
        # Linux's clock of a process's CPU, which unlike psutil counts less than 10 ms.
        return sum(time.clock_gettime(~one.pid << 3 | 2) for one in processes)

    def peak_megabytes(self) -> float:
        """The most that any one of its processes has held. Needs Linux."""
        peaks = []
        for process in (self.process, *self.process.children()):
            with Path(f"/proc/{process.pid}/status").open() as status:
                peaks += [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
        return max(peaks) / 1024


@contextmanager
def server(module: str, *arguments: str) -> Iterator[Server]:
    """Runs a module whose first line of output ends with its address."""
    command = [sys.executable, "-m", module, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Server(process.stdout.readline().split()[-1], psutil.Process(process.pid))
        finally:
            process.terminate()


@contextmanager
def service(redis_url: str, *flags: str) -> Iterator[Server]:
    with server(
        "askless_service", "serve", "--port", "0", "--redis-url", redis_url, *flags
    ) as started:
        yield started


@contextmanager
def redis_server() -> Iterator[str]:
    """Yields the URL of an empty Redis that saves nothing."""
    with tempfile.TemporaryDirectory() as folder, servers.redis_server(folder) as url:
        yield url


def used_memory(redis_url: str) -> int:
    with redis.Redis.from_url(redis_url) as client:
        return int(client.info("memory")["used_memory"])
