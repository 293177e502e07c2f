"""What each refit publishes so that sessions can serve the target without sharing anything."""

import math
from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.inference.sites import NOISE_SHARES, NOISES
from askless_service.engine.lazy import cached_property
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.targets.stakes import Effect, Stakes
from askless_service.engine.targets.target import FAIR_TRIAL, Contests, Target


@dataclass(frozen=True, eq=False)
class Aim:
    """The population as one Gaussian, the `stakes`, and how often each alternative was `shown`.

    `noise_shares` are those of the levels of noise among the fallible voters.
    """

    prior: Thurstone
    stakes: Stakes
    shown: Floats
    noise_shares: Floats

    @classmethod
    def before_any_ballot(cls, target: Target, size: int) -> "Aim":
        """Every alternative matters alike."""
        effect = Effect.POPULATION if target.population else Effect.OWN_SCORES
        stakes = Stakes.of(effect, np.ones(size))
        return cls(Thurstone.independent(np.zeros(size)), stakes, np.zeros(size), NOISE_SHARES)

    @classmethod
    def of_voters(cls, target: Target, fitted: Thurstone, contests: Contests) -> "Aim":
        """That of the voters' own result, from a count's contests and the prior that it fitted."""
        pooled = Thurstone(np.ones(1), fitted.means[:1], fitted.factors[:1], fitted.variances[:1])
        stakes = Stakes.of_voters(target.rule, fitted.size, contests)
        # Those in no contest were never compared.
        untried = np.setdiff1d(np.arange(fitted.size), contests[:2])
        stakes = stakes.reindexed(np.arange(fitted.size), untried)
        return cls(pooled, stakes, np.zeros(fitted.size), NOISE_SHARES)

    @cached_property
    def noise(self) -> float:
        """That of a typical fallible voter who takes care."""
        shares = self.noise_shares[:-1]
        return math.exp(shares @ np.log(NOISES[:-1]) / shares.sum())

    def reindexed(self, sources: Ints) -> "Aim":
        """This aim for the list whose alternative i is `sources[i]`, or new if that is -1.

        Whatever lags behind in its fair trial comes first, however it has fared so far.
        """
        shown = np.append(self.shown, 0.0)[sources]
        lagging = shown < min(FAIR_TRIAL, self.shown.mean())
        stakes = self.stakes.reindexed(sources, np.flatnonzero(lagging | (sources < 0)))
        return Aim(self.prior.reindexed(sources), stakes, shown, self.noise_shares)
