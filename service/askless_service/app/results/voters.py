"""What a poll holds on one voter, and erasing all of it."""

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.ballots import casting, voters
from askless_service.app.ballots.conversion import cast_ballots
from askless_service.app.ballots.reading import ballots_in
from askless_service.app.ballots.tags import unpacked
from askless_service.app.records.records_pb2 import Entry
from askless_service.app.results.reliability import reliability_of
from askless_service.app.results.utilities import numbers_of
from askless_service.app.results.voter_models import model_of
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import NotFoundError, quote
from askless_service.app.sessions.state import session_in
from askless_service.app.sessions.view import view
from askless_service.app.voter_models import kept, models
from askless_service.store.overdraft import even_if_full


async def get_voter(context: Context, request: pb.GetVoterRequest) -> pb.GetVoterResponse:
    poll, transaction, voter = await voters.open_voter(context, request.poll_id, request.voter_id)
    if not voter.entries:
        raise NotFoundError("VOTER_NOT_FOUND", f"The poll has no voter {quote(request.voter_id)}.")
    response = pb.GetVoterResponse()
    counted = {
        key: transaction.get(Entry, key) or Entry() for key in casting.counted_keys(poll, voter)
    }
    for key, entry in counted.items():
        response.ballots.extend(ballots_in(poll, key, entry))
    entries = {key: transaction.get(Entry, key) or Entry() for key in voter.entries}
    estimated = casting.counted_entries(poll, entries)
    said = [cast for entry in estimated.values() for cast in cast_ballots(entry, True)]
    if (reliability := await reliability_of(context, poll, said)) is not None:
        response.reliability = reliability
    for key, entry in estimated.items():
        if key not in counted:
            response.unfinished_ballots.extend(ballots_in(poll, key, entry, unfinished=True))
    if casts := models.casts_in(counted.values()):
        response.utilities.update((await numbers_of(context, poll, [casts]))[0].utilities)
        response.tags.update(unpacked(casts[-1][0].tags))
    if poll.roster.attributes and (model := await model_of(context, poll, request.voter_id)):
        response.model.CopyFrom(model)
    for key in voter.entries:
        if session := session_in(transaction, poll, key):
            response.sessions.append(view(session))
    return response


@even_if_full
async def delete_voter(context: Context, request: pb.DeleteVoterRequest) -> pb.DeleteVoterResponse:
    response = await voters.delete_voter(context, request)
    # Afterwards, as a decision that is being made until then may still count the voter.
    await kept.erase_voter(context, records.poll_space(request.poll_id), request.voter_id)
    return response
