"""How long calls at the limits hold up the event loop, and the memory that they leave behind.

python -m benchmarks.stalls [grpc] [sqlite] [binary] [json] [memory] [GROUP...]. The first is gRPC
on Redis, and the next three change one thing: the store, or Connect's two forms for gRPC. The
groups are those of at_the_limits.py. Needs redis-server, Linux and 4 GB.
"""

import http.client
import json
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
import numpy as np
from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from askless import AsklessError, Client, Query
from askless_service.api.methods import METHODS
from benchmarks import at_the_limits, crowd, tables
from benchmarks.at_the_limits import Case, session, wordy
from benchmarks.processes import Server, redis_server, server

_WAYS = "grpc", "sqlite", "binary", "json"
_METHODS = {method.request_type: method.descriptor for method in METHODS.values()}
# What a call leaves to be freed or sent may hold the loop up after its reply.
_SETTLING_SECONDS = 0.1
_THINKING_SECONDS = 0.02
_TOUCHED_BYTES = 3 * 2**30


class _Client(Client):
    """Calls in one of the ways, and notes which RPCs it has `called`."""

    def __init__(self, ports: str, way: str) -> None:
        port, self._http_port = map(int, ports.split(","))
        super().__init__(f"127.0.0.1:{port}", timeout=600)
        self._way, self.called = way, set[str]()

    def call(self, request: Message) -> Any:
        method, as_json = _METHODS[type(request)], self._way == "json"
        self.called.add(method.name)
        if self._way not in ("binary", "json"):
            return super().call(request)
        body = (
            json.dumps(json_format.MessageToDict(request), separators=(",", ":")).encode()
            if as_json
            else request.SerializeToString()
        )
        path = f"/{method.containing_service.full_name}/{method.name}"
        raw = self._post(path, body, "application/json" if as_json else "application/proto")
        kind = GetMessageClass(method.output_type)
        return json_format.Parse(raw, kind()) if as_json else kind.FromString(raw)

    def _post(self, path: str, body: bytes, content_type: str) -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", self._http_port)
        connection.request("POST", path, body, {"content-type": content_type})
        reply = connection.getresponse()
        raw = reply.read()
        connection.close()
        if reply.status != 200:
            error = json.loads(raw)
            raise AsklessError(grpc.StatusCode[error["code"].upper()], error["message"])
        return raw


@contextmanager
def _watched(way: str) -> Iterator[tuple[_Client, Server, np.memmap]]:
    with (
        tempfile.TemporaryDirectory() if way == "sqlite" else redis_server() as store,
        tempfile.NamedTemporaryFile() as file,
    ):
        longest = np.memmap(file.name, np.float64, "w+", shape=2)
        with (
            server("benchmarks.watched_server", store, file.name) as serving,
            _Client(serving.address, way) as client,
        ):
            yield client, serving, longest


@contextmanager
def _voting(ports: str) -> Iterator[None]:
    """Has small polls made and voted in meanwhile, as a large call may leave them waiting."""

    def vote() -> None:
        with _Client(ports, "grpc") as client:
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


def limits(way: str, groups: Sequence[Callable[[Client], Iterator[Case]]]) -> None:
    columns = ["Call", "Seconds", "Longest hold-up, ms", "The loop's own CPU, ms"]
    tables.heading(f"Calls at the limits: {way}", columns)
    with _watched(way) as (client, serving, longest), _voting(serving.address):
        session(client, alternatives=wordy(40, 1))
        for group in groups:
            # A virtual machine's first use of a page costs several times as much as any later one.
            np.ones(_TOUCHED_BYTES, np.uint8)
            for name, call in group(client):
                longest[:], began = 0, time.perf_counter()
                call()
                seconds = time.perf_counter() - began
                time.sleep(_SETTLING_SECONDS)
                tables.row(name, seconds, *(round(1000 * held) for held in longest))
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
