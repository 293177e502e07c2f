"""What is believed of one voter."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.terms import features_with

# The prior of a long list keeps this many factors, because each answer costs their square.
_MOST_FACTORS = 24
# A chance of ranking at random below this is not worth a component of a prior.
_NEGLIGIBLE = 0.02
# So many random pairs give an accuracy to within half a point.
_PAIRS = 1000


class Model(NamedTuple):
    """Weights N(mean, root rootᵀ), on the schema's columns and then on `terms`.

    `noise` is the variance of e. `reliability` is the chance that the voter does not answer at
    random, and `lapse` the chance that one answer is random, for that reason or by a slip.
    """

    schema: Schema
    terms: Ints
    mean: Floats
    root: Floats
    noise: float
    reliability: float
    lapse: float

    def features(self, values: Floats) -> Floats:
        return features_with(self.schema, self.terms, values)

    def utilities(self, values: Floats) -> tuple[Floats, Floats]:
        """X w for these alternatives: its mean, and an F whose F Fᵀ is its covariance."""
        features = self.features(values)
        return features @ self.mean, features @ self.root

    @property
    def accuracy(self) -> float:
        """The expected share of the voter's answers to random pairs that the mean predicts."""
        profiles = self.schema.profiles(2 * _PAIRS, np.random.default_rng(0))
        differ = (profiles[::2] != profiles[1::2]).any(1)
        leads, factors = ((each[::2] - each[1::2])[differ] for each in self.utilities(profiles))
        right = ndtr(np.abs(leads) / np.sqrt(np.square(factors).sum(1) + 2 * self.noise))
        return 0.5 + (1 - self.lapse) * float((right - 0.5).sum() / max(len(right), 1))

    def as_prior(self, values: Floats) -> Thurstone:
        """u = X w + e for these alternatives, rescaled like other priors to variance one."""
        means, factors = self.utilities(values)
        factors -= factors.mean(0)
        directions, sizes, _ = np.linalg.svd(factors, full_matrices=False)
        factors = directions * sizes
        kept = len(values) if len(values) <= SHORT_LIST else _MOST_FACTORS
        variances = self.noise + np.square(factors[:, kept:]).sum(1)
        unit = math.sqrt(self.noise + sizes @ sizes / len(values))
        means, factors = (means - means.mean()) / unit, factors[:, :kept] / unit
        careful = Thurstone(np.ones(1), means[None], factors[None], variances[None] / unit**2)
        if self.lapse < _NEGLIGIBLE:
            return careful
        random = Thurstone(np.ones(1), 0 * means[None], 0 * factors[None], np.ones((1, len(means))))
        lapse = min(self.lapse, 1 - _NEGLIGIBLE)
        return Thurstone.mixture([(1 - lapse, careful), (lapse, random)])
