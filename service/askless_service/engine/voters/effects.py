"""A model in words: what each attribute is worth to a voter, and which attributes interact."""

from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.voters.attributes import MOST_KNOTS
from askless_service.engine.voters.model import Model
from askless_service.engine.voters.terms import STEP, terms_of

# Enough values to show a cubic, and few enough to read.
_CURVE_POINTS = 5
# A normal variable is within this many standard deviations of its mean nine times in ten.
_NINETY_PERCENT = 1.645
# A peak, a threshold or an interaction is told if its interval excludes zero and it has this share
# of the whole model's range. A bend must also depart from a straight line by this share of its own.
_WORTH_TELLING, _CLEARLY_BENT = 0.02, 0.15
# A threshold lies somewhere among the steps that have this share of its weight each.
_PART_OF_THRESHOLD = 0.1


class Gain(NamedTuple):
    """A difference of utility, give or take `margin` at 90%."""

    points: float
    margin: float

    def is_clear(self, least: float) -> bool:
        return abs(self.points) > max(self.margin, least)

    def per(self, unit: float) -> "Gain":
        return Gain(self.points / unit, self.margin / unit)


class Stretch(NamedTuple):
    """What it is worth that a number goes from `start` to `end`."""

    start: float
    end: float
    gain: Gain
    is_threshold: bool


class AttributeEffect(NamedTuple):
    """The value `values[i]` is worth `points[i]`, give or take `margins[i]` at 90%.

    A category stands against the average category, and a number against the low end of its range.
    `stretches` cover a number's range, cut wherever the effect turns, bends or jumps. `importance`
    is the points between the best and the worst value, counting what is uncertain and the
    attribute's half of its interactions. All attributes' add up to 100.
    """

    values: Floats
    points: Floats
    margins: Floats
    importance: float
    stretches: list[Stretch]


class Interaction(NamedTuple):
    """Going from `values[0]` to `values[1]` in the first attribute gains so much more when the
    second is at `values[3]` than at `values[2]`.
    """

    attributes: tuple[int, int]
    values: tuple[float, float, float, float]
    gain: Gain


class Description(NamedTuple):
    """All in points, of which about 100 lie between the best and the worst possible profile."""

    effects: list[AttributeEffect]
    interactions: list[Interaction]
    utility_of_a_point: float


def description(model: Model) -> Description:
    """Each attribute's effect where the others are average, and the clear interactions."""
    count, model = len(model.schema.attributes), _up_to_scale(model)
    importances = np.array([_importance(model, j) for j in range(count)])
    least = _WORTH_TELLING * importances.sum()
    interactions = [each for each in _interactions(model) if each.gain.is_clear(least)]
    for each in interactions:
        importances[list(each.attributes)] += abs(each.gain.points) / 4
    unit, effects = importances.sum() / 100 or 1.0, []
    for j, attribute in enumerate(model.schema.attributes):
        stretches = _stretches(model, j, least) if attribute.is_scale else []
        shown = np.union1d(attribute.spaced(_CURVE_POINTS), [each.end for each in stretches])
        features = _features(model, {j: shown})
        features -= features.mean(0) if attribute.categories else features[0].copy()
        points, margins = np.array([_gain(model, row).per(unit) for row in features]).T
        stretches = [each._replace(gain=each.gain.per(unit)) for each in stretches]
        effects.append(AttributeEffect(shown, points, margins, importances[j] / unit, stretches))
    interactions.sort(key=lambda each: -abs(each.gain.points))
    return Description(effects, [e._replace(gain=e.gain.per(unit)) for e in interactions], unit)


def _up_to_scale(model: Model) -> Model:
    """Without the doubt of how large all weights are together, which points do not share.

    It is the delta method for weights divided by their range. That fails where the range may be
    near zero, so the correction fades with the range's certainty.
    """
    span, whole = np.zeros_like(model.mean), 0.0
    for j, attribute in enumerate(model.schema.attributes):
        features = _features(model, {j: attribute.spaced(MOST_KNOTS)})
        curve = features @ model.mean
        span += features[curve.argmax()] - features[curve.argmin()]
        whole += _importance(model, j)
    mean, loadings = span @ model.mean, span @ model.root
    if not mean > 0:
        return model
    certainty = (mean**2 / (mean**2 + loadings @ loadings)) ** 2
    return model._replace(root=model.root - certainty * np.outer(model.mean, loadings) / whole)


def _features(model: Model, values: dict[int, Floats]) -> Floats:
    """Of profiles with these values of some attributes, and the average of all others."""
    profiles = np.full((len(next(iter(values.values()))), len(model.schema.attributes)), np.nan)
    for j, own in values.items():
        profiles[:, j] = own
    return model.features(profiles)


def _gain(model: Model, contrast: Floats) -> Gain:
    deviation = float(np.linalg.norm(contrast @ model.root))
    return Gain(float(contrast @ model.mean), _NINETY_PERCENT * deviation)


def _importance(model: Model, j: int) -> float:
    """The root mean square of the widest gap, which is never zero, even before any answer."""
    features = _features(model, {j: model.schema.attributes[j].spaced(MOST_KNOTS)})
    means, factors = features @ model.mean, features @ model.root
    squares = np.outer(means, means) + factors @ factors.T
    return float(np.sqrt((squares.diagonal() + squares.diagonal()[:, None] - 2 * squares).max()))


def _stretches(model: Model, j: int, least: float) -> list[Stretch]:
    attribute, thresholds = model.schema.attributes[j], _thresholds(model, j, least)
    knots = np.union1d(attribute.spaced(MOST_KNOTS), np.ravel(thresholds))
    features = _features(model, {j: knots})
    curve, cuts = features @ model.mean, set(np.searchsorted(knots, np.ravel(thresholds)).tolist())
    for turn in (int(curve.argmax()), int(curve.argmin())):
        if all(_gain(model, features[turn] - features[end]).is_clear(least) for end in (0, -1)):
            cuts.add(turn)
    if not cuts:
        along = (knots / 2 - knots[0] / 2) / max(knots[-1] / 2 - knots[0] / 2, 1e-300)
        bends = features - features[0] - np.outer(along, features[-1] - features[0])
        knee = int(np.abs(bends @ model.mean).argmax())
        if _gain(model, bends[knee]).is_clear(max(least, _CLEARLY_BENT * np.ptp(curve))):
            cuts.add(knee)
    return [
        Stretch(a, b, _gain(model, features[end] - features[start]), (a, b) in thresholds)
        for start, end in pairwise(sorted({0, *cuts, len(knots) - 1}))
        for a, b in [knots[[start, end]].tolist()]
    ]


def _thresholds(model: Model, j: int, least: float) -> list[tuple[float, float]]:
    """The values between which utility clearly jumps up, and those between which it falls."""
    factors, found = terms_of(model.schema).factors, []
    own = enumerate((factors[k][0] for k in model.terms.tolist()), model.schema.columns)
    steps = {at: step for at, step in own if (step.kind, step.attribute) == (STEP, j)}
    for sign in (1, -1):
        jump = np.zeros_like(model.mean)
        jump[[at for at in steps if sign * model.mean[at] > 0]] = 2
        if (gain := _gain(model, jump)).is_clear(least):
            parts = np.flatnonzero(jump * model.mean / gain.points > _PART_OF_THRESHOLD).tolist()
            if parts:
                found.append(
                    (min(steps[at].low for at in parts), max(steps[at].high for at in parts))
                )
    return found


def _interactions(model: Model) -> list[Interaction]:
    """For each two attributes that share a term, the greatest difference of differences."""
    attributes, found = model.schema.attributes, []
    subjects = terms_of(model.schema).subjects[model.terms].tolist()
    for j, k in sorted({(j, k) for j, k in subjects if j != k}):
        firsts, seconds = attributes[j].spaced(2), attributes[k].spaced(2)
        grid = np.array(list(product(firsts, seconds)))
        features = _features(model, {j: grid[:, 0], k: grid[:, 1]}).reshape(
            len(firsts), len(seconds), -1
        )
        table = features @ model.mean
        c, d = max(
            combinations(range(len(seconds)), 2),
            key=lambda ends: np.ptp(table[:, ends[1]] - table[:, ends[0]]),
        )
        a, b = sorted(np.argsort(table[:, d] - table[:, c])[[0, -1]].tolist())
        gain = _gain(model, features[b, d] - features[a, d] - features[b, c] + features[a, c])
        found.append(Interaction((j, k), (firsts[a], firsts[b], seconds[c], seconds[d]), gain))
    return found
