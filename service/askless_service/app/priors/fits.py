"""The fits themselves, which run in worker processes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askless.v1 import elicitation_pb2 as pb
from askless.v1.prior_pb2 import PRIOR_FAMILY_PLACKETT_LUCE, PRIOR_FAMILY_THURSTONE
from askless_service.app.ballots.current import current_table
from askless_service.app.ballots.profiles import profiles_of
from askless_service.app.polls.roster import Roster, check_alternatives
from askless_service.app.polls.settings import check_family
from askless_service.app.polls.state import PollState, open_poll, read_prior
from askless_service.app.polls.targets import target_of
from askless_service.app.priors import aims, conversion, families, samples, tag_effects
from askless_service.app.records.records_pb2 import StoredAim, StoredPrior
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context, in_context
from askless_service.app.runtime.errors import InvalidError, PreconditionError
from askless_service.app.voter_models.population import stored_population
from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.canonical import numbering
from askless_service.engine.fitting.result import Fit
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.engine.priors.base import Prior
from askless_service.engine.profile import Profile
from askless_service.engine.targets.target import Target
from askless_service.store.location import Location


class PollFit(NamedTuple):
    """What to report, what to store (nothing, from too few ballots) and the voters read."""

    response: pb.FitPriorResponse
    stored: StoredPrior
    voters: int
    may_be_settled: bool = False


def check_options(request: pb.FitPriorRequest, family: int, size: int) -> None:
    check_family("family", family, size)
    if not 0 <= request.components <= limits.COMPONENTS:
        raise InvalidError("components", f"must be from 0 to the limit of {limits.COMPONENTS}")
    if request.components > 1 and family and family not in families.MIXTURES:
        raise InvalidError("components", "goes only with a family of mixtures")
    if request.standard_errors:
        if family != PRIOR_FAMILY_PLACKETT_LUCE:
            raise InvalidError("standard_errors", "goes only with PRIOR_FAMILY_PLACKETT_LUCE")
        limits.check_size("standard_errors", size, limits.POLL_ALTERNATIVES, "alternatives")


def fit_ballots(request: pb.FitPriorRequest) -> pb.FitPriorResponse:
    """The fit to the ballots that a request carries. A voter's count as they would in a poll."""
    check_alternatives("alternatives", request.alternatives, _most_alternatives(request))
    for field in ("alternatives", "ballots"):
        if not getattr(request, field):
            raise InvalidError(field, "needs at least one, or a poll_id")
    luce = request.family == PRIOR_FAMILY_PLACKETT_LUCE
    ids, said, *_ = profiles_of(request.ballots, Roster(request.alternatives), may_conflict=luce)
    return fit_profile(request, ids, said)


def fit_profile(
    request: pb.FitPriorRequest, ids: Sequence[str], said: Profile
) -> pb.FitPriorResponse:
    """The fit to ballots from any source. Only the request's options are read."""
    limits.check_size("alternatives", len(ids), _most_alternatives(request), "alternatives")
    check_options(request, request.family, len(ids))
    return _fit(request, request.family, samples.read_profile(said, ids, request.family), ids, None)


def _most_alternatives(request: pb.FitPriorRequest) -> int:
    luce = request.family == PRIOR_FAMILY_PLACKETT_LUCE
    return limits.LUCE_ALTERNATIVES if luce else limits.POLL_ALTERNATIVES


def fit_poll(location: Location, request: pb.FitPriorRequest, warm: bool) -> PollFit:
    """Fits a poll's ballots as they are now, from its prior if `warm`. Writes nothing."""

    async def job(context: Context) -> PollFit:
        poll, _ = await open_poll(context, request.poll_id)
        earlier = await read_prior(context, poll, poll.usable_prior() if warm else 0)
        fit = PollFit(pb.FitPriorResponse(), StoredPrior(), 0)
        if poll.roster.offered:
            fit = await _fit_rankings(context, poll, request, earlier)
        if poll.roster.attributes:
            fit = await _add_population(context, poll, fit)
        return fit

    return in_context(location, job)


async def _fit_rankings(
    context: Context, poll: PollState, request: pb.FitPriorRequest, earlier: StoredPrior
) -> PollFit:
    ids, start = poll.roster.offered_ids, None
    if known := earlier.prior.alternative_ids[:]:
        start = conversion.to_engine(earlier.prior, known).reindexed(conversion.sources(known, ids))
    target, family = target_of(poll.config), request.family or poll.config.prior_family
    async with current_table(context, poll, unfinished=bool(target)) as table:
        said, exposure = table.said, table.said.summary(samples.Exposure)
        response, stored, aim, near = pb.FitPriorResponse(), StoredPrior(), None, False
        if exposure.voters and target:
            reading = samples.read_census(said, PRIOR_FAMILY_THURSTONE)
            response, aim, near = _take_aim(target, reading, ids, exposure.shown, earlier)
        # The aim's own fit serves as the prior, unless another kind is wanted.
        serves = aim and family == PRIOR_FAMILY_THURSTONE and not request.components
        if exposure.voters and not serves:
            response = _fit(request, family, samples.read_census(said, family), ids, start)
        if response.ballots_used >= FEWEST_BALLOTS:
            stored = StoredPrior(prior=response.prior, exposure=exposure.listing.tolist())
            tag_effects.add_effects(stored, table)
        elif aim:
            stored = StoredPrior(prior={"alternative_ids": ids}, exposure=[0.0] * len(ids))
    if aim:
        stored.aim.CopyFrom(aim)
    return PollFit(response, stored, round(said.voters), near)


def _take_aim(
    target: Target, reading: samples.Reading, ids: list[str], shown: Floats, earlier: StoredPrior
) -> tuple[pb.FitPriorResponse, StoredAim, bool]:
    """The fit behind the aim, the aim, and whether the target is near."""
    from askless_service.engine.targets.fit import take_aim

    order = reading.order
    start = aims.engine_aim(earlier.aim, ids).reindexed(order) if earlier.HasField("aim") else None
    found = take_aim(reading.ballots, target, start, shown[order])
    aim = found.aim.reindexed(numbering(order, len(ids)))
    response = _response(replace(found.fit, prior=aim.prior), ids, reading.voters)
    return response, aims.stored_aim(aim, ids), found.near


async def _add_population(context: Context, poll: PollState, fit: PollFit) -> PollFit:
    """In a poll with attributes, the figures reported are those of the voters' weights."""
    from askless_service.app.voter_models.fitting import read_choices

    choices = await read_choices(context, poll)
    fitted, voters = choices.fit(poll.roster), choices.voters
    response = fit.response
    response.ballots_used, response.log_likelihood = voters, fitted.log_likelihood
    response.iterations, response.converged = fitted.iterations, fitted.converged
    if voters >= FEWEST_BALLOTS:
        fit.stored.population.CopyFrom(stored_population(fitted.population))
    return fit._replace(voters=max(fit.voters, voters))


def no_ballots() -> PreconditionError:
    return PreconditionError("NO_BALLOTS", "There are no ballots that compare any alternatives.")


def _response(fit: Fit[Prior], ids: Sequence[str], voters: float) -> pb.FitPriorResponse:
    return pb.FitPriorResponse(
        prior=conversion.to_message(fit.prior, ids),
        ballots_used=round(voters),
        log_likelihood=fit.log_likelihood,
        iterations=fit.iterations,
        converged=fit.converged,
    )


def _fit(
    request: pb.FitPriorRequest,
    family: int,
    reading: samples.Reading,
    ids: Sequence[str],
    start: Prior | None,
) -> pb.FitPriorResponse:
    from askless_service.engine.fitting.luce import LuceFit

    order, numbers = reading.order, numbering(reading.order, len(ids))
    if not reading.voters:
        raise no_ballots()
    fit = families.fit(
        family,
        reading.ballots,
        start and start.reindexed(order),
        components=request.components,
        standard_errors=request.standard_errors,
        pool=reading.pool,
        stream=reading.stream,
    )
    response = _response(replace(fit, prior=fit.prior.reindexed(numbers)), ids, reading.voters)
    response.log_likelihood *= reading.unit
    response.converged &= not reading.sampled
    if isinstance(fit, LuceFit):
        if fit.standard_errors is not None:
            response.prior.plackett_luce.standard_errors.extend(
                fit.standard_errors[numbers].tolist()
            )
        if fit.regularised or fit.groups or len(fit.never_appears):

            def named(members: Ints) -> list[str]:
                return [ids[number] for number in np.sort(order[members]).tolist()]

            groups = sorted(fit.groups, key=lambda group: order[group].min())
            response.degeneracy.MergeFrom(
                pb.Degeneracy(
                    never_win_ids=named(fit.never_wins),
                    never_lose_ids=named(fit.never_loses),
                    never_appear_ids=named(fit.never_appears),
                    groups=[pb.Group(alternative_ids=named(group)) for group in groups],
                )
            )
            response.degeneracy.SetInParent()
    return response
