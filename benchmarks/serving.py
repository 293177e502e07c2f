"""The server's CPU, latency and memory, beside the plain design. Needs redis-server and Linux.

python -m benchmarks.serving [cpu] [memory] [size] [start]
"""

import asyncio
import statistics
import sys
import time
import uuid
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from itertools import count, product
from typing import Any

import grpc
import numpy as np
import uvloop

from askless import Alternative, AsyncClient, Client, Query
from askless.v1 import elicitation_pb2 as pb
from askless.v1.elicitation_pb2_grpc import ElicitationServiceStub
from benchmarks import crowd
from benchmarks.processes import Server, redis_server, server, service, used_memory

AT_ONCE = 32

_seeds = count(10)

# Takes one voter through a session, and returns the number of questions.
Vote = Callable[[list[str]], Awaitable[int]]


def best(order: list[str], query: Query) -> str:
    return min((alternative.id for alternative in query.alternatives), key=order.index)


def _stub(address: str) -> Any:
    return ElicitationServiceStub(grpc.aio.insecure_channel(address))


def plain(address: str) -> Vote:
    stub, alternatives = _stub(address), [Alternative(id=id_) for id_ in crowd.IDS]

    async def vote(order: list[str]) -> int:
        id_ = (
            await stub.StartSession(pb.StartSessionRequest(alternatives=alternatives))
        ).session.id
        while (
            now := (await stub.NextQuery(pb.NextQueryRequest(session_id=id_))).session
        ).query.alternatives:
            await stub.Answer(pb.AnswerRequest(session_id=id_, best_id=best(order, now.query)))
        assert now.ranking.alternative_ids == order
        return int(now.questions_answered)

    return vote


def empty(address: str) -> Vote:
    stub = _stub(address)

    async def vote(order: list[str]) -> int:
        for _ in range(2 * len(order)):
            await stub.Answer(pb.AnswerRequest())
        return 2 * len(order)

    return vote


def _voting(
    stub: Any, poll_id: str, send: Callable[[pb.AnswerRequest], Awaitable[pb.Session]]
) -> Vote:
    async def vote(order: list[str]) -> int:
        request = pb.StartSessionRequest(
            poll_id=poll_id, voter_id=uuid.uuid4().hex[:16], request_id=uuid.uuid4().hex
        )
        now: pb.Session = (await stub.StartSession(request)).session
        while now.HasField("query"):
            chosen = best(order, now.query)
            now = await send(
                pb.AnswerRequest(session_id=now.id, query_id=now.query.id, best_id=chosen)
            )
        assert now.ranking.alternative_ids == order
        return now.questions_answered

    return vote


def unary(address: str, poll_id: str, pause: float = 0, waits: list[float] | None = None) -> Vote:
    """A voter thinks for `pause` seconds on average. `waits` collects each Answer's latency."""
    stub, rng = _stub(address), np.random.default_rng(0)

    async def send(answer: pb.AnswerRequest) -> pb.Session:
        if pause:
            await asyncio.sleep(rng.exponential(pause))
        began = time.perf_counter()
        session: pb.Session = (await stub.Answer(answer)).session
        if waits is not None:
            waits.append(time.perf_counter() - began)
        return session

    return _voting(stub, poll_id, send)


def one_by_one(address: str, poll_id: str) -> Vote:
    """Over one stream, with a message for each answer."""
    stub, waiting = _stub(address), deque[asyncio.Future[pb.Session]]()
    outgoing = asyncio.Queue[pb.StreamAnswersRequest]()

    async def requests() -> AsyncIterator[pb.StreamAnswersRequest]:
        while True:
            yield await outgoing.get()

    async def read() -> None:
        with suppress(grpc.RpcError):  # The service ends the stream when it stops.
            async for reply in stub.StreamAnswers(requests()):
                waiting.popleft().set_result(reply.session)

    async def send(answer: pb.AnswerRequest) -> pb.Session:
        assert not reader.done()
        waiting.append(reply := asyncio.Future[pb.Session]())
        outgoing.put_nowait(pb.StreamAnswersRequest(answer=answer))
        return await reply

    reader = asyncio.create_task(read())
    return _voting(stub, poll_id, send)


def streamed(address: str, poll_id: str, tags: dict[str, str] | None = None) -> Vote:
    """As AsyncClient does it: answers that are waiting share a message."""
    client = AsyncClient(address)

    async def vote(order: list[str]) -> int:
        done = await client.rank(
            lambda query: best(order, query), poll_id, uuid.uuid4().hex[:16], tags=tags
        )
        assert done.ranking.alternative_ids == order
        return done.questions_answered

    return vote


async def drive(vote: Vote, voters: int, until: Callable[[], bool] = bool) -> int:
    """Runs voters whom the service has not met, AT_ONCE at a time. Returns their questions."""
    queue = crowd.rankings(voters, next(_seeds))

    async def booth() -> int:
        return sum([await vote(order) for order in queue if not until()])

    return sum(await asyncio.gather(*(booth() for _ in range(AT_ONCE))))


async def _cost(target: Server, vote: Vote, voters: int) -> float:
    before, questions = target.cpu_seconds(), await drive(vote, voters)
    return (target.cpu_seconds() - before) / questions * 1e6


async def cpu(url: str) -> None:
    with (
        service(url) as ours,
        server("benchmarks.plain_server", url) as theirs,
        server("benchmarks.empty_server") as idle,
    ):
        with Client(ours.address) as client:
            crowd.fill(client, "cpu", 1000)
        designs = {
            "plain design": (theirs, plain(theirs.address), 100),
            "an empty call": (idle, empty(idle.address), 200),
            "unary": (ours, unary(ours.address, "cpu"), 300),
            "stream, one by one": (ours, one_by_one(ours.address, "cpu"), 300),
            "stream, AsyncClient": (ours, streamed(ours.address, "cpu"), 600),
        }
        rounds = [
            {name: await _cost(*design) for name, design in designs.items()} for _ in range(6)
        ]
    costs = {name: statistics.median(one[name] for one in rounds[1:]) for name in designs}
    for name, cost in costs.items():
        print(f"{name:<24}{cost:6.0f} µs of CPU a question {costs['plain design'] / cost:5.1f}×")


async def memory(url: str) -> None:
    with service(url) as ours, Client(ours.address) as client:
        crowd.fill(client, "memory", 1000)
        vote = streamed(ours.address, "memory", {"district": "north"})
        await drive(vote, 1000)
        before = used_memory(url)
        await drive(vote, 5000)
        print(
            f"Redis memory: {(used_memory(url) - before) / 5000:.0f} bytes for each finished voter"
        )


def print_latencies(client: Client, *poll_ids: str) -> None:
    """One caller's, with the polls taking turns."""
    taken = {poll_id: defaultdict[str, list[float]](list) for poll_id in poll_ids}

    def timed(name: str, call: Callable[..., Any], *arguments: Any) -> Any:
        began, result = time.perf_counter(), call(*arguments)
        taken[poll_id][name].append(time.perf_counter() - began)
        return result

    for order, poll_id in product(crowd.rankings(200, seed=3), poll_ids):
        now = timed("StartSession", client.start_session, poll_id, uuid.uuid4().hex).session
        while now.HasField("query"):
            now = timed("Answer", client.answer, now, best(order, now.query))
        timed("GetPoll", client.get_poll, poll_id)
    for poll_id, own in taken.items():
        medians = ", ".join(f"{k} {statistics.median(one) * 1e3:.2f}" for k, one in own.items())
        print(f"Median ms with {client.get_poll(poll_id).ballot_count:,} ballots: {medians}")


async def size(url: str) -> None:
    with service(url) as ours, Client(ours.address) as client:
        for poll_id, ballots in (("small", 1000), ("large", 1_000_000)):
            crowd.fill(client, poll_id, ballots)
        print_latencies(client, "small", "large")
        began, questions = time.perf_counter(), await drive(unary(ours.address, "large"), 500)
        round_trip = AT_ONCE * (time.perf_counter() - began) / questions
        print(f"Full load is {AT_ONCE / round_trip:,.0f} answers a second.")
        for refitting in (False, True):
            waits: list[float] = []
            chore = asyncio.to_thread(client.fit_prior, "large") if refitting else asyncio.sleep(8)
            began, task = time.perf_counter(), asyncio.ensure_future(chore)
            await drive(unary(ours.address, "large", 1.9 * round_trip, waits), 50_000, task.done)
            seconds, p99 = time.perf_counter() - began, np.quantile(waits, 0.99) * 1e3
            state = "during a refit" if refitting else "undisturbed"
            print(f"{state}: p99 {p99:.1f} ms at {len(waits) / seconds:,.0f}/s for {seconds:.0f} s")


async def start(url: str) -> None:
    seconds = []
    for _ in range(6):
        began = time.perf_counter()
        with service(url):
            seconds.append(time.perf_counter() - began)
    print(f"Start to SERVING, kernels cached: {statistics.median(seconds[1:]):.2f} s")


def main() -> None:
    parts = {part.__name__: part for part in (cpu, memory, size, start)}
    for name in sys.argv[1:] or parts:
        with redis_server() as url:
            uvloop.run(parts[name](url))


if __name__ == "__main__":
    main()
