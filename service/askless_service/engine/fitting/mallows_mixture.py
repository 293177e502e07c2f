"""Mallows mixtures by EM from several starts, with as many components as held-out voters bear."""

from contextlib import suppress

import numpy as np
from scipy.cluster.vq import ClusterError, kmeans2, vq

from askless_service.engine.arrays import Floats
from askless_service.engine.fitting import mallows_em as em
from askless_service.engine.fitting.mallows_ballots import MallowsBallots
from askless_service.engine.fitting.result import Fit
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.profile import Profile
from askless_service.engine.voting.kemeny import kemeny

# Not a seed that a simulation would use: the same numbers would hold out one type of its voters.
_SEED = 0x9E3779B97F4A7C15
# The pairs that an E-step samples for each component. A mixture takes hundreds of E-steps, so they
# are smaller than those of a single model.
_STEPS = 2_000_000
# The sizes tried, the share of voters held out, and the least gain per voter worth more components.
_COMPONENTS, _HELD_OUT, _LEAST_GAIN = (2, 3, 4, 5, 6, 8, 12, 16), 0.25, 0.005
# EM steps: to compare starts, to compare numbers of components, and for the result.
_SHORT, _MEDIUM, _LONG = 3, 12, 200
# Starts tried; and for each, the clusterings compared, their rounds and the voters they see.
_STARTS, _CLUSTERINGS, _ROUNDS, _CLUSTERED = 3, 4, 8, 1000


def fit_mallows_mixture(
    profile: Profile, *, components: int = 0, start: MallowsMixture | None = None
) -> Fit[MallowsMixture]:
    """A local maximum of the likelihood, heaviest component first.

    `components` = 0 chooses their number. Any that is left with under five voters is dropped.
    `start` competes with fresh starts if it has as many components. The fit has not converged if a
    reference is not proved, or if it read only a sample of the ballots.
    """
    ballots = MallowsBallots.of(profile, steps=_STEPS, pooled=False)
    counts, rng = ballots.counts, np.random.default_rng(_SEED)
    if not len(counts):
        return Fit(MallowsMixture((Mallows(np.arange(profile.size), 1.0),), np.ones(1)), 0, 0, True)
    starts = [] if components else [_choose(ballots, rng)]
    components = components or len(starts[0].components)
    if start and len(start.components) == components:
        starts.append(start)
    first = _best_start(ballots, counts, starts + _fresh_starts(ballots, counts, components, rng))
    end = em.climb(ballots, counts, first, _LONG, prove=True)
    order = np.argsort(-end.mixture.weights, kind="stable")
    found = tuple(end.mixture.components[at] for at in order)
    mixture = MallowsMixture(found, end.mixture.weights[order])
    return Fit(mixture, float(counts @ end.log_likelihoods), end.iterations, end.converged)


def _choose(ballots: MallowsBallots, rng: np.random.Generator) -> MallowsMixture:
    """The best mixture for held-out voters. It grows until, twice running, the gain is noise."""
    held_draws = rng.binomial(ballots.draws, _HELD_OUT)
    if held_draws.sum() == ballots.draws.sum():
        held_draws[:] = 0
    units = ballots.counts / ballots.draws
    held, counts = held_draws * units, (ballots.draws - held_draws) * units

    def fitted(components: int) -> em.Climb:
        first = _best_start(ballots, counts, _fresh_starts(ballots, counts, components, rng))
        return em.climb(ballots, counts, first, _MEDIUM)

    best, failures = fitted(1), 0
    for components in _COMPONENTS:
        if failures == 2 or components * em.FEWEST_VOTERS > counts.sum() or not held.any():
            break
        rival = fitted(components)
        gains = rival.log_likelihoods - best.log_likelihoods
        gain = np.average(gains, weights=held)
        if gain - _LEAST_GAIN > np.sqrt((held * units) @ (gains - gain) ** 2) / held.sum():
            best, failures = rival, 0
        else:
            failures += 1
    return best.mixture


def _best_start(
    ballots: MallowsBallots, counts: Floats, starts: list[MallowsMixture]
) -> MallowsMixture:
    climbs = [em.climb(ballots, counts, start, _SHORT) for start in starts]
    return max(climbs, key=lambda climb: float(counts @ climb.log_likelihoods)).mixture


def _fresh_starts(
    ballots: MallowsBallots, counts: Floats, components: int, rng: np.random.Generator
) -> list[MallowsMixture]:
    """Mixtures to start from: the Kemeny rankings of k-means clusters of the Borda scores."""
    scores = np.concatenate(
        [
            pairs.sum(axis=2, dtype=np.float64) - pairs.sum(axis=1, dtype=np.float64)
            for pairs in (ballots.above, ballots.loose)
        ]
    )
    starts = []
    for _ in range(_STARTS if components > 1 else 1):
        voters = scores[rng.choice(len(scores), _CLUSTERED, p=counts / counts.sum())]
        labels = vq(scores, _k_means(voters, components, rng))[0]
        clusters = [counts * (labels == label) for label in np.unique(labels)]
        references = [kemeny(ballots.known_wins(cluster), iterations=0)[0] for cluster in clusters]
        models = tuple(Mallows(reference, em.NEUTRAL_PHI) for reference in references)
        starts.append(MallowsMixture(models, np.sum(clusters, axis=1) / counts.sum()))
    return starts


def _k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """At most `count` centres: the best of several runs of Lloyd's algorithm.

    Each starts from k-means++ seeds, without which whole camps are often missed.
    """
    count = min(count, len(np.unique(points, axis=0)))
    tries = []
    for _ in range(_CLUSTERINGS):
        # A run that leaves a cluster empty is dropped.
        with suppress(ClusterError):
            tries.append(kmeans2(points, count, _ROUNDS, minit="++", missing="raise", rng=rng)[0])
    best = min(tries, key=lambda each: np.square(vq(points, each)[1]).sum(), default=points[:count])
    return np.asarray(best)
