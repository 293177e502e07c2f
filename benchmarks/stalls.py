"""How long calls at the limits hold up the event loop, and the memory that they leave behind.

python -m benchmarks.stalls [grpc] [sqlite] [binary] [json] [memory] [GROUP...]. The first is gRPC
on Redis, and the next three change one thing: the store, or Connect's two forms for gRPC. The
groups are those of at_the_limits.py. Needs redis-server and Linux.

Much of a long hold-up is often page faults, whose cost on a virtual machine varies tenfold.
"""

import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from askless import Query
from askless_service.api.methods import METHODS
from benchmarks import at_the_limits, crowd, tables
from benchmarks.at_the_limits import Case, session, wordy
from benchmarks.processes import Server, redis_server, server
from benchmarks.ways import WayClient

_WAYS = "grpc", "sqlite", "binary", "json"
# What a call leaves to be freed or sent may hold the loop up after its reply.
_SETTLING_SECONDS = 0.1
_THINKING_SECONDS = 0.02


@contextmanager
def _watched(way: str) -> Iterator[tuple[WayClient, Server, np.memmap]]:
    with (
        tempfile.TemporaryDirectory() if way == "sqlite" else redis_server() as store,
        tempfile.NamedTemporaryFile() as file,
    ):
        longest = np.memmap(file.name, np.float64, "w+", shape=3)
        with (
            server("benchmarks.watched_server", store, file.name) as serving,
            WayClient(serving.address, way) as client,
        ):
            yield client, serving, longest


@contextmanager
def _voting(ports: str) -> Iterator[None]:
    """Has small polls made and voted in meanwhile, as a large call may leave them waiting."""

    def vote() -> None:
        with WayClient(ports, "grpc") as client:
            while not stop.is_set():
                poll_id = client.create_poll(f"small {uuid.uuid4()}", crowd.IDS).id
                client.rank(choose, poll_id, settings={"goal": {"max_questions": 10}})
                client.delete_poll(poll_id)

    def choose(query: Query) -> str:
        stop.wait(_THINKING_SECONDS)
        return query.alternatives[0].id

    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        voting = thread.submit(vote)
        try:
            yield
        finally:
            stop.set()
    voting.result()


def limits(way: str, groups: Sequence[Callable[[WayClient], Iterator[Case]]]) -> None:
    columns = ["Call", "Seconds", "Longest hold-up, ms", "The loop's own CPU", "Page faults"]
    tables.heading(f"Calls at the limits: {way}", columns)
    with _watched(way) as (client, serving, longest), _voting(serving.address):
        session(client, alternatives=wordy(40, 1))
        for group in groups:
            for name, call in group(client):
                longest[:], began = 0, time.perf_counter()
                call()
                seconds = time.perf_counter() - began
                time.sleep(_SETTLING_SECONDS)
                tables.row(name, seconds, *map(round, longest * (1000, 1000, 1)))
    if len(groups) == len(at_the_limits.GROUPS) and (missed := METHODS.keys() - client.called):
        sys.exit(f"No case calls {', '.join(sorted(missed))}.")


def memory() -> None:
    with _watched("grpc") as (client, serving, _):
        client.create_poll("updated", wordy(1250), settings={"subset_size": 8})
        before = serving.process.memory_info().rss
        for number in range(150):
            client.update_poll("updated", title=str(number))
            client.start_session("updated")
        grown = (serving.process.memory_info().rss - before) / 1e6
    print(f"A 5 MB poll, 150 updates, an abandoned session after each: {grown:.0f} MB more")


def main() -> None:
    named, parts = sys.argv[1:], (*_WAYS, "memory")
    groups = [group for group in at_the_limits.GROUPS if group.__name__ in named]
    for part in [part for part in parts if part in named] or parts:
        if part == "memory":
            memory()
        else:
            limits(part, groups or at_the_limits.GROUPS)


if __name__ == "__main__":
    main()
