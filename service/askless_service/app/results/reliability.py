"""The chance that a voter answers with care, and not at random."""

import asyncio

import numpy as np

from askless_service.app.ballots.conversion import Cast, all_said
from askless_service.app.polls.state import PollState, read_prior
from askless_service.app.priors.current import current_aim, fitted_prior
from askless_service.app.runtime.context import Context
from askless_service.app.voter_models import models
from askless_service.app.voter_models.population import population_of
from askless_service.engine import statements as say
from askless_service.engine.fitting.noisiness import reliabilities
from askless_service.engine.inference.sites import NOISE_SHARES
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.profile import Profile

# So many of the latest answers say all that there is to say.
_MOST_ANSWERS = 2000


async def reliability_of(context: Context, poll: PollState, ballots: list[Cast]) -> float | None:
    """That of the voter of these ballots, oldest first. None if nothing ever checks them."""
    checked = poll.config.HasField("target") or any(ballot.fallible for ballot, _ in ballots)
    ballots = [cast for cast in ballots if cast[0].elicited or cast[0].fallible]
    ids, version = poll.roster.offered_ids, poll.usable_prior()
    if not (checked and ballots):
        return None
    stored = await read_prior(context, poll, version)
    if poll.roster.attributes and not poll.config.HasField("target"):
        population = population_of(poll, stored)
        return (await asyncio.to_thread(models.model_of, poll, population, ballots))[0].reliability
    if stored.HasField("aim"):
        aim = await current_aim(context, poll)
        prior, shares = aim.prior, aim.noise_shares
    else:
        fitted = await fitted_prior(context, poll, version, ids)
        prior, shares = Thurstone.standing_in_for(fitted or Uniform(len(ids))), NOISE_SHARES

    def work_out() -> float:
        tokens, _ = all_said(ballots, np.array(poll.roster.renumbering(poll.roster.offered)))
        latest = [token for one in list(say.split(tokens))[-_MOST_ANSWERS:] for token in one]
        return float(reliabilities(prior, shares, Profile.of(len(ids), [latest]))[0])

    return await asyncio.to_thread(work_out)
