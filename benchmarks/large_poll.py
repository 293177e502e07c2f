"""One poll of 5,000,000 named voters in Redis. Needs redis-server, Linux and 4 GB.

python -m benchmarks.large_poll [--voters N] [--questions N] [--redis-url URL]

Some hundreds of voters go through real sessions. The rest are copies of their stored records, each
with its own id and with the alternatives relabelled to another voter's ranking, since 130 million
answers would take hours. With `--questions`, sessions stop after that many, and counts are
estimated. A Redis that is given keeps the poll for the next run.
"""

import argparse
import asyncio
import os
import socket
import statistics
import time
from collections.abc import Callable
from contextlib import nullcontext
from urllib.parse import urlsplit

import hiredis
import numpy as np
import redis
import uvloop

from askless import Client, Goal, Refit, Settings
from askless.v1.poll_pb2 import EVENT_TYPE_BALLOT_CAST
from askless_service.app import records
from askless_service.app.polls import events
from askless_service.app.records import Transaction
from askless_service.app.records.records_pb2 import Entry, Voter
from askless_service.app.runtime.context import Context
from askless_service.engine.arrays import Ints
from askless_service.engine.statements import LINK_BITS, LINK_MASK
from askless_service.store.base import Batch
from askless_service.store.location import Location
from askless_service.store.redis import scripts
from askless_service.store.redis.names import key_name
from benchmarks import crowd, serving
from benchmarks.processes import Server, redis_server, service, used_memory

_REAL_VOTERS, _COPIES_AT_ONCE = 250, 4
_MANUAL = Refit(mode="REFIT_MODE_MANUAL")


def _vote(client: Client, poll_id: str, order: list[str], voter_id: str) -> None:
    tags = {"district": "north" if order[0] < order[1] else "south"}
    client.rank(lambda query: serving.best(order, query), poll_id, voter_id, tags=tags)


def _create(client: Client, poll_id: str, questions: int) -> Ints:
    """Makes a poll of real sessions, and returns their voters' rankings."""
    settings = Settings(goal=Goal(max_questions=questions)) if questions else None
    client.create_poll(poll_id, crowd.IDS, refit=_MANUAL, settings=settings)
    orders = crowd.orders(_REAL_VOTERS, 0)
    for at, order in enumerate(orders.tolist()):
        _vote(client, poll_id, [crowd.IDS[number] for number in order], f"{at:016x}")
        if at == _REAL_VOTERS // 5:
            client.fit_prior(poll_id)
    return orders


async def _multiply(url: str, poll_id: str, real_orders: Ints, voters: int) -> None:
    context, space = Context(Location(url)), records.poll_space(poll_id)
    keys = await context.store.log(space, 0, _REAL_VOTERS)
    entries = records.decoded(Entry, await context.store.get(space, keys))
    (voter,) = records.decoded(Voter, await context.store.get(space, [records.voter_key("0" * 16)]))
    parts = [part for one in entries for part in (one.ballots[0].statements, one.session.result)]
    tokens = np.concatenate([np.array(part, np.int64) for part in parts])
    ends = np.cumsum([len(part) for part in parts]).tolist()
    whose = np.repeat(np.arange(len(parts)) // 2, [len(part) for part in parts])
    places = np.argsort(real_orders)[whose, tokens >> LINK_BITS]
    transaction, writing = Transaction(context, space), asyncio.ensure_future(asyncio.sleep(0))
    for turn in range(1, voters // _REAL_VOTERS):
        relabelled = crowd.orders(_REAL_VOTERS, turn)[whose, places] << LINK_BITS
        said = (relabelled | tokens & LINK_MASK).tolist()
        for part, end in zip(parts, ends, strict=True):
            part[:] = said[end - len(part) : end]
        for at, entry in enumerate(entries, turn * _REAL_VOTERS):
            voter.entries[0] = key = records.ENTRY + os.urandom(12)
            entry.ballots[0].voter_id = voter_id = f"{at:016x}"
            transaction.put(key, entry)
            transaction.put(records.voter_key(voter_id), voter)
            transaction.append(key)
            events.record_of(transaction, EVENT_TYPE_BALLOT_CAST, key, entry.session.age)
        transaction.count(_REAL_VOTERS, _REAL_VOTERS)
        if not turn % _COPIES_AT_ONCE or turn == voters // _REAL_VOTERS - 1:
            await writing
            writing = asyncio.ensure_future(transaction.commit())
            transaction = Transaction(context, space)
            await asyncio.sleep(0)
    await writing
    await context.close()


def _redis_seconds(url: str) -> float:
    with redis.Redis.from_url(url) as client:
        return float(sum(client.info("cpu")[f"used_cpu_{kind}"] for kind in ("sys", "user")))


def _first(name: str, url: str, server: Server, call: Callable[[], object]) -> None:
    before = time.perf_counter(), server.all_cpu_seconds(), _redis_seconds(url)
    call()
    after = time.perf_counter(), server.all_cpu_seconds(), _redis_seconds(url)
    wall, ours, theirs = np.subtract(after, before)
    cost = f"{wall:.1f} s ({ours:.1f} s of CPU, and {theirs:.1f} s of Redis's)"
    print(f"{name}: {cost}; the largest process has held {server.peak_megabytes():.0f} MB")


def _milliseconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - began)


def tallies(url: str, poll_id: str) -> None:
    with service(url) as server, Client(server.address) as client:
        requests = {
            "Borda": {},
            "Schulze, stated": {"rule": "schulze", "counting": "stated"},
            "plurality": {"rule": "plurality"},
            "Borda for the population": {"scope": "population"},
        }
        for name, options in requests.items():

            def tally(options: dict[str, str] = options) -> None:
                client.tally(poll_id, **options)  # type: ignore[arg-type]

            _first(f"First tally, {name}", url, server, tally)
            added, erased = [], []
            for order in crowd.rankings(9, seed=len(name)):
                _vote(client, poll_id, order, voter_id := os.urandom(8).hex())
                added.append(_milliseconds(tally))
            for order in crowd.rankings(3, seed=len(name)):
                _vote(client, poll_id, order, voter_id)
                erased.append(_milliseconds(tally))
            same = statistics.median(_milliseconds(tally) for _ in range(9))
            print(
                f"  after one more voter: {statistics.median(added):.0f} ms (at most "
                f"{max(added):.0f}); after a revote {statistics.median(erased):.0f} ms; "
                f"unchanged {same:.1f} ms"
            )


def refits(url: str, poll_id: str) -> None:
    with service(url) as server, Client(server.address) as client:
        _first("First refit", url, server, lambda: client.fit_prior(poll_id))
        _first("The next", url, server, lambda: client.fit_prior(poll_id))


async def answers(url: str, poll_ids: list[str]) -> None:
    with service(url) as server, Client(server.address) as client:
        serving.print_latencies(client, *poll_ids)
        before = _redis_seconds(url)
        questions = await serving.drive(serving.streamed(server.address, poll_ids[-1]), 1000)
        each = (_redis_seconds(url) - before) / questions
        print(f"Redis's CPU for a question, with starts and casts: {each * 1e6:.1f} µs")


def shard(url: str, poll_id: str) -> None:
    """Saturates Redis with the commits that answers make, as many at a time as a service sends."""
    space, batch = records.poll_space(poll_id), serving.AT_ONCE
    with redis.Redis.from_url(url) as client:
        name = key_name(space)
        keys = client.lrange(key_name(space, "log"), -20_000, -1)
        head, *values = client.hmget(name, [records.HEAD, *keys])
    commits = (
        Batch({key: value, records.HEAD: head}, {key: value})
        for key, value in zip(keys, values, strict=True)
    )
    packed = [
        hiredis.pack_command(scripts.commit_command(space, name, one, False))  # type: ignore[arg-type]
        for one in commits
    ]
    groups = [packed[at : at + batch] for at in range(0, len(packed), batch)] * 10
    began, before, address = time.perf_counter(), _redis_seconds(url), urlsplit(url)
    with socket.create_connection((address.hostname, address.port or 6379)) as connection:
        replies = connection.makefile("rb")
        for group in groups:
            connection.sendall(b"".join(group))
            assert replies.read(4 * len(group)) == b"*0\r\n" * len(group)
    count, busy = sum(map(len, groups)), _redis_seconds(url) - before
    rate = count / (time.perf_counter() - began)
    print(f"One shard: {rate:,.0f} answers a second, and {count / busy:,.0f} in one of its CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voters", type=int, default=5_000_000)
    parser.add_argument("--questions", type=int, default=0)
    parser.add_argument("--redis-url")
    parser.add_argument("parts", nargs="*", default=["tallies", "refits", "answers"])
    options = parser.parse_args()
    large = f"{options.voters} voters, {options.questions} questions"
    small = f"a few voters, {options.questions} questions"
    with nullcontext(options.redis_url) if options.redis_url else redis_server() as url:
        with service(url) as server, Client(server.address) as client:
            known = {poll.id for poll in client.list_polls()}
            if small not in known:
                _create(client, small, options.questions)
            if large not in known:
                began, before = time.perf_counter(), used_memory(url)
                orders = _create(client, large, options.questions)
                uvloop.run(_multiply(url, large, orders, options.voters))
                size, seconds = (used_memory(url) - before) / 1e9, time.perf_counter() - began
                print(f"Built in {seconds:.0f} s. It takes {size:.2f} GB of Redis.")
            # Compiles whatever has not been yet.
            client.tally(small, scope="population")
            client.fit_prior(small)
        if "tallies" in options.parts:
            tallies(url, large)
        if "refits" in options.parts:
            refits(url, large)
        if "answers" in options.parts and not options.questions:
            uvloop.run(answers(url, [small, large]))
            shard(url, large)


if __name__ == "__main__":
    main()
