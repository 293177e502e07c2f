"""SetVoterModel, and one voter's model as people read it."""

import asyncio
import secrets

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.ballots import casting, changes
from askless_service.app.polls import events
from askless_service.app.polls.state import PollState, open_poll, read_prior
from askless_service.app.records import retrying, session_ids
from askless_service.app.records.records_pb2 import Entry, StatedModel
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.voter_models import models, stated
from askless_service.app.voter_models.descriptions import describe
from askless_service.app.voter_models.population import population_of


async def set_voter_model(
    context: Context, request: pb.SetVoterModelRequest
) -> pb.SetVoterModelResponse:
    limits.check_id("voter_id", request.voter_id)
    poll = await _store(context, request)
    return pb.SetVoterModelResponse(model=await model_of(context, poll, request.voter_id))


@retrying
async def _store(context: Context, request: pb.SetVoterModelRequest) -> PollState:
    """The word is an entry of the voter's, so that exports and erasures find it."""
    voter_key = records.voter_key(request.voter_id)
    poll, transaction = await open_poll(context, request.poll_id, voter_key)
    models.require_attributes(poll)
    word = await asyncio.to_thread(
        stated.checked, request.effects, request.limits, poll.roster.attributes
    )
    poll.check_open()
    voter = casting.voter_of(transaction, request.voter_id)
    if not voter.stated:
        if word == StatedModel():
            return poll
        voter.stated = session_ids.entry_key(secrets.token_bytes(session_ids.SECRET_BYTES))
        voter.entries.append(voter.stated)
        transaction.put(voter_key, voter)
        transaction.append(voter.stated)
    await transaction.read(voter.stated)
    word.voter_id = request.voter_id
    if transaction.get(Entry, voter.stated) != (entry := Entry(stated=word)):
        transaction.put(voter.stated, entry)
        events.note_change(transaction, voter.stated)
        await transaction.commit()
    return poll


async def model_of(context: Context, poll: PollState, voter_id: str) -> pb.VoterModel | None:
    """What was learnt of a voter, under their own word. None if there is neither."""
    holdings = await changes.read_holdings(context, poll, [voter_id], models.LATEST_BALLOTS)
    if not holdings:
        return None
    (holding,), stored = holdings, await read_prior(context, poll, poll.usable_prior())

    def described() -> pb.VoterModel | None:
        model, comparisons = models.model_of(poll, population_of(poll, stored), holding.ballots)
        found = describe(poll, model, stored.prior.version, comparisons) if comparisons else None
        if holding.stated:
            found = found or pb.VoterModel()
            stated.overlay(found, holding.stated, poll.roster.attributes)
        return found

    return await asyncio.to_thread(described)
