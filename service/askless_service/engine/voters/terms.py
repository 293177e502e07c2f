"""The thresholds, peaks and pairwise interactions that a voter's model can take on."""

import math
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.memo import memoised
from askless_service.engine.voters.attributes import MOST_KNOTS, Schema

# The kinds of factor. A term is the product of two.
ONE, STRAIGHT, PEAK, STEP, CATEGORY = range(5)
# Every term is scored for every voter, so their number is bounded. Many attributes get coarser
# thresholds, and only the first so many numbers and categories interact.
_MOST_STEPS, _MOST_INTERACTING = 240, 30
# Before any ballot, the share of all terms that is of each kind.
_STEPS, _PEAKS, _INTERACTIONS = 0.4, 0.15, 0.45
# So many random profiles give the terms' correlations to within 0.02.
_PROFILES = 3000
# About the memory of a term with its factors, and of an attribute with its levels.
_TERM_BYTES, _ATTRIBUTE_BYTES = 400, 1500


class Factor(NamedTuple):
    """A function of one attribute, of mean zero. A step rises from `low` to `high`.

    A category has its index in `low`, and the number of categories in `high`.
    """

    kind: int
    attribute: int
    low: float
    high: float
    centre: float = 0.0


@dataclass(frozen=True, eq=False)
class Terms:
    """Term k is the product of `factors[k]`, and has the prior probability `shares[k]`.

    `subjects[k]` are its two attributes, which are the same unless it is an interaction.
    """

    factors: list[tuple[Factor, Factor]]
    shares: Floats
    subjects: Ints
    _table: Floats
    _pairs: Ints

    def __len__(self) -> int:
        return len(self.factors)

    def features(self, values: Floats, which: Ints | None = None) -> Floats:
        """A column for each term, or for some. It is level beyond the range, and zero for NaN."""
        pairs = self._pairs if which is None else self._pairs[which]
        if not len(pairs):
            return np.zeros((len(values), 0))
        return _features(np.ascontiguousarray(values, np.float64), self._table, pairs)


def _terms_bytes(terms: Terms, schema: Schema) -> int:
    return _TERM_BYTES * len(terms) + _ATTRIBUTE_BYTES * len(schema.attributes)


@memoised(mebibytes=8, size=_terms_bytes)
def terms_of(schema: Schema) -> Terms:
    """All the terms of a schema. Each has a variance of about one where values are uniform.

    Stored populations know terms by their positions here, so another list needs a migration.
    """
    one, scales = Factor(ONE, 0, 0, 0), sum(each.is_scale for each in schema.attributes)
    knots = min(MOST_KNOTS, _MOST_STEPS // max(scales, 1) + 1)
    steps, weights, peaks, plain = [], list[float](), [], []
    for j, attribute in enumerate(schema.attributes):
        if attribute.is_scale:
            plain.append(Factor(STRAIGHT, j, attribute.low, attribute.high))
            if len(edges := attribute.spaced(knots).tolist()) > 2:
                peaks.append((Factor(PEAK, j, attribute.low, attribute.high), one))
                for low, high in pairwise(edges):
                    above = float(np.mean(attribute.levels > low / 2 + high / 2))
                    steps.append((Factor(STEP, j, low, high, above), one))
                    weights.append(1 / (len(edges) - 1))
        elif (count := attribute.categories) > 1:
            plain += [Factor(CATEGORY, j, k, count) for k in range(count == 2, count)]
    pairs = combinations(plain[:_MOST_INTERACTING], 2)
    products = [(a, b) for a, b in pairs if a.attribute != b.attribute]
    shares = np.r_[
        _STEPS * np.array(weights) / max(len(peaks), 1),
        np.full(len(peaks), _PEAKS / max(len(peaks), 1)),
        np.full(len(products), _INTERACTIONS / max(len(products), 1)),
    ]
    factors = [*steps, *peaks, *products]
    numbers = {factor: at for at, factor in enumerate(dict.fromkeys(sum(factors, (one,))))}
    subjects = [(a.attribute, (a if b is one else b).attribute) for a, b in factors]
    return Terms(
        factors,
        shares / (shares.sum() or 1),
        np.array(subjects, np.int64).reshape(-1, 2),
        np.array(list(numbers), np.float64),
        np.array([(numbers[a], numbers[b]) for a, b in factors], np.int64).reshape(-1, 2),
    )


def features_with(schema: Schema, terms: Ints, values: Floats) -> Floats:
    """The schema's columns, and then those of some terms."""
    return np.hstack((schema.features(values), terms_of(schema).features(values, terms)))


def _regression_bytes(found: tuple[Floats, Floats], schema: Schema, common: tuple[int, ...]) -> int:
    return sum(array.nbytes for array in found) + _ATTRIBUTE_BYTES * len(schema.attributes)


@memoised(mebibytes=16, size=_regression_bytes)
def regression(schema: Schema, common: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Each term's least-squares weights on `features_with`, and the covariance of what is left."""
    values = schema.profiles(_PROFILES, np.random.default_rng(0))
    known = features_with(schema, np.array(common, np.int64), values)
    terms = terms_of(schema).features(values)
    known, terms = known - known.mean(0), terms - terms.mean(0)
    # A category's columns add up to zero, so plain least squares has no single solution.
    weights = np.linalg.solve(known.T @ known + 1e-3 * np.eye(known.shape[1]), known.T @ terms)
    terms -= known @ weights
    return np.asarray(weights), terms.T @ terms / _PROFILES


@kernel
def _features(values: Floats, table: Floats, pairs: Ints) -> Floats:
    found, factors = np.empty((len(values), len(pairs))), np.empty(len(table))
    slopes = 0.5 / np.maximum(table[:, 3] / 2 - table[:, 2] / 2, 1e-300)
    for row in range(len(values)):
        for f in range(len(table)):
            kind, value, low = table[f, 0], values[row, int(table[f, 1])], table[f, 2]
            along = min(max((value - low) * slopes[f], 0.0), 1.0)
            if kind == ONE or math.isnan(value):
                factors[f] = kind == ONE
            elif kind == STEP:
                factors[f] = 2 * (along - table[f, 4])
            elif kind == STRAIGHT:
                factors[f] = math.sqrt(3) * (2 * along - 1)
            elif kind == PEAK:
                factors[f] = math.sqrt(5) * (6 * along * (along - 1) + 1)
            else:
                factors[f] = 2 * ((value == low) - 1 / table[f, 3])
        for k in range(len(pairs)):
            found[row, k] = factors[pairs[k, 0]] * factors[pairs[k, 1]]
    return found
