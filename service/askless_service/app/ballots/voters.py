"""Finding all of one voter's entries, and erasing them."""

import secrets

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.ballots import casting, staging, tags
from askless_service.app.ballots.reading import listed_casts
from askless_service.app.polls import events, refit_schedule
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import Transaction, retrying
from askless_service.app.records.records_pb2 import Entry, Receipt, Voter
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.store.overdraft import even_if_full

# A prior of this many voters tells next to nothing of one. After an erasure it may serve until a
# fit that began later is done, so that a large poll is not left without any.
CROWD = 100


async def open_voter(
    context: Context, poll_id: str, voter_id: str
) -> tuple[PollState, Transaction, Voter]:
    """A voter's record, which is empty if they are unknown, with all their entries read."""
    limits.check_id("voter_id", voter_id)
    poll, transaction = await open_poll(
        context, poll_id, records.voter_key(voter_id), records.CHANGES, records.VOTERS
    )
    voter = casting.voter_of(transaction, voter_id)
    await transaction.read(*voter.entries)
    return poll, transaction, voter


@even_if_full
@retrying
async def delete_voter(context: Context, request: pb.DeleteVoterRequest) -> pb.DeleteVoterResponse:
    limits.check_id("voter_id", request.voter_id)
    poll, _ = await open_poll(context, request.poll_id)
    # First, so that whatever an import commits meanwhile is found among the voter's entries.
    await staging.erase_voter(context, poll.space, request.voter_id)
    poll, transaction, voter = await open_voter(context, request.poll_id, request.voter_id)
    if not voter.entries:
        # This may be the repeat of a call that was cut off before it could ask for the refit.
        await refit_schedule.remind(context, poll, transaction.counters[records.CHANGES])
        return pb.DeleteVoterResponse()
    entries = {key: transaction.get(Entry, key) or Entry() for key in voter.entries}
    kept = casting.counted_entries(poll, entries) if poll.head.closed else {}
    anonymous = {key: _anonymous(entry) for key, entry in kept.items()}
    # Several ballots of one voter must go on counting as one voter's.
    erased_voter_id = secrets.token_bytes(12) if len(kept) > 1 else b""
    sequence = 0
    for entry in anonymous.values():
        sequence += not entry.ballots[0].unfinished
        entry.ballots[0].erased_voter_id, entry.ballots[0].sequence = erased_voter_id, sequence
    for key in voter.entries:
        transaction.delete(records.stated_prior_key(key))
        transaction.put(key, anonymous.get(key, Entry()))
        events.note_change(transaction, key)
        if receipt := entries[key].receipt:
            transaction.put(records.RECEIPT + receipt, Receipt())
    events.record(transaction, pb.EVENT_TYPE_VOTER_ERASED)
    transaction.delete(records.voter_key(request.voter_id))
    await tags.forget_voter(transaction, request.voter_id)
    # A ballot that was cast once, even if withdrawn since, may have shaped a prior, and any
    # answer an aim.
    shaped = voter.sequence or (
        poll.config.HasField("target") or any(entry.session.aimed for entry in entries.values())
    )
    if shaped:
        transaction.count(-1 if voter.cast and not kept else 0, 1)
        crowded = min(poll.head.status.ballots_used, transaction.counters[records.VOTERS]) >= CROWD
        poll.drop_priors(transaction, before=poll.head.prior_version + (not crowded))
        if not crowded:
            poll.head.status.ballots_used = 0
        poll.head.stale = True
    # Whatever is being worked out from what they said must now start again.
    if shaped or voter.stated:
        poll.head.erasures += 1
        transaction.put(records.HEAD, poll.head)
    await refit_schedule.commit(transaction, poll)
    return pb.DeleteVoterResponse()


def _anonymous(entry: Entry) -> Entry:
    """The entry's ballot, without its voter's id, tags or session."""
    for ballot, said in listed_casts(entry, unfinished=True):
        ballot.statements[:], ballot.voter_id = said[:], ""
        ballot.ClearField("cast_time")
        ballot.ClearField("tags")
    return Entry(ballots=entry.ballots)
