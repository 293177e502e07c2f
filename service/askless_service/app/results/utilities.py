"""Each voter's expected utilities for the poll's alternatives, under its newest prior."""

import asyncio
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from askless_service.app.ballots.conversion import Cast, members_of
from askless_service.app.ballots.profiles import profile_of_voters
from askless_service.app.polls.state import PollState, read_prior
from askless_service.app.priors.current import fitted_prior, with_model
from askless_service.app.priors.tag_effects import Membership, membership
from askless_service.app.runtime.context import Context
from askless_service.app.voter_models import models
from askless_service.app.voter_models.population import population_of
from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.evidence import constraints
from askless_service.engine.inference.noise import infer, log_surplus
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import SAFEGUARD, Uniform, safeguarded


class VoterNumbers(NamedTuple):
    """`utilities` add up to zero. `comparisons` are counted as for a VoterModel."""

    utilities: dict[str, float]
    comparisons: int


async def numbers_of(
    context: Context, poll: PollState, voters: Sequence[list[Cast]]
) -> list[VoterNumbers]:
    """Those of some voters, each with at least one ballot that counts, oldest first."""
    roster, version = poll.roster, poll.usable_prior()
    stored = await read_prior(context, poll, version)
    groups = [membership(stored, ballots[-1][0].tags) for ballots in voters]
    fitted: dict[Membership, Prior | None] = {
        own: await fitted_prior(context, poll, version, roster.offered_ids, own)
        for own in set(groups)
    }

    @cache
    def shared_prior(own: Membership) -> Thurstone:
        return safeguarded(fitted[own] or Uniform(len(roster.offered)), SAFEGUARD)

    def prior_of(ballots: list[Cast], own: Membership) -> Thurstone:
        if not roster.attributes:
            return shared_prior(own)
        model, _ = models.model_of(poll, population_of(poll, stored), ballots)
        modelled = model.as_prior(roster.values[roster.offered])
        return safeguarded(with_model(fitted[own], modelled), SAFEGUARD)

    def work_out() -> list[VoterNumbers]:
        if not roster.offered:
            return [VoterNumbers({}, _comparisons(ballots)) for ballots in voters]
        # A model weighs fallible answers, which must not count twice.
        rows = map(_trusted, voters) if roster.attributes else voters
        profile, found = profile_of_voters(poll, rows), []
        for row, (ballots, own) in enumerate(zip(voters, groups, strict=True)):
            means = _means(prior_of(ballots, own), profile.ballot(row), bool(profile.fallible[row]))
            utilities = dict(zip(roster.offered_ids, (means - means.mean()).tolist(), strict=True))
            found.append(VoterNumbers(utilities, _comparisons(ballots)))
        return found

    return await asyncio.to_thread(work_out)


def _trusted(ballots: list[Cast]) -> list[Cast]:
    return [cast for cast in ballots if cast[0].reviewed or not cast[0].fallible]


def _means(prior: Thurstone, said: Ints, fallible: bool) -> Floats:
    """Of the posterior, given a ballot."""
    compared, pairs = constraints(said, prior.size, fallible)
    surplus = log_surplus(said, len(pairs)) if fallible else 0.0
    found = infer(prior, compared[pairs], fallible=fallible, surplus=surplus).posterior
    return np.asarray(found.weights @ found.means)


def _comparisons(ballots: Sequence[Cast]) -> int:
    count = 0
    for ballot, said in ballots:
        size = len(members_of(ballot)) + len(ballot.extras)
        count += len(constraints(np.array(said[:], np.int64), size, ballot.fallible)[1])
    return count
