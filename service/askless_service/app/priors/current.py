"""The prior that a poll has now."""

from askless.v1 import poll_pb2 as pb
from askless.v1.prior_pb2 import Prior
from askless_service.app.polls.state import open_poll, read_prior
from askless_service.app.records import retrying
from askless_service.app.runtime.context import Context
from askless_service.app.voter_models.descriptions import describe_average
from askless_service.store.base import ConflictError


@retrying
async def get_prior(context: Context, request: pb.GetPriorRequest) -> pb.GetPriorResponse:
    poll, _ = await open_poll(context, request.poll_id)
    if not (version := poll.usable_prior()):
        return pb.GetPriorResponse(prior=Prior(alternative_ids=poll.roster.offered_ids))
    stored = await read_prior(context, poll, version)
    if stored.prior.version != version:
        raise ConflictError
    response = pb.GetPriorResponse(prior=stored.prior)
    if stored.HasField("population"):
        response.average_voter.CopyFrom(describe_average(poll, stored))
    return response
