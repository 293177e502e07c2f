"""The maximum-likelihood Mallows model: a Kemeny ranking, and then φ."""

from math import log

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.fitting import mallows_em as em
from askless_service.engine.fitting.mallows_ballots import MallowsBallots, Pool
from askless_service.engine.fitting.result import Fit
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.profile import Profile
from askless_service.engine.voting.kemeny import kemeny

# The pairs that an E-step samples, and the most steps. Together they bound a fit to some seconds.
_STEPS, _MOST_ITERATIONS = 30_000_000, 40


def fit_mallows(
    profile: Profile, *, start: Mallows | None = None, more: Pool | None = None
) -> Fit[Mallows]:
    """The likeliest Mallows model: exactly if all ballots are tiered, else by Monte Carlo EM.

    EM takes only its first φ from `start`, since an old reference would stick. The fit has not
    converged if its reference is not proved, or if it read only a sample of the ballots. Besides
    those of the profile, there may be `more`.
    """
    ballots = MallowsBallots.of(profile, steps=_STEPS, pooled=True, more=more)
    counts, wins = ballots.counts, ballots.known_wins(ballots.counts)
    if not len(ballots.loose):
        fit = _in_closed_form(wins, counts[0] * (1 - ballots.groups[0]))
        return Fit(fit.prior, fit.log_likelihood, 1, fit.converged and ballots.whole)
    first = Mallows(kemeny(wins, iterations=0)[0], start.phi if start else em.NEUTRAL_PHI)
    mixture = MallowsMixture((first,), np.ones(1))
    end = em.climb(ballots, counts, mixture, _MOST_ITERATIONS, prove=True)
    log_likelihood = float(counts @ end.log_likelihoods)
    return Fit(end.mixture.components[0], log_likelihood, end.iterations, end.converged)


def _in_closed_form(wins: Floats, exposure: Floats) -> Fit[Mallows]:
    reference, proved = kemeny(wins)
    defiant = em.distance(wins, np.argsort(reference))
    model = Mallows(reference, em.likeliest_phi(defiant, exposure))
    log_likelihood = defiant * log(model.phi) - exposure @ np.diff(model.log_normalisers)
    return Fit(model, float(log_likelihood), 1, proved)
