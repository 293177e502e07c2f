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
from askless_service.engine.inference.sites import TOLERANCE
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.voting import sampling

_MOST_TOKENS = 800_000
# A refit takes this many steps of EM, on as many ballots as have this many cells in all.
_REFIT_STEPS, _REFIT_CELLS = 8, 100_000
# Before any ballot, an alternative's mean utility is as well known as from this many voters.
_PRIOR_VOTERS = 2.0


class FreshFit:
    """A Thurstone prior fitted from cold, so that the ballots alone decide it."""

    def __init__(self, said: Profile, rng: np.random.Generator) -> None:
        most = max(_MOST_TOKENS * len(said) // max(len(said.tokens), 1), 1)
        self._ballots, self._worth = sampling.of_ballots(said, np.arange(len(said)), most, rng)
        self.prior = fit_thurstone(self._ballots).prior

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
        merged, most = self._ballots.merged(), min(_REFIT_CELLS // size**2, 1000)
        ballots = sampling.of_ballots(merged, np.arange(len(merged)), max(most, 200), rng).ballots
        counts = ballots.counts * share * self._worth / ballots.voters
        centre = fit_thurstone(replace(ballots, counts=counts), components=1).prior
        for _ in range(count):
            prior, reweighted = centre, replace(ballots, counts=rng.gamma(counts))
            for _ in range(_REFIT_STEPS):
                prior = thurstone_dense.improve(prior, reweighted)[0]
            yield prior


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
            mean[compared], factors[compared], variances[compared], pairs, fallible[row], TOLERANCE
        )
        for at, x in enumerate(compared):
            own = utility[at] - mean[x]
            for i in range(len(centre)):
                own -= factors[x, i] * centre[i]
            information[x] += counts[row] * (own / variances[x]) ** 2
    return information
