"""One step of EM for a long list: one Gaussian with a few factors and a diagonal."""

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.evidence import constraints
from askless_service.engine.fitting.means import Curvature, Information
from askless_service.engine.inference import dense
from askless_service.engine.inference.factored import propagate
from askless_service.engine.inference.sites import TRUSTED
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.sampling import sample
from askless_service.engine.statements import REST

# A question's cost grows as the square of the factors.
MOST_FACTORS = 8

# Errors of EP average out over ballots, so a fit can stop it earlier than a session does.
_TOLERANCE = 0.15
# Pseudo-counts of voters for whom an alternative is average, has no factors, and has unit variance.
_PULL_ON_MEANS, _PULL_ON_FACTORS, _PULL_ON_VARIANCES = 2.0, 12.0, 12.0
# Factors would fit a fallible voter's noise, so for their number such a voter counts this much.
_WORTH_OF_FALLIBLE = 0.15
# The means' whole curvature is worked out up to this many alternatives. A ballot costs about its
# tokens times its members squared, and a sample that is bounded so must have enough ballots.
_LONGEST_WHOLE, _MOST_WORK, _FEWEST_SAMPLED = 300, 6e7, 20


def first_guess(profile: Profile, start: Thurstone | None, rng: np.random.Generator) -> Thurstone:
    """`start`'s first component, with faint random factors added so that new ones can grow."""
    # A lone pair says nothing of which tastes go together.
    telling = (np.diff(profile.starts) > 2) | (profile.links() & 1 << REST > 0)
    voters = profile.counts * np.where(profile.fallible, _WORTH_OF_FALLIBLE, 1)
    rank = int(min(MOST_FACTORS, np.sqrt(voters[telling].sum() / 4)))
    # One factor is enough for a minority that disagrees, which would otherwise pass for noise.
    rank = max(rank, int(profile.counts[telling].sum() >= 4))
    start = start or Thurstone.independent(np.zeros(profile.size))
    factors = rng.standard_normal((1, profile.size, rank)) * 0.15
    strength = np.square(start.factors[0]).mean(0)
    kept = [j for j in np.argsort(-strength)[:rank] if strength[j] > 0.15**2]
    factors[0][:, : len(kept)] = start.factors[0][:, kept]
    return Thurstone(np.ones(1), start.means[:1], factors, start.variances[:1])


def improve(prior: Thurstone, profile: Profile) -> tuple[Thurstone, float]:
    """The next prior, and this one's log likelihood.

    Each alternative's utility is regressed on w = (1, z) over the ballots that compare it.
    """
    rank = prior.factors.shape[2]
    gram, cross, squares, likelihood = _expect(
        prior.means[0],
        prior.factors[0],
        prior.variances[0],
        profile.tokens,
        profile.starts,
        profile.counts,
        profile.noises,
    )
    ridge = np.diag([_PULL_ON_MEANS] + [_PULL_ON_FACTORS] * rank)
    slopes = np.linalg.solve(gram + ridge, cross[:, :, None])[:, :, 0]
    left = squares - 2 * (slopes * cross).sum(1) + np.einsum("xi,xij,xj->x", slopes, gram, slopes)
    voters = gram[:, 0, 0]
    typical = (left.sum() + _PULL_ON_VARIANCES) / (voters.sum() + _PULL_ON_VARIANCES)
    variances = (left + _PULL_ON_VARIANCES * typical) / (voters + _PULL_ON_VARIANCES)
    slopes -= slopes.mean(0)
    unit = np.mean(variances + np.square(slopes[:, 1:]).sum(1))
    slopes /= np.sqrt(unit)
    variances = np.maximum(variances / unit, 1e-4)
    fitted: Floats = slopes[None].astype(np.float64)
    return Thurstone(np.ones(1), fitted[:, :, 0], fitted[:, :, 1:], variances[None]), likelihood


def information(prior: Thurstone, profile: Profile) -> Information:
    """What the ballots tell of the means, and of each variance taken by itself."""
    own = (prior.means[0], prior.factors[0], prior.variances[0])
    gradient, diagonal, variance = _information(
        *own, profile.tokens, profile.starts, profile.counts, profile.noises
    )
    return Information(gradient, _curvature(prior, profile, diagonal), Curvature(variance))


def _curvature(prior: Thurstone, profile: Profile, diagonal: Floats) -> Curvature:
    """That of the means: whole if the work allows, from a sample that is scaled to the `diagonal`.

    Where questions keep to a few contenders or to neighbours, whole groups of alternatives can
    move together at little cost, which no diagonal shows.
    """
    lengths = np.diff(profile.starts) + profile.size * (profile.links() >> REST & 1)
    costs = np.minimum(lengths, profile.size) ** 2 * lengths
    if profile.size > _LONGEST_WHOLE or not costs.any():
        return Curvature(diagonal)
    drawn = sample(profile.counts, _MOST_WORK, np.random.default_rng(0), costs)
    if drawn.unit and len(drawn.rows) < _FEWEST_SAMPLED:
        return Curvature(diagonal)
    some = profile.take(drawn.rows, drawn.counts)
    ballots = (some.tokens, some.starts, some.counts, some.noises)
    matrix, sampled_diagonal = (
        _whole_curvature(prior.means[0], prior.covariances[0], *ballots),
        diagonal,
    )
    if drawn.unit:
        own = (prior.means[0], prior.factors[0], prior.variances[0])
        sampled_diagonal = _information(own[0], own[1], own[2], *ballots)[1]
    scales = np.sqrt(diagonal / np.where(sampled_diagonal > 0, sampled_diagonal, np.inf))
    missed = np.diag(diagonal * (sampled_diagonal <= 0))
    return Curvature.of(matrix * np.outer(scales, scales) + missed)


@kernel
def _whole_curvature(
    mean: Floats, cov: Floats, tokens: Ints, starts: Ints, counts: Floats, noises: Floats
) -> Floats:
    """Σ⁻¹ (Σ − C) Σ⁻¹ summed over the ballots, each among the alternatives that it compares."""
    total = np.zeros(cov.shape)
    for row, count in enumerate(counts):
        ballot, noise = tokens[starts[row] : starts[row + 1]], noises[row]
        compared, pairs = constraints(ballot, len(mean), noise > TRUSTED)
        if not len(pairs):
            continue
        before = np.empty((len(compared), len(compared)))
        for i, a in enumerate(compared):
            for j, b in enumerate(compared):
                before[i, j] = cov[a, b]
        after, precision = before.copy(), np.ascontiguousarray(np.linalg.inv(before))
        dense.propagate(mean[compared], after, pairs, noise, _TOLERANCE)
        curvature = precision @ (before - after) @ precision
        for i, a in enumerate(compared):
            for j, b in enumerate(compared):
                total[a, b] += count * curvature[i, j]
    return total


@kernel
def _expect(
    mean: Floats,
    factors: Floats,
    variances: Floats,
    tokens: Ints,
    starts: Ints,
    counts: Floats,
    noises: Floats,
) -> tuple[Floats, Floats, Floats, float]:
    """For each alternative Σ w wᵀ, Σ u w and Σ u²; and the log likelihood."""
    size, rank = factors.shape
    gram, cross = np.zeros((size, rank + 1, rank + 1)), np.zeros((size, rank + 1))
    squares, likelihood = np.zeros(size), 0.0
    for row in range(len(counts)):
        compared, pairs = constraints(
            tokens[starts[row] : starts[row + 1]], size, noises[row] > TRUSTED
        )
        own = factors[compared]
        utility, kept, centre, root, log_evidence = propagate(
            mean[compared], own, variances[compared], pairs, noises[row], _TOLERANCE
        )
        count = counts[row]
        likelihood += count * log_evidence
        w, cov = np.ones(rank + 1), np.zeros((rank + 1, rank + 1))
        for i in range(rank):
            w[i + 1] = centre[i]
            for j in range(rank):
                for k in range(rank):
                    cov[i + 1, j + 1] += root[k, i] * root[k, j]
        for at, x in enumerate(compared):
            squares[x] += count * (utility[at] ** 2 + kept[at] * variances[x])
            for i in range(rank + 1):
                together = 0.0
                for j in range(rank):
                    together += cov[i, j + 1] * kept[at] * own[at, j]
                cross[x, i] += count * (utility[at] * w[i] + together)
                if i:
                    squares[x] += count * kept[at] * own[at, i - 1] * together
                for j in range(rank + 1):
                    gram[x, i, j] += count * (cov[i, j] + w[i] * w[j])
    return gram, cross, squares, likelihood


@kernel
def _information(
    mean: Floats,
    factors: Floats,
    variances: Floats,
    tokens: Ints,
    starts: Ints,
    counts: Floats,
    noises: Floats,
) -> Floats:
    """Rows of the gradient, and of the curvatures in each mean and in each variance."""
    sums = np.zeros((3, len(mean)))
    for row, count in enumerate(counts):
        ballot, noise = tokens[starts[row] : starts[row + 1]], noises[row]
        compared, pairs = constraints(ballot, len(mean), noises[row] > TRUSTED)
        utility, kept, centre, _, _ = propagate(
            mean[compared], factors[compared], variances[compared], pairs, noise, _TOLERANCE
        )
        for at, x in enumerate(compared):
            own = utility[at] - mean[x]
            for i in range(len(centre)):
                own -= factors[x, i] * centre[i]
            sums[0, x] += count * own / variances[x]
            sums[1, x] += count * (1 - kept[at]) / variances[x]
            sums[2, x] += count * (own**2 / variances[x] + kept[at] - 1) ** 2 / 2
    return sums
