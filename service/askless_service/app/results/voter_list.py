"""A poll's voters, a page at a time."""

import asyncio

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.ballots import casting, reading
from askless_service.app.ballots.conversion import cast_ballots
from askless_service.app.ballots.tags import unpacked
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import decoded
from askless_service.app.records.records_pb2 import Entry, Voter
from askless_service.app.results.reliability import reliability_of
from askless_service.app.results.utilities import numbers_of
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.context import Context

_MOST_IN_A_PAGE = 1000
# A page ends early after this long, as a voter of a long list can take a good part of it.
_PAGE_SECONDS = 5.0
# Voters who are worked out together share a round trip to the store: up to 25 on a short list.
_UTILITIES_AT_ONCE, _FEWEST_COUNTED = 500, 20


async def list_voters(context: Context, request: pb.ListVotersRequest) -> pb.ListVotersResponse:
    """Each named voter with a ballot comes where the log has the oldest that they have cast."""
    size = limits.page_size(request.page_size, _MOST_IN_A_PAGE)
    poll, _ = await open_poll(context, request.poll_id)
    start, _ = poll.read_page_token(request.page_token)
    response, position, room = pb.ListVotersResponse(), start, reading.PAGE_BYTES
    deadline = context.clock() + _PAGE_SECONDS
    together = max(_UTILITIES_AT_ONCE // max(len(poll.roster), _FEWEST_COUNTED), 1)
    async for page in reading.entries(context, poll, start):
        firsts = await _voters_by_first_ballot(context, poll, page)
        waiting = [key for key, _ in page if key in firsts]
        ready: dict[bytes, list[pb.VoterSummary]] = {}
        for key, _ in page:
            if key in firsts:
                if len(response.voters) == size or room < 0 or context.clock() > deadline:
                    response.next_page_token = poll.page_token(position, 0)
                    return response
                if not ready:
                    count = min(together, size - len(response.voters))
                    some, waiting = waiting[:count], waiting[count:]
                    found = (_summary(context, poll, firsts[one]) for one in some)
                    ready = dict(zip(some, await asyncio.gather(*found), strict=True))
                response.voters.extend(ready.pop(key))
                room -= sum(voter.ByteSize() for voter in response.voters[-1:])
            position += 1
        if position - start >= reading.MOST_SCANNED:
            response.next_page_token = poll.page_token(position, 0)
            break
    return response


async def _voters_by_first_ballot(
    context: Context, poll: PollState, page: list[tuple[bytes, Entry]]
) -> dict[bytes, Voter]:
    ids = {ballot.voter_id for _, entry in page for ballot in entry.ballots[:1]} - {""}
    raws = await context.store.get(poll.space, list(map(records.voter_key, ids)))
    return {voter.entries[min(voter.cast)]: voter for voter in decoded(Voter, raws) if voter.cast}


async def _summary(context: Context, poll: PollState, voter: Voter) -> list[pb.VoterSummary]:
    """One, or none if the voter has just been erased."""
    heavy.check(records=len(voter.entries))
    found = decoded(Entry, await context.store.get(poll.space, voter.entries[:]))
    entries = dict(zip(voter.entries, found, strict=True))
    ballots = [
        cast for key in casting.counted_keys(poll, voter) for cast in cast_ballots(entries[key])
    ]
    if not (ballots and (last := ballots[-1][0]).voter_id):
        return []
    numbers = await numbers_of(context, poll, ballots)
    estimated = casting.counted_entries(poll, entries).values()
    said = [cast for entry in estimated for cast in cast_ballots(entry, True)]
    reliability, tags = await reliability_of(context, poll, said), unpacked(last.tags)
    return [
        pb.VoterSummary(id=last.voter_id, tags=tags, reliability=reliability, **numbers._asdict())
    ]
