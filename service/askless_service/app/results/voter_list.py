"""A poll's voters, a page at a time."""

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
from askless_service.app.voter_models import models

_MOST_IN_A_PAGE = 1000
# A page ends early after this long, as a voter of a long list can take a good part of it.
_PAGE_SECONDS = 5.0
# Voters who are worked out together share a round trip to the store, and one to a thread.
_UTILITIES_AT_ONCE, _FEWEST_COUNTED = 1000, 20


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
        ready: dict[bytes, pb.VoterSummary | None] = {}
        for key, _ in page:
            if key in firsts:
                if len(response.voters) == size or room < 0 or context.clock() > deadline:
                    response.next_page_token = poll.page_token(position, 0)
                    return response
                if not ready:
                    count = min(together, size - len(response.voters))
                    some, waiting = waiting[:count], waiting[count:]
                    found = await _summaries(context, poll, [firsts[one] for one in some])
                    ready = dict(zip(some, found, strict=True))
                response.voters.extend(filter(None, [ready.pop(key)]))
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


async def _summaries(
    context: Context, poll: PollState, voters: list[Voter]
) -> list[pb.VoterSummary | None]:
    """None for a voter who has just been erased."""
    keys = [key for voter in voters for key in voter.entries]
    heavy.check(records=len(keys))
    entries = dict(
        zip(keys, decoded(Entry, await context.store.get(poll.space, keys)), strict=True)
    )
    counted = [
        models.casts_in(entries[key] for key in casting.counted_keys(poll, one)) for one in voters
    ]
    named = [at for at, ballots in enumerate(counted) if ballots and ballots[-1][0].voter_id]
    found: list[pb.VoterSummary | None] = [None] * len(voters)
    all_numbers = await numbers_of(context, poll, [counted[at] for at in named])
    for at, numbers in zip(named, all_numbers, strict=True):
        own, last = {key: entries[key] for key in voters[at].entries}, counted[at][-1][0]
        estimated = casting.counted_entries(poll, own).values()
        said = [cast for entry in estimated for cast in cast_ballots(entry, True)]
        reliability, tags = await reliability_of(context, poll, said), unpacked(last.tags)
        found[at] = pb.VoterSummary(
            id=last.voter_id, tags=tags, reliability=reliability, **numbers._asdict()
        )
    return found
