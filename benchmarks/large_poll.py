"""One poll of 5,000,000 named voters in Redis. Needs redis-server, Linux and 4 GB.

python -m benchmarks.large_poll [--voters N] [--questions N] [--target] [--redis-url URL] [PART…]

Some hundreds of voters go through real sessions. The rest are copies of their stored records, each
with its own id and with the alternatives relabelled to another voter's ranking, since 130 million
answers would take hours. With `--questions`, sessions stop after that many, and counts are
estimated. With `--target` too, the poll is to find these voters' whole order, and each tally names
voters to ask. A Redis that is given keeps the poll for the next run.

The parts are tallies, tags, runoff, stv, refits, mallows, luce and answers. Each starts a service
of its own, so that its first call reads the whole poll and its peak memory is its own. One more
part, attributes, refits a poll of a 25th as many voters, whose 20 answers take 4 kB of Redis each.
Another, abandoned, tallies a poll of a 50th as many sessions, which were left after three answers.
"""

import argparse
import asyncio
import itertools
import os
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any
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
from benchmarks import calls, crowd, serving
from benchmarks.processes import Server, redis_server, service, used_memory
from benchmarks.reference_population import ReferencePopulation

_REAL_VOTERS, _COPIES_AT_ONCE = 250, 4
_MANUAL = Refit(mode="REFIT_MODE_MANUAL")

_SHARES = {"group_by": "district", "group_weights": {"north": 1, "south": 1}}
# For each part, the requests that its service gets in turn.
_TALLIES: dict[str, dict[str, dict[str, Any]]] = {
    "tallies": {
        "Borda": {},
        "Schulze, stated": {"rule": "schulze", "counting": "stated"},
        "plurality": {"rule": "plurality"},
        "Borda for the population": {"scope": "population"},
    },
    "tags": {
        "by district": {"group_by": "district"},
        "reweighted": _SHARES,
        "reweighted and stated": {**_SHARES, "counting": "stated"},
        "of one district": {"where": {"district": "north"}},
    },
    "runoff": {"instant runoff": {"rule": "instant_runoff"}},
    "stv": {"STV for four seats": {"rule": "stv", "seats": 4}},
}
_FITS = {"refits": "thurstone", "mallows": "mallows", "luce": "plackett-luce"}
_TARGET = {"scope": "voters", "confidence": 0.999}
_SHARE_WITH_ATTRIBUTES, _SHARE_ABANDONED = 25, 50
_ATTRIBUTES, _ANSWERS = 10, 20
# Further tallies are timed so often, or until they have taken so many milliseconds.
_ADDED, _REVOTES, _ENOUGH = 9, 3, 3000


def _vote(client: Client, poll_id: str, order: list[str], voter_id: str) -> None:
    tags = {"district": "north" if order[0] < order[1] else "south"}
    client.rank(lambda query: serving.best(order, query), poll_id, voter_id, tags=tags)


def _create(client: Client, poll_id: str, questions: int, target: bool) -> Ints:
    """Makes a poll of real sessions, and returns their voters' rankings."""
    settings = Settings(goal=Goal(max_questions=questions)) if questions else None
    client.create_poll(
        poll_id, crowd.IDS, refit=_MANUAL, settings=settings, target=_TARGET if target else None
    )
    orders = crowd.orders(_REAL_VOTERS, 0)
    for at, order in enumerate(orders.tolist()):
        _vote(client, poll_id, [crowd.IDS[number] for number in order], f"{at:016x}")
        if at == _REAL_VOTERS // 5:
            client.fit_prior(poll_id)
    return orders


def _relabelled(real_orders: Ints, entries: list[Entry]) -> Iterator[None]:
    """At each step, gives the sessions the answers of other voters."""
    parts = [part for one in entries for part in (one.ballots[0].statements, one.session.result)]
    tokens = np.concatenate([np.array(part, np.int64) for part in parts])
    ends = np.cumsum([len(part) for part in parts]).tolist()
    whose = np.repeat(np.arange(len(parts)) // 2, [len(part) for part in parts])
    places = np.argsort(real_orders)[whose, tokens >> LINK_BITS]
    for turn in itertools.count(1):
        relabelled = crowd.orders(_REAL_VOTERS, turn)[whose, places] << LINK_BITS
        said = (relabelled | tokens & LINK_MASK).tolist()
        for part, end in zip(parts, ends, strict=True):
            part[:] = said[end - len(part) : end]
        yield


def _other_stakeholders(entries: list[Entry]) -> Iterator[None]:
    """At each step, gives the ballots of `calls.electorate` the answers of other voters."""
    world = ReferencePopulation.of(_ATTRIBUTES, np.random.default_rng(0))
    rng = np.random.default_rng(1)
    while True:
        answers = world.random_answers(world.voters(len(entries), rng), _ANSWERS, rng)
        for entry, own in zip(entries, answers, strict=True):
            entry.ballots[0].values = own.tobytes()
        yield


async def _multiply(
    url: str, poll_id: str, voters: int, vary: Callable[[list[Entry]], Iterator[None]]
) -> None:
    context, space = Context(Location(url)), records.poll_space(poll_id)
    keys = await context.store.log(space, 0, 2 * _REAL_VOTERS)
    keys = [key for key in keys if key.startswith(records.ENTRY)]
    entries = records.decoded(Entry, await context.store.get(space, keys))
    first = records.voter_key(entries[0].ballots[0].voter_id)
    (voter,) = records.decoded(Voter, await context.store.get(space, [first]))
    transaction, writing = Transaction(context, space), asyncio.ensure_future(asyncio.sleep(0))
    for turn, _ in zip(range(1, voters // _REAL_VOTERS), vary(entries), strict=False):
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


def _after_votes(client: Client, poll_id: str, tally: Callable[[], object]) -> None:
    added, again, voter_id = list[float](), list[float](), ""
    for times, count in ((added, _ADDED), (again, _REVOTES)):
        for order in crowd.rankings(count, seed=count):
            voter_id = os.urandom(8).hex() if times is added else voter_id
            _vote(client, poll_id, order, voter_id)
            times.append(_milliseconds(tally))
            if sum(times) > _ENOUGH:
                break
    same = statistics.median(_milliseconds(tally) for _ in range(9))
    print(
        f"  after one more voter: {statistics.median(added):.0f} ms (at most {max(added):.0f}); "
        f"after a revote {statistics.median(again):.0f} ms; unchanged {same:.1f} ms"
    )


def tallies(url: str, poll_id: str, requests: dict[str, dict[str, Any]]) -> None:
    with service(url) as server, Client(server.address) as client:
        for at, (name, options) in enumerate(requests.items()):
            tally = partial(client.tally, poll_id, **options)
            _first(f"{'Then' if at else 'First tally,'} {name}", url, server, tally)
            if named := len(tally().progress.voters_to_ask):
                print(f"  It names {named} voters to ask.")
            _after_votes(client, poll_id, tally)


def refits(url: str, poll_id: str, family: str) -> None:
    with service(url) as server, Client(server.address) as client:
        # The poll keeps its default prior, under which its answers are timed.
        fit = partial(client.fit_prior, poll_id, family=family, validate_only=family != "thurstone")
        _first(f"First refit, {family}", url, server, fit)
        _first("The next", url, server, fit)


def attributes(url: str, voters: int) -> None:
    with service(url) as server, Client(server.address) as client:
        calls.electorate(client, _REAL_VOTERS)
        client.fit_prior("voters")
    uvloop.run(_multiply(url, "voters", voters, _other_stakeholders))
    with service(url) as server, Client(server.address) as client:
        fit = partial(client.fit_prior, "voters")
        _first(f"A refit of {voters:,} voters with attributes", url, server, fit)
        client.delete_poll("voters")


def abandoned(url: str, sessions: int) -> None:
    poll_id, budget = "abandoned", Settings(goal=Goal(max_questions=12))

    def leave(order: list[str], voter_id: str) -> None:
        session = client.start_session(poll_id, voter_id).session
        for _ in range(3):
            session = client.answer(session, serving.best(order, session.query))

    with service(url) as server, Client(server.address) as client:
        client.create_poll(poll_id, crowd.IDS, refit=_MANUAL, settings=budget)
        for at, order in enumerate(crowd.rankings(_REAL_VOTERS, 0)):
            leave(order, f"{at:016x}")
        vary = partial(_relabelled, crowd.orders(_REAL_VOTERS, 0))
        uvloop.run(_multiply(url, poll_id, sessions, vary))
        tally = partial(client.tally, poll_id)
        _first(f"First tally of {sessions:,} abandoned sessions", url, server, tally)
        for order in crowd.rankings(_REVOTES, 1):
            leave(order, os.urandom(8).hex())
            _first("  after one more", url, server, tally)
        client.delete_poll(poll_id)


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
    parser.add_argument("--target", action="store_true")
    parser.add_argument("--redis-url")
    parser.add_argument("parts", nargs="*", default=[*_TALLIES, *_FITS, "answers"])
    options = parser.parse_args()
    kind = f"{options.questions} questions" + ", a target" * options.target
    large, small = f"{options.voters} voters, {kind}", f"a few voters, {kind}"
    with nullcontext(options.redis_url) if options.redis_url else redis_server() as url:
        with service(url) as server, Client(server.address) as client:
            known = {poll.id for poll in client.list_polls()}
            if small not in known:
                _create(client, small, options.questions, options.target)
            if large not in known and set(options.parts) - {"attributes", "abandoned"}:
                began, before = time.perf_counter(), used_memory(url)
                orders = _create(client, large, options.questions, options.target)
                uvloop.run(_multiply(url, large, options.voters, partial(_relabelled, orders)))
                size, seconds = (used_memory(url) - before) / 1e9, time.perf_counter() - began
                print(f"Built in {seconds:.0f} s. It takes {size:.2f} GB of Redis.")
            # Compiles whatever has not been yet.
            client.tally(small, scope="population")
            client.fit_prior(small)
        for part in options.parts:
            if part in _TALLIES:
                tallies(url, large, _TALLIES[part])
            elif part in _FITS:
                refits(url, large, _FITS[part])
            elif part == "attributes":
                attributes(url, options.voters // _SHARE_WITH_ATTRIBUTES)
            elif part == "abandoned":
                abandoned(url, options.voters // _SHARE_ABANDONED)
        if "answers" in options.parts and not options.questions:
            uvloop.run(answers(url, [small, large]))
            shard(url, large)


if __name__ == "__main__":
    main()
