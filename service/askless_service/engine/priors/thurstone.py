from dataclasses import dataclass

from askless_service.engine.arrays import Floats


@dataclass(frozen=True, eq=False)
class Thurstone:
    """With probability `weights[k]`, utilities are N(means[k], F Fᵀ + diag(variances[k])),
    where F = factors[k] has one row for each alternative and may have no columns."""

    weights: Floats
    means: Floats
    factors: Floats
    variances: Floats
