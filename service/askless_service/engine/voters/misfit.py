"""What all voters feel alike and the population's columns do not express.

A term that the answers clearly show becomes a common one. The rest is an error that moves every
vote the same way, so unlike the others it does not fade in a large electorate. Its variance is
estimated from score statistics along the terms and along random probes.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.inference import WeightPosterior
from askless_service.engine.voters.likelihood import batches_with
from askless_service.engine.voters.population import MOST_COMMON, Population
from askless_service.engine.voters.survey import Habits
from askless_service.engine.voters.terms import STEP, terms_of

# More probes steady the estimate, and each costs as much as one more term in one pass.
_PROBES = (96, 32)
# The compared alternatives on which the probes' variances are measured: ten for each column of the
# largest model.
_MEASURED = 2000
# A term is common if its score is so many standard errors from zero, which among some hundreds of
# terms chance gives in about one poll in twenty.
_SIGNIFICANT = 3.6
# The prior of each kind that is missing: its deviation beside the whole utility's, and its chance.
_SIZES = np.array([0, 0.01, 0.02, 0.035, 0.06, 0.1, 0.15, 0.22, 0.33, 0.5])
_SIZE_SHARES = np.array([0.15, 0.1, 0.12, 0.15, 0.18, 0.16, 0.09, 0.035, 0.012, 0.003])
# The prior log odds that anything is missing at all. Evidence of one kind speaks for the others.
_ANY_MISSING = -1.2
# Where the columns leave less than this share of a kind's variance, little can be missing.
_LEAST_LEFT = 0.05
# The bends leave an eighth of a step's variance, so a threshold is off by about this over z².
_ASTRAY = 0.5
# A direction with less than this share of its information left is spanned by the columns.
_SPANNED = 1e-6


class Misfit(NamedTuple):
    """The terms that should be common, those that are included, and the variance that remains."""

    common: Ints
    variance: float


class _Probes:
    """Random products of centred steps in two attributes, and of straight parts in three."""

    def __init__(self, schema: Schema, rng: np.random.Generator) -> None:
        count = len(schema.attributes)
        self.orders = np.repeat([2, 3], _PROBES)
        self._subjects = rng.random((len(self.orders), max(count, 3))).argsort(1)[:, :3] % count
        usual = schema.profiles(_MEASURED, rng)
        self._levels = usual[rng.integers(_MEASURED, size=self._subjects.shape), self._subjects]
        self._is_category = np.array([a.categories > 0 for a in schema.attributes])[self._subjects]
        self._schema, self._centres = schema, self._steps(usual).mean(0)

    def _steps(self, values: Floats) -> Bools:
        own = values[:, self._subjects]
        return np.where(self._is_category, own == self._levels, own > self._levels)

    def __call__(self, values: Floats) -> Floats:
        steps = np.where(
            np.isnan(values[:, self._subjects]), 0, self._steps(values) - self._centres
        )
        straight = self._schema.features(values)[
            :, self._schema.starts[self._subjects[_PROBES[0] :]]
        ]
        return np.hstack((steps[:, : _PROBES[0], :2].prod(2), straight.clip(-2, 2).prod(2)))


def misfit(population: Population, comparisons: Comparisons, habits: Habits) -> Misfit:
    """By score tests. Where the model is right there is usually no new term and little variance."""
    rng, columns, terms = np.random.default_rng(0), population.columns, terms_of(population.schema)
    probes = _Probes(population.schema, rng)
    scores, information, products = _scores(population, comparisons, habits, probes)
    # What a change of the mean weights could explain is taken out of the terms and probes.
    own, rest = slice(columns), slice(columns, None)
    explained = np.linalg.lstsq(information[own, own], information[own, rest], 1e-9)[0]
    floor = _SPANNED * information.diagonal()[rest] + 1 / population.scale**2
    scores = scores[rest] - scores[own] @ explained
    information = information[rest, rest] - information[rest, own] @ explained
    # A few voters' own terms, which are not common, spread the slopes beyond the curvature.
    free = np.vstack((-explained, np.eye(len(scores))))
    floor += ((free * (products @ free)).sum(0) - information.diagonal()).clip(0)
    compared = comparisons.values[rng.choice(comparisons.pairs.ravel(), _MEASURED)]
    whole = np.hstack((terms.features(compared), probes(compared)))
    left = (whole - population.features(compared) @ explained).var(0)
    # Each kind has a size of its own: terms in one attribute and in two, and both kinds of probe.
    kinds, variance = np.r_[terms.subjects[:, 0] != terms.subjects[:, 1], probes.orders], 0.0
    log_odds = _ANY_MISSING
    for kind in np.unique(kinds):
        alike = np.flatnonzero((kinds == kind) & (left > _SPANNED * whole.var(0)))
        if len(alike):
            unit = population.scale**2 / max(
                left[alike].sum(), _LEAST_LEFT * whole[:, alike].var(0).sum()
            )
            size, odds = _size(unit**0.5 * scores[alike], unit * information[np.ix_(alike, alike)])
            variance, log_odds = variance + size * unit * left[alike].sum(), log_odds + odds
    some, variance = slice(len(terms)), variance * float(expit(log_odds)) + _misplaced(population)
    return Misfit(_common(population, scores[some], information[some, some], floor[some]), variance)


def _misplaced(population: Population) -> float:
    """The variance that comes of not knowing just where each common threshold lies.

    One that is off by a share d of the range adds d times its height squared. Within one step d
    counts as a sixth of the step, and between steps it falls as the square of the height's z.
    """
    schema, average, variance = population.schema, population.average, 0.0
    for at, term in enumerate(population.common.tolist(), schema.columns):
        if (step := terms_of(schema).factors[term][0]).kind == STEP:
            levels = schema.attributes[step.attribute].levels
            within = np.mean((step.low < levels) & (levels <= step.high)) / 6
            variance += 4 * (
                within * average.mean[at] ** 2 + _ASTRAY * average.root[at] @ average.root[at]
            )
    return float(variance)


def _common(population: Population, scores: Floats, information: Floats, floor: Floats) -> Ints:
    """The common terms, and those that forward selection adds."""
    common = population.common.tolist()
    while len(common) < MOST_COMMON and len(scores):
        surprises = scores**2 / (information.diagonal().clip(0) + floor)
        surprises[common] = 0
        if surprises[at := int(surprises.argmax())] < _SIGNIFICANT**2:
            break
        common.append(at)
        along = information[at] / information[at, at]
        scores = scores - along * scores[at]
        information = information - np.outer(along, information[at])
    return np.array(common, np.int64)


def _scores(
    population: Population, comparisons: Comparisons, habits: Habits, probes: _Probes
) -> tuple[Floats, Floats, Floats]:
    """The slope and −∂² of the log likelihood by a weight that all share, for every feature.

    The curvature is that within each voter's likeliest camp. Last are the voters' slopes' products.
    """
    size = population.columns + len(terms_of(population.schema)) + sum(_PROBES)
    scores, information, products = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
    shares, means, roots = population.camps
    for batch in batches_with(population, comparisons, habits, probes):
        everyone, counts = np.arange(len(batch.counts)), batch.counts[:, None]
        each = [batch.given(everyone, m[None], root) for m, root in zip(means, roots, strict=True)]
        z = WeightPosterior._make(map(np.array, zip(*each, strict=True)))
        chances = softmax(z.log_evidence + np.log(shares.clip(1e-300))[:, None], axis=0)
        features = batch.gains[:, None, None] * batch.rows.features
        slopes = ((chances[..., None] * z.residuals).sum(0)[:, None] @ features)[:, 0]
        scores += batch.counts @ slopes
        products += (counts * slopes).T @ slopes
        z = WeightPosterior._make(part[chances.argmax(0), everyone] for part in z)
        overlaps = (z.precisions[..., None] * z.loadings).mT @ features
        left = (counts * z.precisions)[..., None] * (
            features - z.loadings @ z.covariances @ overlaps
        )
        information += np.tensordot(features, left, ((0, 1), (0, 1)))
    return scores, information, products


def _size(scores: Floats, information: Floats) -> tuple[float, float]:
    """The posterior mean of t, and the log odds of the scores against t = 0.

    Weights are N(0, t I), and have these scores at zero.
    """
    known, directions = np.linalg.eigh(information)
    variances = _SIZES[:, None] ** 2
    widening = 1 + variances * known.clip(0)
    odds = (variances * (scores @ directions) ** 2 / widening - np.log(widening)).sum(1) / 2
    odds += np.log(_SIZE_SHARES)
    return float(softmax(odds) @ _SIZES**2), float(np.logaddexp.reduce(odds))
