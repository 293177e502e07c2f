"""A model in words: what each attribute is worth to a voter."""

from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.voters.attributes import Attribute
from askless_service.engine.voters.models import Model

# Enough values to show a cubic, and few enough for one sentence.
_CURVE_POINTS = 5
# A normal variable is within this many standard deviations of its mean nine times in ten.
_NINETY_PERCENT = 1.645


class Effect(NamedTuple):
    """The value `values[i]` is worth `points[i]`, give or take `margins[i]` at 90%.

    A category stands against the average category. A number stands against the low end of its
    range, so the last entry is the gain from low to high. `importance` is the points between the
    attribute's best and worst value, counting what is uncertain; all attributes' add up to 100.
    """

    values: Floats
    points: Floats
    margins: Floats
    importance: float


def effects(model: Model) -> list[Effect]:
    """Each attribute's effect. 100 points lie between the best and the worst possible profile."""
    schema, found = model.schema, []
    for j, attribute in enumerate(schema.attributes):
        shown = _shown(attribute)
        profiles = np.tile([each.levels[0] for each in schema.attributes], (len(shown), 1))
        profiles[:, j] = shown
        features = schema.features(profiles)
        features -= features.mean(0) if attribute.categories else features[0].copy()
        means, factors = features @ model.mean, features @ model.root
        squares = np.outer(means, means) + factors @ factors.T
        # The root mean square of the widest gap is never zero, even before any answer.
        gaps = squares.diagonal() + squares.diagonal()[:, None] - 2 * squares
        margins = _NINETY_PERCENT * np.linalg.norm(factors, axis=1)
        found.append(Effect(shown, means, margins, float(np.sqrt(gaps.max()))))
    unit = sum(effect.importance for effect in found) / 100 or 1.0
    return [Effect(e.values, e.points / unit, e.margins / unit, e.importance / unit) for e in found]


def _shown(attribute: Attribute) -> Floats:
    if not attribute.is_scale:
        return attribute.levels
    places = np.linspace(0, len(attribute.levels) - 1, _CURVE_POINTS).round().astype(int)
    return np.unique(attribute.levels[places])
