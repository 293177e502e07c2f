"""The cast ballots that count, voter by voter, in memory that does not grow with the poll."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from askless_service.app import records
from askless_service.app.ballots import casting
from askless_service.app.ballots.conversion import Cast, cast_ballots
from askless_service.app.polls.state import PollState
from askless_service.app.records import decoded, decoded_aside
from askless_service.app.records.records_pb2 import Entry, Voter
from askless_service.app.runtime.context import Context

Page = list[tuple[bytes, Entry]]

# Entries that take a few milliseconds to fetch and parse.
_AT_ONCE = 200


class VoterBallots(NamedTuple):
    """One voter's `ballots`, oldest first. Pages that have these `keys` would give them again."""

    keys: list[bytes]
    ballots: list[Cast]


async def pages_of(context: Context, poll: PollState, keys: list[bytes]) -> AsyncIterator[Page]:
    """These entries, some at a time, each with its key."""
    for first in range(0, len(keys), _AT_ONCE):
        some = keys[first : first + _AT_ONCE]
        raws = await context.store.get(poll.space, some)
        yield list(zip(some, await decoded_aside(Entry, raws), strict=True))


async def voters_in(
    context: Context, poll: PollState, pages: AsyncIterator[Page]
) -> AsyncIterator[list[VoterBallots]]:
    """The voters of these entries, some at a time.

    A named voter comes with the oldest ballot that they have cast, and so only once even if they
    vote meanwhile. The erased have no record that lists their entries, and come last.
    """
    erased: dict[bytes, list[bytes]] = {}
    async for page in pages:
        found, named = list[VoterBallots](), dict[bytes, Cast]()
        for key, entry in page:
            for cast in cast_ballots(entry):
                if cast[0].voter_id:
                    named[key] = cast
                elif cast[0].erased_voter_id:
                    erased.setdefault(cast[0].erased_voter_id, []).append(key)
                else:
                    found.append(VoterBallots([key], [cast]))
        keys = [records.voter_key(ballot.voter_id) for ballot, _ in named.values()]
        voters = decoded(Voter, await context.store.get(poll.space, keys))
        counted = {
            key: casting.counted_keys(poll, voter)
            for key, voter in zip(named, voters, strict=True)
            if voter.cast and voter.entries[min(voter.cast)] == key
        }
        others = [key for own in counted.values() for key in own if key not in named]
        named |= await _casts(context, poll, others)
        for first, own in counted.items():
            if ballots := [named[key] for key in own if key in named]:
                found.append(VoterBallots([first], ballots))
        yield found
    each = list(erased.values())
    for start in range(0, len(each), _AT_ONCE):
        some = each[start : start + _AT_ONCE]
        casts = await _casts(context, poll, [key for own in some for key in own])
        cast_by = ([casts[key] for key in own if key in casts] for own in some)
        yield list(map(VoterBallots, some, (casting.counted_casts(poll, own) for own in cast_by)))


async def _casts(context: Context, poll: PollState, keys: list[bytes]) -> dict[bytes, Cast]:
    return {
        key: cast
        async for page in pages_of(context, poll, keys)
        for key, entry in page
        for cast in cast_ballots(entry)
    }
