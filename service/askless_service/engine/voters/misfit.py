"""How far off the model is for all voters alike, as a variance of an alternative's utility.

Such an error moves every vote the same way, so unlike the others it does not fade in a large
electorate. Two kinds are estimated, each by the method of moments from score statistics along
random probes: effects that the columns cannot express, and a population that is not Gaussian.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.inference import NOISE, posteriors, slopes
from askless_service.engine.voters.models import Population

# More probes steady the estimate, and each costs as much as one more column in one pass of the fit.
_PROBES = 64
# The probes' prior deviation is too small to move any posterior, yet far above rounding.
_TINY = 1e-3
# The compared alternatives on which the probes' variances are measured: ten for each column of the
# largest model.
_MEASURED = 2000
# A sample's skewness has the variance 6 / n, so these pseudo-counts are a prior of variance one.
_SKEWNESS_PSEUDO_COUNTS = 6


@dataclass(frozen=True, eq=False)
class _Probed(Schema):
    """Adds columns. Column k is the product of two steps, in the attributes `subjects[:, k]`."""

    subjects: Ints
    levels: Floats

    @classmethod
    def of(cls, schema: Schema, rng: np.random.Generator) -> Self:
        subjects = rng.integers(len(schema.attributes), size=(2, _PROBES))
        levels = [[rng.choice(schema.attributes[j].levels) for j in side] for side in subjects]
        return cls(schema.attributes, subjects, np.array(levels))

    def features(self, values: Floats) -> Floats:
        is_category = np.array([each.categories > 0 for each in self.attributes])[self.subjects]
        own = values[:, self.subjects]
        steps = np.where(is_category, own == self.levels, own > self.levels)
        return np.hstack((super().features(values), steps[:, 0] == steps[:, 1]))


def misfit_variance(population: Population, comparisons: Comparisons) -> float:
    """The variance of both kinds of error together. Where the model is right it is usually zero."""
    rng = np.random.default_rng(0)
    return _missing_effects(population, comparisons, rng) + _skew(population, comparisons, rng)


def _excess(scores: Floats, covariance: Floats) -> float:
    """The scores' sum of squares beyond what chance gives, less one standard error, or zero."""
    chance = covariance.trace() + np.sqrt(2) * np.linalg.norm(covariance)
    return max(float(scores @ scores - chance), 0.0)


def _skew(population: Population, comparisons: Comparisons, rng: np.random.Generator) -> float:
    """The error that camps of unequal size cause: votes follow the median voter, not the mean one.

    A probe is a pair on which the mean voter is undecided. If its utility gap has the deviation s
    and the skewness γ, the median lies s γ / 6 from the mean (Edgeworth's expansion). A voter whose
    answers settle the share ρ of that gap's variance shows ρ³ of γ, and the models miss the rest.
    """
    schema, mean, root = population.schema, population.mean, population.covariance_root
    sides = schema.features(comparisons.values[rng.choice(comparisons.pairs.ravel(), 2 * _PROBES)])
    loadings, along = (sides[::2] - sides[1::2]) @ root, np.linalg.solve(root, mean)
    loadings -= np.outer(loadings @ along, along) / max(along @ along, _TINY**2)
    deviations = np.linalg.norm(loadings, axis=1)
    directions = loadings.T / np.maximum(deviations, _TINY)
    scores, shown, covariance = np.zeros(_PROBES), np.zeros(_PROBES), np.zeros((_PROBES, _PROBES))
    for voters, shifts, learnt, _ in posteriors(schema, mean, root, comparisons):
        counts = comparisons.counts[voters]
        gaps, settled = shifts @ directions, np.square(learnt @ directions).sum(1)
        # The posterior mean of the third Hermite polynomial, x³ − 3 x.
        thirds = gaps**3 - 3 * gaps * settled
        scores += counts @ thirds
        shown += counts @ settled**3
        covariance += counts * thirds.T @ thirds
    missed = 1 - shown / comparisons.counts.sum()
    # The noise of a comparison is symmetric, and dilutes the skewness.
    shift = deviations**3 / (deviations**2 + 2 * NOISE) / 6
    scales = shift * missed / (shown + _SKEWNESS_PSEUDO_COUNTS)
    # A pair's error is the difference of two alternatives' errors.
    return _excess(scales * scores, np.outer(scales, scales) * covariance) / _PROBES / 2


def _missing_effects(
    population: Population, comparisons: Comparisons, rng: np.random.Generator
) -> float:
    """The variance of the thresholds and interactions that all voters feel."""
    columns = len(population.mean)
    probed = _Probed.of(population.schema, rng)
    mean = np.r_[population.mean, np.zeros(_PROBES)]
    root = block_diag(population.covariance_root, _TINY * np.eye(_PROBES))
    at = slopes(probed, mean, root, comparisons)
    # What a change of the mean weights could explain is taken out of the probes.
    own, probes = slice(columns), slice(columns, None)
    explained = np.linalg.lstsq(at.information[own, own], at.information[own, probes])[0]
    scores = at.by_mean[probes] - at.by_mean[own] @ explained
    information = at.information[probes, probes] - at.information[probes, own] @ explained
    # If every possible probe has a weight of variance t, a score's variance is its information,
    # plus t times the mean square of its information with another probe.
    squares = np.square(information)
    excess = _excess(scores, information)
    overlap = (squares.sum() - squares.trace()) / (_PROBES - 1)
    if not excess or information.trace() <= _TINY**2 * at.information.trace():
        return 0.0
    compared = comparisons.values[rng.choice(comparisons.pairs.ravel(), _MEASURED)]
    features = probed.features(compared)
    return float(
        excess / overlap * (features[:, probes] - features[:, own] @ explained).var(0).mean()
    )
