"""The questions that teach a voter's weights most."""

import math

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.evidence import Evidence
from askless_service.engine.voters.attributes import MOST_KNOTS, Schema
from askless_service.engine.voters.model import Model

# The entropy of Φ(d) is close to exp(−d² / 2 _BLUR) bits (Houlsby et al. 2011).
_BLUR = math.pi * math.log(2) / 2

# A made-up question draws this many values of each attribute, and breeds profiles from them.
# Few values keep it easy to read, and this small a search takes well under a millisecond.
_LEVELS, _PROFILES, _GENERATIONS = 6, 40, 5
# Questions near even odds cannot tell a careless voter from a careful one, nor a wrong model from a
# right one. So one in so many is drawn by lot, and more while the voter's care is in doubt.
_TEST_EVERY, _TEST_EVERY_IN_DOUBT, _IN_DOUBT = 6, 2, 0.85
# So is the care of a voter whose noise seems above this, who would get a fifth of pairs wrong.
_NOISY = 4.0
# A test is the surest of so many pairs: a random answer then shows, and so does a missing effect.
_TEST_AMONG = 3
# A model that chooses questions keeps so many terms, so that its questions look for unlikely ones.
TERMS_FOR_QUESTIONS = 24


def default_questions(schema: Schema) -> int:
    """How many questions a session asks by default: more with more attributes, up to 40."""
    free = sum(max(each.categories - 1, each.is_scale) for each in schema.attributes)
    return min(9 + math.ceil(1.5 * free), 40)


def is_test(model: Model, answered: int) -> bool:
    """Whether the question after so many of a session is to test the model, not to teach it."""
    careless = model.reliability < _IN_DOUBT or model.noise > _NOISY
    doubted = careless and answered >= _TEST_EVERY
    return (answered + 1) % (_TEST_EVERY_IN_DOUBT if doubted else _TEST_EVERY) == 0


def pick_pair(
    model: Model, values: Floats, evidence: Evidence, lot: np.random.Generator | None = None
) -> list[int]:
    """The most informative askable pair not yet answered, or one by `lot`. Else empty."""
    askable, (firsts, seconds, _) = evidence.askable.copy(), evidence.stated.T
    askable[firsts, seconds] = askable[seconds, firsts] = False
    if not askable.any():
        return []
    pair = (
        _test_pair(model, values, np.tril(askable, -1), lot)
        if lot
        else _best_pair(model, values, askable)
    )
    return list(pair.tolist())


def make_up_test(model: Model, rng: np.random.Generator) -> Floats:
    """The raw values of two different profiles that test the model."""
    profiles = model.schema.profiles(_PROFILES, rng)
    return profiles[_test_pair(model, profiles, (profiles[:, None] != profiles).any(2), rng)]


def _test_pair(model: Model, values: Floats, askable: Bools, rng: np.random.Generator) -> Ints:
    """Of a few pairs drawn by lot, that of which the model is surest."""
    places = np.flatnonzero(askable) if askable.any() else np.ones(1, np.int64)
    pairs = np.array(np.divmod(rng.choice(places, _TEST_AMONG), len(values)))
    leads, factors = (
        np.subtract(*np.split(each, 2)) for each in model.utilities(values[pairs.ravel()])
    )
    return pairs[:, np.argmax(leads**2 / (np.square(factors).sum(1) + 2 * model.noise))]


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
        knots = attribute.spaced(MOST_KNOTS)
        drawn[j] = knots.take((places * len(knots)).astype(int), mode="clip")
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
    noise = 2 * model.noise
    return _most_informative(means / math.sqrt(noise), factors @ factors.T / noise, askable)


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
