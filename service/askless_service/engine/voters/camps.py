"""How many camps there are. Starts with too many, and drops those that do not pay their way."""

from dataclasses import replace

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voters.climb import TIGHTER, Summit, climb
from askless_service.engine.voters.likelihood import CampLikelihood
from askless_service.engine.voters.population import LONERS, MOST_CAMPS
from askless_service.engine.voters.survey import Habits

# It takes a few voters to make a camp.
_FEWEST_MEMBERS = 4
# Steps of L-BFGS that show which camps are of use, and steps of EM that refit shares alone.
_TRIAL_STEPS, _SHARE_STEPS = 10, 15


def split(whole: Summit, likelihood: CampLikelihood, habits: Habits) -> Summit:
    """The camps of greatest evidence, which may be the `whole` as one. They start from k-means."""
    from scipy.cluster.vq import kmeans  # Slow to import, and only a refit needs it.

    points = np.unique(habits.weights[habits.reliabilities > 0.5], axis=0)
    if (count := min(MOST_CAMPS, len(points) // _FEWEST_MEMBERS)) < 2:
        return whole
    means = kmeans(points, count, iter=5, thresh=1e-3, rng=np.random.default_rng(0))[0]
    root = np.diag(TIGHTER * whole.population.covariance_root.diagonal())
    trial, best, steps = replace(whole.population, covariance_root=root), whole, 0
    while len(means) > 1:
        shares = np.full(len(means), (1 - LONERS) / len(means))
        errors = np.repeat(whole.population.mean_covariances, len(means), axis=0)
        start = replace(trial, shares=shares, means=means, mean_covariances=errors)
        found = climb(start, likelihood, _TRIAL_STEPS)
        steps += found.iterations
        best = max(best, found, key=lambda summit: summit.log_evidence)
        trial, kept = found.population, _of_use(found, likelihood.counts)
        if len(kept) == len(means):
            break
        means = trial.means[kept]
    return best._replace(iterations=steps)


def _of_use(found: Summit, counts: Floats) -> Ints:
    """The camps left once each has gone whose loss of likelihood is less than its cost."""
    table = found.slopes.log_evidence
    odds, kept = np.exp(table - table.max(1, keepdims=True)) + 1e-300, np.arange(len(found.costs))

    def worth(camps: Ints) -> float:
        own, shares = odds[:, np.r_[camps, -1]], found.slopes.members[np.r_[camps, -1]] + 1
        for _ in range(_SHARE_STEPS):
            shares = shares * (counts / (own @ shares) @ own) + 1e-9
        return float(counts @ np.log(own @ shares / shares.sum()) - found.costs[camps].sum())

    while len(kept) > 1:
        best = max((np.delete(kept, at) for at in range(len(kept))), key=worth)
        if worth(best) < worth(kept):
            break
        kept = best
    return kept
