"""The prior that a poll has now."""

import asyncio

from askless.v1 import poll_pb2 as pb
from askless.v1.elicitation_pb2 import FitPriorRequest
from askless.v1.prior_pb2 import Prior as PriorMessage
from askless_service.app.polls.state import PollState, open_poll, read_prior
from askless_service.app.polls.targets import target_of
from askless_service.app.priors import conversion, fits
from askless_service.app.priors.aims import engine_aim
from askless_service.app.priors.tag_effects import Membership, informed
from askless_service.app.records import retrying
from askless_service.app.records.records_pb2 import StoredPrior
from askless_service.app.runtime import heavy
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.voter_models.descriptions import describe_average
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.target import Target
from askless_service.store.base import ConflictError

# By the poll's incarnation, the prior's version and a voter's groups: the prior, and its ids.
_PRIORS = CacheSpec[tuple[bytes, int, Membership], tuple[Prior, list[str]]](mebibytes=32)
# By the poll's incarnation, its revision and the prior's version.
_AIMS = CacheSpec[tuple[bytes, int, int], Aim](mebibytes=8)


@retrying
async def get_prior(context: Context, request: pb.GetPriorRequest) -> pb.GetPriorResponse:
    poll, _ = await open_poll(context, request.poll_id)
    stored, ballots = StoredPrior(), 0
    if request.fresh:
        asked = FitPriorRequest(poll_id=request.poll_id)
        fit = await context.workers.run(fits.fit_poll, context.location, asked, False)
        # The fit may have read a later definition, with more attributes.
        poll, _ = await open_poll(context, request.poll_id)
        stored, ballots = fit.stored, fit.response.ballots_used
    elif version := poll.usable_prior():
        stored, ballots = await read_prior(context, poll, version), poll.head.status.ballots_used
        if stored.prior.version != version:
            raise ConflictError
        heavy.check(size=stored.prior.ByteSize())
    if not stored.ListFields():
        return pb.GetPriorResponse(prior=PriorMessage(alternative_ids=poll.roster.offered_ids))
    response = pb.GetPriorResponse(prior=stored.prior, ballots_used=ballots)
    if stored.HasField("population"):
        response.average_voter.CopyFrom(await asyncio.to_thread(describe_average, poll, stored))
    return response


async def fitted_prior(
    context: Context, poll: PollState, version: int, ids: list[str], groups: Membership = ()
) -> Prior | None:
    """The poll's prior over these of its alternatives for a member of `groups`, if it has one."""
    stored = await read_prior(context, poll, version)
    if not (message := stored.prior).WhichOneof("model"):
        return None

    async def decode() -> tuple[tuple[Prior, list[str]], int]:
        known = message.alternative_ids[:]
        prior = await asyncio.to_thread(conversion.to_engine, message, known)
        if groups:
            prior = await asyncio.to_thread(informed, prior, stored.tag_effects, groups)
        return (prior, known), 3 * message.ByteSize()

    key = (poll.head.incarnation, version, groups)
    whole, known = await context.cache(_PRIORS).get_or_make(key, decode)
    return whole if known == ids else whole.reindexed(conversion.sources(known, ids))


async def current_aim(context: Context, poll: PollState) -> Aim:
    """The newest aim, for the alternatives now on offer."""
    ids, version = poll.roster.offered_ids, poll.usable_prior()

    async def decode() -> tuple[Aim, int]:
        stored = await read_prior(context, poll, version)
        if not stored.HasField("aim"):
            return Aim.before_any_ballot(target_of(poll.config) or Target(), len(ids)), 50 * len(
                ids
            )
        return await asyncio.to_thread(engine_aim, stored.aim, ids), 3 * stored.aim.ByteSize()

    key = (poll.head.incarnation, poll.head.revision, version)
    return await context.cache(_AIMS).get_or_make(key, decode)


def with_model(fitted: Prior | None, modelled: Thurstone) -> Thurstone:
    """Both priors. Attributes teach sooner, and the alternatives' own ballots more in the end."""
    return Thurstone.mixture([(0.5, modelled), (0.5, fitted.utilities())]) if fitted else modelled
