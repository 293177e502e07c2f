"""How much of the utility that voters share lies outside the model's columns.

A threshold or an interaction that all voters feel moves every vote the same way, so unlike other
errors it does not fade in a large electorate. Its variance is estimated by the method of moments,
from the likelihood's slopes along random step functions of the attributes, as in a score test for
a variance component.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.inference import slopes
from askless_service.engine.voters.models import Population

# More probes steady the estimate, and each costs as much as one more column in one pass of the fit.
_PROBES = 64
# The probes' prior deviation is too small to move any posterior, yet far above rounding.
_TINY = 1e-3
# The compared alternatives on which the probes' variances are measured: ten for each column of the
# largest model.
_MEASURED = 2000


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
    """The variance, over alternatives, of shared utility that no weights can express.

    It is lowered by one standard error, so where the model is right it is usually zero.
    """
    rng, columns = np.random.default_rng(0), len(population.mean)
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
    excess = scores @ scores - information.trace() - np.sqrt(2 * squares.sum())
    overlap = (squares.sum() - squares.trace()) / (_PROBES - 1)
    if excess <= 0 or information.trace() <= _TINY**2 * at.information.trace():
        return 0.0
    compared = comparisons.values[rng.choice(comparisons.pairs.ravel(), _MEASURED)]
    features = probed.features(compared)
    return float(
        excess / overlap * (features[:, probes] - features[:, own] @ explained).var(0).mean()
    )
