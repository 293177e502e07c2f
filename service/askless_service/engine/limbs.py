"""Sums of fractions that do not depend on their order: fixed point, in several whole numbers.

Each limb is a float that holds a whole number, which is exact for up to 2³⁶ voters.
"""

import numpy as np

from askless_service.engine.arrays import Floats, leaf

LIMBS = 4
_BASE = 2.0**17


@leaf
def limbs_of(value: float) -> tuple[float, float, float, float]:
    """The whole part of a value that is not negative, and the first 51 bits of the rest."""
    whole = np.floor(value)
    rest = (value - whole) * _BASE
    first = np.floor(rest)
    rest = (rest - first) * _BASE
    second = np.floor(rest)
    return whole, first, second, np.rint((rest - second) * _BASE)


@leaf
def value_of(limbs: Floats) -> float:
    """That of sums of limbs."""
    return float(limbs[0] + (limbs[1] + (limbs[2] + limbs[3] / _BASE) / _BASE) / _BASE)
