"""Attributes as declared, and the feature columns X that stand for them."""

import math
from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.lazy import cached_property

# A population has columns² parameters, and its fit takes time as their cube.
MOST_COLUMNS = 200

# A quadratic and a cubic term give a peak or an S-curve. Tens of answers support no more.
_MOST_BENDS = 2
# A value further than this many half ranges from the middle of its range counts as this far.
_FARTHEST = 100.0
# A threshold is placed to within a twenty-fourth of the range, which misjudges about 1% of pairs.
MOST_KNOTS = 25


@dataclass(frozen=True)
class Attribute:
    """Categorical where it has categories, whose values are their indices; else numeric."""

    categories: int = 0
    low: float = 0.0
    high: float = 0.0

    @property
    def is_scale(self) -> bool:
        """Whether it is numeric and not constant."""
        return not self.categories and self.high > self.low

    @cached_property
    def levels(self) -> Floats:
        """Values that a person can read: the categories, or the ends and round numbers between."""
        if not self.is_scale:
            return np.arange(float(self.categories)) if self.categories else np.full(1, self.low)
        half = self.high / 2 - self.low / 2
        exponent = math.floor(math.log10(max(half, 1e-300) / 10))
        if self.low % 1 == self.high % 1 == 0 and half >= 1:
            exponent = max(exponent, 0)
        evenly = np.linspace(self.low / 2, self.high / 2, 101)[1:-1] * 2
        # Python rounds in decimal, so that 0.3 does not come out as 0.30000000000000004.
        rounded = [round(min(max(x, -1e308), 1e308), -exponent) + 0.0 for x in evenly.tolist()]
        return np.unique(np.clip([self.low, *rounded, self.high], self.low, self.high))

    def spaced(self, most: int) -> Floats:
        """At most so many of a numeric attribute's levels, evenly spaced. Or all categories."""
        if not self.is_scale:
            return self.levels
        places = np.linspace(0, len(self.levels) - 1, most).round().astype(int)
        return np.unique(self.levels[places])


@dataclass(frozen=True)
class Schema:
    """Turns rows of raw values, one for each attribute, into rows of features.

    A category has a column of its own. A numeric attribute has a straight column and, while
    there is room, two bends. Where values are uniform each has mean zero, and a numeric column
    or a whole categorical attribute has variance one.
    """

    attributes: tuple[Attribute, ...]

    @property
    def columns_needed(self) -> int:
        """The columns without any bends. More than MOST_COLUMNS should be refused."""
        return sum(max(attribute.categories, 1) for attribute in self.attributes)

    @cached_property
    def starts(self) -> Ints:
        """Attribute j has the columns from `starts[j]` up to `starts[j + 1]`."""
        scales = sum(attribute.is_scale for attribute in self.attributes)
        room = max(MOST_COLUMNS - self.columns_needed, 0)
        bends = min(_MOST_BENDS, room // max(scales, 1))
        widths = [max(each.categories, 1) + bends * each.is_scale for each in self.attributes]
        return np.cumsum([0, *widths])

    @property
    def columns(self) -> int:
        return int(self.starts[-1])

    @property
    def bends(self) -> Bools:
        """Which columns are bends."""
        found = np.repeat([each.is_scale for each in self.attributes], np.diff(self.starts))
        found[self.starts[:-1]] = False
        return found

    def features(self, values: Floats) -> Floats:
        """Categories must be in range. NaN is a value that is not known, and counts as average."""
        return _features(np.ascontiguousarray(values, np.float64), self._declared, self.starts)

    def profiles(self, count: int, rng: np.random.Generator) -> Floats:
        """Raw values that are independent, and uniform over each attribute's levels."""
        return np.column_stack([rng.choice(each.levels, count) for each in self.attributes])

    @cached_property
    def _declared(self) -> Floats:
        return np.array([(a.categories, a.low, a.high) for a in self.attributes], np.float64)


@kernel
def _features(values: Floats, declared: Floats, starts: Ints) -> Floats:
    """Centred indicators, or Legendre polynomials of t, which runs from −1 to 1 over the range.

    Beyond the range the bends stay as at its end, so an effect goes on along its straight part.
    """
    found = np.zeros((len(values), starts[-1]))
    for j in range(len(declared)):
        categories, low, high = declared[j, 0], declared[j, 1], declared[j, 2]
        first, width = starts[j], starts[j + 1] - starts[j]
        if categories > 1:
            unit = math.sqrt(categories / (categories - 1))
            for row in range(len(values)):
                for k in range(0 if math.isnan(values[row, j]) else width):
                    found[row, first + k] = unit * ((values[row, j] == k) - 1 / categories)
        elif not categories and high > low:
            span = min(max(high - low, 1e-300), 1e308)
            for row in range(len(values)):
                if math.isnan(values[row, j]):
                    continue
                t = min(max((values[row, j] - low) / span * 2 - 1, -_FARTHEST), _FARTHEST)
                found[row, first] = math.sqrt(3) * t
                t = min(max(t, -1.0), 1.0)
                if width > 1:
                    found[row, first + 1] = math.sqrt(5) * (1.5 * t * t - 0.5)
                if width > 2:
                    found[row, first + 2] = math.sqrt(7) * (2.5 * t * t - 1.5) * t
    return found
