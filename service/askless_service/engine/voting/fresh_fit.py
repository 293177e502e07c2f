"""The population behind an estimated count, and how far it may be off."""

from dataclasses import replace
from functools import partial

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.fitting import thurstone_dense
from askless_service.engine.fitting.means import finish_means
from askless_service.engine.fitting.noisiness import (
    fit_noise,
    hidden_agreement,
    with_noisiness,
    with_usual_noisiness,
)
from askless_service.engine.fitting.result import Fit
from askless_service.engine.fitting.thurstone import components_for, fit_thurstone
from askless_service.engine.fitting.thurstone_online import are_many, fit_online
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.inference.sites import NOISE_SHARES
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import log2_factorial
from askless_service.engine.profile import Profile
from askless_service.engine.statements import LINK_MASK, SKIP
from askless_service.engine.voting import sampling
from askless_service.engine.voting.information import information

# The fit reads a sample of about this many tokens.
_MOST_TOKENS, _FEWEST_BALLOTS = 800_000, 200
# On a short list a step of EM costs about tokens × m² for each component. Past the first amount
# the prior is one Gaussian. The second is for the steps that follow the ordinary fit.
_MOST_WORK_FOR_MIXTURE, _FURTHER_WORK, _FURTHER_STEPS = 120e6, 400e6, 25
# Noise and opinion are fitted in turn at most this often, on so many tokens for each alternative.
_NOISE_ROUNDS, _TOKENS_FOR_NOISE = 3, 1500
# Real voters are no Gaussian mixture. However many answer, a mean utility stays this uncertain.
_MISFIT = 0.03
# Before any ballot, the errors of one entry and of a whole row of the whitened covariance.
_ENTRY_ERROR, _ROW_ERROR = 0.3, 1.0


class FreshFit:
    """A Thurstone prior fitted from cold, so that the ballots alone decide it.

    Its errors are those of Laplace's approximation. A `quick` fit is good enough to aim by: it is
    one Gaussian, and may go on from an earlier one's prior and shares of noise. `agreement` is how
    much of the way to unanimity the voters' noise may hide.
    """

    # The alternative that is everyone's favourite, in a fit that supposes one.
    favourite: int | None = None
    # Before their answers are known, the chance that all the voters have one.
    chance_of_following = 0.05

    def __init__(
        self,
        said: Profile,
        rng: np.random.Generator,
        *,
        quick: bool = False,
        start: tuple[Thurstone, Floats] | None = None,
    ) -> None:
        most = max(_MOST_TOKENS * len(said) // said.length, _FEWEST_BALLOTS)
        ballots, worth = sampling.of_ballots(said, most, rng)
        ballots = replace(ballots, counts=ballots.counts * worth / ballots.voters).merged()
        self._levels: dict[int, int] = {}
        few = _few_enough_for_noise(ballots, rng)
        fit, self.noise_shares, noisy = _fit_with_noise(
            few, start, quick or few is not ballots, rng
        )
        if few is not ballots:
            noisy = with_noisiness(fit.prior, self.noise_shares, ballots)
            self._levels = dict(zip(_hashes(ballots), noisy.noisiness.tolist(), strict=True))
            fit = _fit(noisy, fit.prior, quick)
        self.prior, self.means = finish_means(fit.prior, partial(information, ballots=noisy))
        self.agreement = 0.0 if quick else hidden_agreement(self.prior, self.noise_shares, few)
        self.result = replace(
            fit, prior=self.prior, log_likelihood=fit.log_likelihood * said.voters / worth
        )

    def with_noisiness(self, ballots: Profile) -> Profile:
        """The ballots, each fallible one with its voter's level of noise."""
        if not ballots.fallible.any():
            return ballots
        levels = np.empty_like(ballots.noisiness)
        levels[:] = [self._levels.get(one, -1) for one in _hashes(ballots)]
        if (new := levels < 0).any():
            levels[new] = with_noisiness(
                self.prior, self.noise_shares, ballots.where(new)
            ).noisiness
        return replace(ballots, noisiness=levels)

    def errors(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Rows of possible errors: of the means, and of the covariance's entries when whitened."""
        curvature = self.means.information.covariance
        entries = len(curvature.values)
        variance = min(_ROW_ERROR**2 * self.prior.size / (2 * entries), _ENTRY_ERROR**2)
        deviations = (curvature.values + 1 / variance) ** -0.5
        covariance = curvature.from_axes(deviations * rng.standard_normal((count, entries)))
        means = self.means.errors(covariance, rng)
        return means + _MISFIT * rng.standard_normal(means.shape), covariance


def _hashes(ballots: Profile) -> list[int]:
    hashes: list[int] = ballots.hashes().tolist()
    return hashes


def _few_enough_for_noise(ballots: Profile, rng: np.random.Generator) -> Profile:
    """The ballots or, if many are fallible, a sample that stands for all."""
    most = max(_TOKENS_FOR_NOISE * ballots.size * len(ballots) // ballots.length, _FEWEST_BALLOTS)
    many = ballots.fallible.any() and len(ballots) > 2 * most
    return sampling.of_ballots(ballots, most, rng).ballots if many else ballots


def _fit_with_noise(
    ballots: Profile, start: tuple[Thurstone, Floats] | None, quick: bool, rng: np.random.Generator
) -> tuple[Fit[Thurstone], Floats, Profile]:
    """The fit, the shares of the levels of noise, and the ballots with their own levels."""
    prior, shares = start or (None, NOISE_SHARES)
    ballots, fallible = with_usual_noisiness(shares, ballots), ballots.fallible.any()
    fit = Fit(prior, 0.0, 0, False) if prior and fallible else _fit(ballots, prior, quick)
    # A fit takes noise for difference of opinion until it is told of it, and the reverse.
    for _ in range(0 if not fallible else 1 if start else _NOISE_ROUNDS):
        before = ballots.noisiness
        prior, shares, ballots = fit_noise(fit.prior, ballots, rng)
        if not start and np.array_equal(ballots.noisiness, before):
            break
        fit = _fit(ballots, prior, quick)
    return fit, shares, ballots


def _completeness(ballots: Profile) -> Floats:
    """Roughly the share of a whole ranking that each ballot holds: its links, over log₂ m!."""
    links = np.concatenate(([0], np.cumsum(ballots.tokens & LINK_MASK > SKIP)))
    return np.minimum(np.diff(links[ballots.starts]) / max(log2_factorial(ballots.size), 1), 1)


def _fit(ballots: Profile, start: Thurstone | None, quick: bool) -> Fit[Thurstone]:
    """EM goes on past the point where a prior asks good questions, as shares need more."""
    count, short = 1, ballots.size <= SHORT_LIST
    if short and not quick and ballots.length * ballots.size**2 <= _MOST_WORK_FOR_MIXTURE:
        # Types show only in how a voter's answers go together, so short ballots count for little.
        count = components_for(float(ballots.counts @ np.square(_completeness(ballots))))
    if not quick and are_many(ballots):
        return fit_online(ballots, count, start)
    fit = fit_thurstone(ballots, components=count, start=start, finish=False, rough=quick)
    steps = min(_FURTHER_WORK / (ballots.length * ballots.size**2), _FURTHER_STEPS)
    for _ in range(int(steps) if short and not quick else 0):
        fit = replace(fit, prior=thurstone_dense.improve(fit.prior, ballots)[0])
    return fit
