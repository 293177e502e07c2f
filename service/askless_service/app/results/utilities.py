"""Each voter's expected utilities for the poll's alternatives, under its newest prior."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askless_service.app.ballots.conversion import Cast, members_of
from askless_service.app.ballots.profiles import profile_of_voter
from askless_service.app.polls.state import PollState, read_prior
from askless_service.app.priors.current import fitted_prior, with_model
from askless_service.app.priors.tag_effects import membership
from askless_service.app.runtime.context import Context
from askless_service.app.voter_models import models
from askless_service.app.voter_models.population import population_of
from askless_service.engine.evidence import constraints
from askless_service.engine.inference.noise import Inferred, infer, log_surplus
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.uniform import SAFEGUARD, Uniform, safeguarded
from askless_service.engine.profile import Profile


class VoterNumbers(NamedTuple):
    """`utilities` add up to zero. `comparisons` are counted as for a VoterModel."""

    utilities: dict[str, float]
    comparisons: int


async def numbers_of(context: Context, poll: PollState, ballots: list[Cast]) -> VoterNumbers:
    """Those of a voter with these ballots that count, oldest first. None without any."""
    if not ballots:
        return VoterNumbers({}, 0)
    roster, version = poll.roster, poll.usable_prior()
    stored = await read_prior(context, poll, version)
    groups = membership(stored, ballots[-1][0].tags)
    fitted = await fitted_prior(context, poll, version, roster.offered_ids, groups)

    def work_out() -> VoterNumbers:
        if not roster.offered:
            return VoterNumbers({}, _comparisons(ballots))
        prior, own = fitted or Uniform(len(roster.offered)), ballots
        if roster.attributes:
            model, _ = models.model_of(poll, population_of(poll, stored), ballots)
            prior = with_model(fitted, model.as_prior(roster.values[roster.offered]))
            # The model weighs fallible answers, which must not count twice.
            own = [cast for cast in ballots if cast[0].reviewed or not cast[0].fallible]
        found = _inferred(prior, profile_of_voter(poll, own)).posterior
        means = found.weights @ found.means
        utilities = dict(zip(roster.offered_ids, (means - means.mean()).tolist(), strict=True))
        return VoterNumbers(utilities, _comparisons(ballots))

    return await asyncio.to_thread(work_out)


def _inferred(prior: Prior, voter: Profile) -> Inferred:
    """The posterior of a profile's one voter, or the prior if it has none."""
    fallible = bool(voter.fallible.any())
    compared, pairs = constraints(voter.tokens, voter.size, fallible)
    surplus = log_surplus(voter.ballot(0), len(pairs)) if fallible else 0.0
    return infer(safeguarded(prior, SAFEGUARD), compared[pairs], fallible=fallible, surplus=surplus)


def _comparisons(ballots: Sequence[Cast]) -> int:
    count = 0
    for ballot, said in ballots:
        size = len(members_of(ballot)) + len(ballot.extras)
        count += len(constraints(np.array(said[:], np.int64), size, ballot.fallible)[1])
    return count
