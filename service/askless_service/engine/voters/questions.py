"""The questions that teach a voter's weights most."""

import math

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.evidence import Evidence
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.models import Model

# The entropy of Φ(d) is close to exp(−d² / 2 _BLUR) bits (Houlsby et al. 2011).
_BLUR = math.pi * math.log(2) / 2

# A made-up question draws this many values of each attribute, and breeds profiles from them.
# Few values keep it easy to read, and this small a search takes well under a millisecond.
_LEVELS, _PROFILES, _GENERATIONS = 6, 40, 5


def default_questions(schema: Schema) -> int:
    """How many questions a session asks by default: more with more attributes, up to 40."""
    free = sum(max(each.categories - 1, each.is_scale) for each in schema.attributes)
    return min(9 + math.ceil(1.5 * free), 40)


def pick_pair(model: Model, values: Floats, evidence: Evidence) -> list[int]:
    """The most informative askable pair that was not yet answered, or none if none is left."""
    askable, (firsts, seconds, _) = evidence.askable.copy(), evidence.stated.T
    askable[firsts, seconds] = askable[seconds, firsts] = False
    return _best_pair(model, values, askable).tolist() if askable.any() else []


def make_up_pair(model: Model, rng: np.random.Generator) -> Floats:
    """The raw values of two profiles within the stated ranges.

    Each generation keeps the best pair so far, and adds copies of it with a few values changed.
    """
    attributes = model.schema.attributes
    columns = np.arange(len(attributes))
    # One draw from each stratum of the arcsine law: the ends, which teach most, are likelier.
    strata = (np.arange(_LEVELS) + rng.random((len(columns), _LEVELS))) / _LEVELS
    drawn = np.empty_like(strata)
    for j, attribute in enumerate(attributes):
        places = strata[j] if attribute.categories else np.sin(strata[j] * np.pi / 2) ** 2
        drawn[j] = attribute.levels.take((places * len(attribute.levels)).astype(int), mode="clip")
    fresh = drawn[columns, rng.integers(_LEVELS, size=(_GENERATIONS, _PROFILES, len(columns)))]
    changed = rng.random(fresh.shape) < min(2 / len(columns), 0.5)
    changed[0], changed[1:, :2] = True, False
    pair = fresh[0, :2]
    for generation in range(_GENERATIONS):
        profiles = np.where(changed[generation], fresh[generation], pair[np.arange(_PROFILES) % 2])
        pair = profiles[_best_pair(model, profiles, (profiles[:, None] != profiles).any(2))]
    return np.asarray(pair)


def _best_pair(model: Model, values: Floats, askable: Bools) -> Ints:
    means, factors = model.utilities(values)
    return _most_informative(means, factors @ factors.T, askable)


@kernel
def information(mean: float, variance: float) -> float:
    """The bits that an answer shares with w, where x w ~ N(mean, variance) for the difference x.

    It is the entropy of the answer, less the entropy expected were w known. Both are taken by the
    same approximation, so that what is certain already teaches exactly nothing.
    """
    unknown = math.exp(-mean * mean / (2 * _BLUR * (1 + variance)))
    known = math.exp(-mean * mean / (2 * (_BLUR + variance)))
    return unknown - known * math.sqrt(_BLUR / (_BLUR + variance))


@kernel
def _most_informative(means: Floats, cov: Floats, askable: Bools) -> Ints:
    best, most, needed = np.zeros(2, np.int64), -1.0, -1.0
    for a in range(len(means)):
        for b in range(a):
            variance = max(cov[a, a] + cov[b, b] - 2 * cov[a, b], 0.0)
            if askable[a, b] and variance > needed:
                bits = information(means[a] - means[b], variance)
                if bits > most:
                    best[0], best[1], most = a, b, bits
                    # A pair of less variance than this teaches less even at even odds.
                    needed = _BLUR / (1 - bits) ** 2 - _BLUR
    return best
