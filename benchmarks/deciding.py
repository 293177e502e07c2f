"""Decide under load and at its limits, by the clock through gRPC and Redis. Needs Linux.

python -m benchmarks.deciding [busy] [large]
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import numpy as np

from askless import AsklessError, AsyncClient, Ballot, Client, Refit
from askless.v1.poll_pb2 import AddBallotsRequest
from benchmarks.charity import ATTRIBUTES, ballots, case_of
from benchmarks.meters import clock_seconds
from benchmarks.processes import Server, redis_server, service
from benchmarks.stakeholders import Stakeholders, alternatives

_SECONDS, _EACH_SECOND = 20, 10


def _milliseconds(call: Callable[[], object], repeats: int = 1) -> float:
    return 1e3 * clock_seconds(call, repeats)


async def _arrivals(calls: list[Callable[[], Awaitable[object]]], seed: int) -> str:
    """Makes the calls at random times, whether or not the earlier ones have returned."""
    times = np.random.default_rng(seed).uniform(0, _SECONDS, len(calls)) + time.perf_counter()

    async def latency(call: Callable[[], Awaitable[object]], due: float) -> float:
        await asyncio.sleep(due - time.perf_counter())
        try:
            await call()
        except AsklessError:
            return np.inf
        return time.perf_counter() - due

    taken = 1e3 * np.array(await asyncio.gather(*map(latency, calls, times.tolist())))
    median, p99 = np.percentile(taken, [50, 99], method="higher")
    return (
        f"{np.isinf(taken).sum()} of {len(calls)} failed, median {median:.0f} ms, p99 {p99:.0f} ms"
    )


async def _load(address: str, poll: str, arriving: list[Ballot], refit: bool) -> None:
    rng = np.random.default_rng(1)
    async with AsyncClient(address) as client:
        cases = [case_of(alternatives((20,), rng)) for _ in arriving]
        requests = [AddBallotsRequest(poll_id=poll, ballots=[one]) for one in arriving]
        *reports, _ = await asyncio.gather(
            _arrivals([partial(client.decide, poll, case) for case in cases], 0),
            _arrivals([partial(client.call, request) for request in requests], 1),
            _arrivals([partial(client.tally, "other")] * _SECONDS, 2),
            client.fit_prior(poll) if refit else asyncio.sleep(0),
        )
    for name, report in zip(("Decide", "AddBallots", "another poll's Tally"), reports, strict=True):
        print(f"  {name}: {report}")


def busy(client: Client, server: Server) -> None:
    """10,000 voters × 20 alternatives. Of the ballots that arrive, half are from new voters."""
    rng, count = np.random.default_rng(0), _SECONDS * _EACH_SECOND
    people, case = Stakeholders.of(10_000 + count, rng), case_of(alternatives((20,), rng))
    client.create_poll("busy", attributes=ATTRIBUTES)
    client.add_ballots("busy", ballots(people, range(10_000), 20, rng))
    while not client.get_poll("busy").prior_version:
        time.sleep(0.2)
    client.create_poll("other", list("abc"))
    client.add_ballots("other", [list("abc"), list("bca"), list("acb")])
    client.tally("other")
    first = _milliseconds(partial(client.decide, "busy", case))
    print(f"10,000 voters × 20, first call: {first:.0f} ms")
    for rule in ("borda", "plurality", "copeland", "schulze", "kemeny", "instant-runoff"):
        print(
            f"  {rule}: {_milliseconds(partial(client.decide, 'busy', case, rule=rule), 3):.0f} ms"
        )
    explained = _milliseconds(partial(client.decide, "busy", case, explain=True))
    print(f"  explained: {explained:.0f} ms")
    for refit in (False, True):
        print(f"With {_EACH_SECOND} ballots and decisions a second{', and a refit' * refit}:")
        voters = (
            rng.permutation(range(10_000 - count // 2, 10_000 + count // 2)) + refit * count // 2
        )
        arriving = list(ballots(people, voters.tolist(), 20, rng))
        client.decide("busy", case)
        asyncio.run(_load(server.address, "busy", arriving, refit))


def large(client: Client, server: Server) -> None:
    """100,000 voters. A model takes the same memory however few answers are behind it."""
    rng = np.random.default_rng(0)
    people, case = Stakeholders.of(100_000, rng), case_of(alternatives((500,), rng))
    client.create_poll("large", attributes=ATTRIBUTES, refit=Refit(mode="REFIT_MODE_MANUAL"))
    client.add_ballots("large", ballots(people, range(100), 20, rng))
    for first in range(100, 100_000, 10_000):
        client.add_ballots(
            "large", ballots(people, range(first, min(first + 10_000, 100_000)), 2, rng)
        )
    client.fit_prior("large")

    def named(first: int) -> object:
        weights = dict.fromkeys(range(first, first + 3), 1.0)
        return client.decide("large", case[:20], weights=weights)

    committees = iter(range(0, 99, 3))
    fresh = _milliseconds(lambda: named(next(committees)), 33)
    again = _milliseconds(partial(named, 0), 33)
    print(f"3 named voters among 100,000: {fresh:.1f} ms, and {again:.1f} ms for the same again")
    before = _megabytes(server, "VmRSS")
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # Sets the peak back.
    for which in ("first", "next"):
        seconds = _milliseconds(partial(client.decide, "large", case)) / 1e3
        more = _megabytes(server, "VmHWM") - before
        print(f"100,000 voters × 500, {which} call: {seconds:.1f} s, {more:.0f} MB more at most")


def _megabytes(server: Server, measure: str) -> float:
    """That of the serving process alone."""
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(measure)) / 1024


def main() -> None:
    parts = {part.__name__: part for part in (busy, large)}
    for name in sys.argv[1:] or parts:
        with redis_server() as url, service(url) as server, Client(server.address) as client:
            parts[name](client, server)


if __name__ == "__main__":
    main()
