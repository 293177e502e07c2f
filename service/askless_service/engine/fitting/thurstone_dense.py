"""One step of EM for a mixture of Gaussians with full covariances."""

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.evidence import constraints
from askless_service.engine.inference.dense import condition
from askless_service.engine.inference.sites import TRUSTED
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.sampling import draw_voters

# Errors of EP average out over ballots, so a fit can stop it earlier than a session does.
_TOLERANCE = 0.25
# Pseudo-counts that draw a component toward the pooled Gaussian; for covariances, times m.
_PULL_ON_WEIGHTS, _PULL_ON_MEANS, _PULL_ON_COVARIANCES = 2.0, 2.0, 2.0
# How far toward one voter's utilities a new component starts, and the voters drawn for each.
_SCATTER, _CANDIDATES = 0.8, 4


def improve(prior: Thurstone, profile: Profile) -> tuple[Thurstone, float]:
    """The next prior, and this one's log likelihood.

    Rankings fix neither the origin nor the unit of utility, so both are set after each step.
    """
    size = profile.size
    counts, sums, squares, likelihood = _expect(
        prior.weights,
        prior.means,
        prior.covariances,
        profile.tokens,
        profile.starts,
        profile.counts,
        profile.noises,
    )
    centring = np.eye(size) - 1 / size
    sums, squares = sums @ centring, centring @ squares @ centring
    voters = max(counts.sum(), 1e-9)
    mean, cov = _pool(voters, sums.sum(0), squares.sum(0), centring)
    if len(counts) == 1:
        means, covs = mean[None], cov[None]
    else:
        means = (sums + _PULL_ON_MEANS * mean) / (counts + _PULL_ON_MEANS)[:, None]
        cross = (sums - counts[:, None] * means / 2)[:, :, None] * means[:, None]
        pull = _PULL_ON_COVARIANCES * size
        covs = squares - cross - cross.transpose(0, 2, 1) + pull * cov
        covs /= (counts + pull)[:, None, None]
    unit = np.trace(cov) / (size - 1)
    weights = counts + _PULL_ON_WEIGHTS
    return Thurstone.of_covariances(
        weights / weights.sum(), means / np.sqrt(unit), covs / unit
    ), likelihood


def scatter(pooled: Thurstone, profile: Profile, count: int, rng: np.random.Generator) -> Thurstone:
    """A mixture to start from, with each component near one voter.

    Of a few voters drawn at random, each is taken with odds that grow as the squared distance to
    those taken before (k-means++), so that no camp is left without a component.
    """
    candidates = np.empty((_CANDIDATES * count, profile.size))
    for at, row in enumerate(draw_voters(profile.counts, len(candidates), rng)):
        one = profile.take(np.array([row]), np.ones(1))
        arrays = (one.tokens, one.starts, one.counts, one.noises)
        candidates[at] = _expect(pooled.weights, pooled.means, pooled.covariances, *arrays)[1]
    taken, distances = [], np.full(len(candidates), 1e9)
    for _ in range(count):
        taken.append(candidates[rng.choice(len(candidates), p=distances / distances.sum())])
        distances = np.minimum(distances, np.square(candidates - taken[-1]).sum(1) + 1e-9)
    means = pooled.means + _SCATTER * (np.array(taken) - pooled.means)
    covs = np.repeat(pooled.covariances * (1 - _SCATTER**3), count, axis=0)
    return Thurstone.of_covariances(np.full(count, 1 / count), means, covs)


def _pool(voters: float, total: Floats, squares: Floats, centring: Floats) -> tuple[Floats, Floats]:
    """One Gaussian for all, shrunk toward the uniform distribution by empirical Bayes.

    An estimate whose entries have mean square t keeps the share t / (t + 1 / voters), so clear
    structure is believed sooner than faint structure.
    """
    freedom = len(total) - 1
    mean = total / voters
    signal = max((float(mean @ mean) / freedom - 1 / voters + 0.05) / 1.2, 0.02)
    mean = mean * signal / (signal + 1 / voters)
    cov = (squares - np.outer(total, mean) - np.outer(mean, total)) / voters + np.outer(mean, mean)
    spread = max(np.trace(cov) / freedom, 1e-9)
    structure = cov / spread - centring
    signal = np.square(structure).sum() / freedom**2 + 0.02 / freedom
    kept = min(signal / (signal + 1 / voters), voters / (voters + freedom))
    return mean, (centring + kept * structure) * (voters * spread + 4) / (voters + 4)


@kernel
def _expect(
    weights: Floats,
    means: Floats,
    covs: Floats,
    tokens: Ints,
    starts: Ints,
    counts: Floats,
    noises: Floats,
) -> tuple[Floats, Floats, Floats, float]:
    """For each component its expected voters, Σ u and Σ u uᵀ; and the log likelihood."""
    size = means.shape[1]
    voters, sums, squares = np.zeros_like(weights), np.zeros_like(means), np.zeros_like(covs)
    likelihood = 0.0
    for row in range(len(counts)):
        compared, pairs = constraints(
            tokens[starts[row] : starts[row + 1]], size, noises[row] > TRUSTED
        )
        for at in range(len(pairs)):
            pairs[at, 0], pairs[at, 1] = compared[pairs[at, 0]], compared[pairs[at, 1]]
        shares, mean, cov, log_evidence = condition(
            weights, means, covs, pairs, noises[row], _TOLERANCE
        )
        likelihood += counts[row] * log_evidence
        for k in range(len(weights)):
            share = shares[k] * counts[row]
            voters[k] += share
            for a in range(size):
                sums[k, a] += share * mean[k, a]
                for b in range(size):
                    squares[k, a, b] += share * (cov[k, a, b] + mean[k, a] * mean[k, b])
    return voters, sums, squares, likelihood
