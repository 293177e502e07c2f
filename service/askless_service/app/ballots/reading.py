"""Reading a poll's ballots: a page for a caller, or its whole log."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from itertools import islice

import numpy as np

from askless.v1 import poll_pb2 as pb
from askless.v1.ballot_pb2 import Ballot
from askless_service.app import records
from askless_service.app.ballots import casting
from askless_service.app.ballots.answers import answers_in
from askless_service.app.ballots.conversion import Cast, cast_ballots, to_ballot
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import decoded, decoded_aside, session_ids, times
from askless_service.app.records.records_pb2 import Entry, Voter
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.context import Context
from askless_service.engine.evidence import resolved

PAGE_BYTES = limits.PAGE_BYTES
_ENTRIES_AT_ONCE = 200
MOST_SCANNED = 20_000
# Entries differ a thousandfold in size, so each read takes as many as would have filled this many
# bytes in the read before.
_READ_BYTES, _FIRST_READ = 2**19, 50


async def raw_entries(
    context: Context, poll: PollState, start: int, most: int
) -> AsyncIterator[tuple[list[bytes], list[bytes | None]]]:
    """The poll's log from a position on: some keys at a time, and the records that they have."""
    step = min(most, _FIRST_READ)
    while keys := await context.store.log(poll.space, start, step):
        raws = await context.store.get(poll.space, keys)
        yield keys, raws
        start += len(keys)
        step = min(most, 1 + _READ_BYTES * len(keys) // (_bytes_of(raws) + 1))


def _bytes_of(raws: list[bytes | None]) -> int:
    return sum(map(len, filter(None, raws)))


async def entries(
    context: Context, poll: PollState, start: int = 0, step: int = _ENTRIES_AT_ONCE
) -> AsyncIterator[list[tuple[bytes, Entry]]]:
    """The poll's log from a position on, some entries at a time, each with its key."""
    async for keys, found in raw_entries(context, poll, start, step):
        pairs = zip(keys, found, strict=True)
        raws = [raw if key.startswith(records.ENTRY) else None for key, raw in pairs]
        yield list(zip(keys, await decoded_aside(Entry, raws), strict=True))


def listed_casts(entry: Entry, unfinished: bool = False) -> Iterator[Cast]:
    """`cast_ballots` with conflicts resolved, as a list loses the answers' order."""
    for stored, said in cast_ballots(entry, unfinished):
        may_conflict = entry.HasField("session") and not (entry.session.exact or stored.fallible)
        yield stored, resolved(np.array(said, np.int64)).tolist() if may_conflict else said


def ballots_in(
    poll: PollState, key: bytes, entry: Entry, skip: int = 0, unfinished: bool = False
) -> Iterator[Ballot]:
    """An entry's cast ballots, and if asked its `unfinished` ones, as callers see them."""
    for cast in islice(listed_casts(entry, unfinished), skip, None):
        ballot = to_ballot(*cast, poll.roster)
        if cast_time := times.cast_time(entry, cast[0]):
            times.set_time(ballot.cast_time, cast_time)
        if entry.HasField("session"):
            ballot.session_id = session_ids.session_id(poll.space, key)
            ballot.questions = len(entry.session.query_nonces) - bool(entry.session.pending)
            if entry.session.HasField("consistency"):
                ballot.consistency = entry.session.consistency
        yield ballot


async def list_ballots(context: Context, request: pb.ListBallotsRequest) -> pb.ListBallotsResponse:
    size = limits.page_size(request.page_size, limits.BALLOTS_IN_A_BATCH)
    poll, _ = await open_poll(context, request.poll_id)
    # A position in the log, and how many of that entry's ballots were already listed.
    start, skip = poll.read_page_token(request.page_token)
    unfinished = request.include_unfinished
    response, position, room = pb.ListBallotsResponse(), start, PAGE_BYTES
    async for page in entries(context, poll, start, min(size + 1, _ENTRIES_AT_ONCE)):
        replaced = await _replaced(context, poll, page, unfinished)
        for key, entry in page:
            if key.startswith(records.RECEIPT):
                response.import_starts.append(len(response.ballots))
            for ballot in [] if key in replaced else ballots_in(poll, key, entry, skip, unfinished):
                if request.include_answers and entry.HasField("session"):
                    ballot.answers.extend(
                        await asyncio.to_thread(list, answers_in(entry, poll.roster))
                    )
                room -= ballot.ByteSize()
                heavy.check(size=PAGE_BYTES - room, records=len(response.ballots))
                if len(response.ballots) == size or (room < 0 and response.ballots):
                    response.next_page_token = poll.page_token(position, skip)
                    return response
                response.ballots.append(ballot)
                skip += 1
            position, skip = position + 1, 0
            if len(entry.ballots) > 1:
                await asyncio.sleep(0)
        if position - start >= MOST_SCANNED:
            response.next_page_token = poll.page_token(position, 0)
            break
    return response


async def _replaced(
    context: Context, poll: PollState, page: list[tuple[bytes, Entry]], unfinished: bool
) -> set[bytes]:
    """The keys of the page's ballots that later ones have replaced."""
    named = {
        key: ballot
        for key, entry in page
        if len(entry.ballots) == 1 and entry.ballots[0].voter_id
        for ballot, _ in cast_ballots(entry, unfinished)
    }
    ids = list({ballot.voter_id for ballot in named.values()})
    voters = decoded(Voter, await context.store.get(poll.space, list(map(records.voter_key, ids))))
    counted = {id_: casting.counted_keys(poll, one) for id_, one in zip(ids, voters, strict=True)}
    replaced = set(named).difference(*counted.values())
    # Only the oldest of a voter's counted ballots can be one that replaces.
    left = {key: counted[one.voter_id][:1] for key, one in named.items() if one.unfinished}
    keys = list({key for oldest in left.values() for key in oldest})
    found = dict(zip(keys, decoded(Entry, await context.store.get(poll.space, keys)), strict=True))
    for key, oldest in left.items():
        ballots = [named[key], *(ballot for one in oldest for ballot in found[one].ballots)]
        if key in casting.counted_of([key, *oldest][: len(ballots)], ballots, poll.accumulates):
            replaced.remove(key)
    return replaced
