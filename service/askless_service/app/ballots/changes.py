"""Reading a poll voter by voter, so that what was worked out from it can follow its changes.

Take `events.newest`, then read the holdings of `all_owners`. Later, `events.changed_since` gives
the keys of changed entries. Drop every holding that has one of those keys, and read again its
voter and the `owners_of` the keys. Reading a holding twice does no harm.
"""

from collections.abc import AsyncIterator, Iterable, Sequence
from typing import NamedTuple

from askless_service.app import records
from askless_service.app.ballots import casting
from askless_service.app.ballots.by_voter import pages_of
from askless_service.app.ballots.conversion import Cast, cast_ballots
from askless_service.app.ballots.reading import entries
from askless_service.app.polls.state import PollState
from askless_service.app.records import decoded
from askless_service.app.records.records_pb2 import Entry, StatedModel, Voter
from askless_service.app.runtime.context import Context

# A voter's id, or the keys of anonymous entries that must be read together.
Owner = str | tuple[bytes, ...]

# Entries that take a few milliseconds to fetch and parse.
_AT_ONCE = 200


class Holding(NamedTuple):
    """What counts for one voter: `ballots`, oldest first, and what they `stated` of their model.

    `keys` are those of the entries behind it.
    """

    voter_id: str
    keys: tuple[bytes, ...]
    ballots: list[Cast]
    stated: StatedModel | None = None


async def all_owners(context: Context, poll: PollState) -> dict[Owner, int]:
    """Whose the poll's entries are, and how many ballots each has cast."""
    return await _owners(entries(context, poll))


async def owners_of(context: Context, poll: PollState, keys: Iterable[bytes]) -> dict[Owner, int]:
    """Whose these entries now are, and how many ballots each has in them."""
    return await _owners(pages_of(context, poll, sorted(keys)))


async def _owners(pages: AsyncIterator[list[tuple[bytes, Entry]]]) -> dict[Owner, int]:
    owners, erased = dict[Owner, int](), dict[bytes, list[bytes]]()
    async for page in pages:
        for key, entry in page:
            first = entry.ballots[0] if entry.ballots else None
            if voter_id := first.voter_id if first else entry.stated.voter_id:
                owners[voter_id] = owners.get(voter_id, 0) + 1
            elif first and first.erased_voter_id:
                erased.setdefault(first.erased_voter_id, []).append(key)
            elif any(cast_ballots(entry)):
                owners[key,] = len(entry.ballots)
    return owners | {tuple(keys): len(keys) for keys in erased.values()}


async def read_holdings(
    context: Context, poll: PollState, owners: Sequence[Owner], latest: int = 0
) -> list[Holding]:
    """Those of the owners who have anything that counts. An anonymous entry may give many.

    If `latest` is set, a named voter's holding has only so many of their ballots.
    """
    named, keys_of = [owner for owner in owners if isinstance(owner, str)], {}
    for first in range(0, len(named), _AT_ONCE):
        some = named[first : first + _AT_ONCE]
        raws = await context.store.get(poll.space, list(map(records.voter_key, some)))
        for voter_id, voter in zip(some, decoded(Voter, raws), strict=True):
            counted = casting.counted_keys(poll, voter)[-latest:]
            keys_of[voter_id] = (*counted, *filter(None, [voter.stated]))
    each = [keys_of[owner] if isinstance(owner, str) else owner for owner in owners]
    found: dict[bytes, Entry] = {}
    async for page in pages_of(context, poll, [key for keys in each for key in keys]):
        found.update(page)
    holdings = []
    for owner, keys in zip(owners, each, strict=True):
        ballots = [cast for key in keys for cast in cast_ballots(found[key])]
        if isinstance(owner, str):
            stated = found[keys[-1]].stated if keys else StatedModel()
            if (says := bool(stated.effects or stated.limits)) or ballots:
                holdings.append(Holding(owner, keys, ballots, stated if says else None))
        elif ballots and ballots[0][0].erased_voter_id:
            holdings.append(Holding("", keys, sorted(ballots, key=lambda cast: cast[0].sequence)))
        else:
            holdings += (Holding("", keys, [cast]) for cast in ballots)
    return holdings
