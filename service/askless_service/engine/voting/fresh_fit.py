"""The prior behind an estimated count, and how far it may be off."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.evidence import constraints
from askless_service.engine.fitting import thurstone_dense
from askless_service.engine.fitting.thurstone import fit_thurstone
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.inference.factored import propagate
from askless_service.engine.inference.sites import CAREFUL, TOLERANCE
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.statements import LINK_BITS, LINK_MASK, REST
from askless_service.engine.voting import sampling

# The fit reads a sample of about this many tokens.
_MOST_TOKENS, _FEWEST_BALLOTS = 800_000, 200
# On a short list a step of EM costs about tokens × m² for each component. Past the first amount
# the prior is one Gaussian. The second is for the steps that follow the ordinary fit.
_MOST_WORK_FOR_MIXTURE, _FURTHER_WORK, _FURTHER_STEPS = 120e6, 400e6, 25
# A refit takes this many steps of EM, on as many ballots as have this many cells in all.
_REFIT_STEPS, _REFIT_CELLS = 8, 100_000
# Before any ballot, an alternative's mean utility is as well known as from this many voters.
_PRIOR_VOTERS = 2.0
# One comparison at even odds tells this much of a mean utility: 2 φ(0)².
_TOKEN_INFORMATION = 0.32


class FreshFit:
    """A Thurstone prior fitted from cold, so that the ballots alone decide it."""

    def __init__(self, said: Profile, rng: np.random.Generator) -> None:
        most = max(_MOST_TOKENS * len(said) // _length(said), _FEWEST_BALLOTS)
        ballots, self._worth = sampling.of_ballots(said, np.arange(len(said)), most, rng)
        self._ballots = ballots.merged()
        self.prior = _fit(self._ballots)

    def standard_errors(self) -> Floats:
        """Of each alternative's mean utility, on a long list."""
        prior, ballots = self.prior, self._ballots
        information = _information(
            prior.means[0],
            prior.factors[0],
            prior.variances[0],
            ballots.tokens,
            ballots.starts,
            ballots.counts * self._worth / ballots.voters,
            ballots.fallible,
        )
        return np.asarray((information + _PRIOR_VOTERS) ** -0.5)

    def rivals(self, count: int, share: float, rng: np.random.Generator) -> Iterator[Thurstone]:
        """Priors that vary as the fit would with only this share of the voters.

        A short list is refitted on reweighted ballots (the Bayesian bootstrap), as one Gaussian.
        On a long list the means move by their standard errors.
        """
        size = self.prior.size
        if size > SHORT_LIST:
            shifts = rng.standard_normal((count, size)) * self.standard_errors() / np.sqrt(share)
            yield from (replace(self.prior, means=self.prior.means + shift) for shift in shifts)
            return
        rows, most = np.arange(len(self._ballots)), min(_REFIT_CELLS // size**2, 1000)
        ballots = sampling.of_ballots(self._ballots, rows, most, rng).ballots
        counts = ballots.counts * share * self._worth / ballots.voters
        centre = fit_thurstone(replace(ballots, counts=counts), components=1).prior
        # The bootstrap cannot vary the imagined voters, who matter while real ones are few.
        information = _TOKEN_INFORMATION * (counts @ np.diff(ballots.starts)) / size
        unseen = np.sqrt(_PRIOR_VOTERS) / (information + _PRIOR_VOTERS)
        for _ in range(count):
            prior = _improved(centre, replace(ballots, counts=rng.gamma(counts)), _REFIT_STEPS)
            yield replace(prior, means=prior.means + unseen * rng.standard_normal(size))


def _length(ballots: Profile) -> int:
    """About how many tokens the ballots have once each REST is spelt out, and at least one."""
    rests = ballots.tokens[ballots.tokens.astype(np.uint8) & LINK_MASK == REST]
    return max(len(ballots.tokens) + int((rests >> LINK_BITS).sum()), 1)


def _fit(ballots: Profile) -> Thurstone:
    """EM goes on past the point where a prior asks good questions, as shares need more."""
    if ballots.size > SHORT_LIST:
        return fit_thurstone(ballots).prior
    work = _length(ballots) * ballots.size**2
    prior = fit_thurstone(ballots, components=int(work > _MOST_WORK_FOR_MIXTURE)).prior
    return _improved(prior, ballots, int(min(_FURTHER_WORK / work, _FURTHER_STEPS)))


def _improved(prior: Thurstone, ballots: Profile, steps: int) -> Thurstone:
    for _ in range(steps):
        prior = thurstone_dense.improve(prior, ballots)[0]
    return prior


@kernel
def _information(
    mean: Floats,
    factors: Floats,
    variances: Floats,
    tokens: Ints,
    starts: Ints,
    counts: Floats,
    fallible: Bools,
) -> Floats:
    """Σ (∂ log likelihood / ∂ mean)² over the ballots, for each alternative."""
    information = np.zeros(len(mean))
    for row in range(len(counts)):
        compared, pairs = constraints(
            tokens[starts[row] : starts[row + 1]], len(mean), fallible[row]
        )
        utility, _, centre, _, _ = propagate(
            mean[compared],
            factors[compared],
            variances[compared],
            pairs,
            CAREFUL * fallible[row],
            TOLERANCE,
        )
        for at, x in enumerate(compared):
            own = utility[at] - mean[x]
            for i in range(len(centre)):
                own -= factors[x, i] * centre[i]
            information[x] += counts[row] * (own / variances[x]) ** 2
    return information
