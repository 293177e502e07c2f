"""One constraint on a utility difference d, and the Gaussian site that stands in for it.

A trusted answer says d > 0. A fallible one has the likelihood SLIP + (1 − 2 SLIP) Φ(d / √noise):
a slip of the finger can reverse any answer, and the voter's noise blurs close calls as well.
"""

import math

import numpy as np

from askless_service.engine.arrays import kernel

# Large enough that two later answers outweigh one slip, and small enough to trust most answers.
SLIP = 0.04
TRUSTED = 0.0
# The levels of a fallible voter's noise, as variances where their utilities have variance one, and
# the share of voters expected at each. They run from one who only slips to one who answers at
# random. Between those a step about doubles the deviation, so some level is always near the truth.
NOISES = np.array([0.01, 0.08, 0.3, 0.9, 3.0, 400.0])
NOISE_SHARES = np.array([0.5, 0.15, 0.12, 0.14, 0.06, 0.03])

# EP stops once a sweep moves no difference by more than this many of its standard deviations.
TOLERANCE = 0.05
MOST_SWEEPS = 60

_FAR_TAIL = -25.0
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


@kernel
def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2.0))


@kernel
def _tail_ratio(z: float) -> float:
    """φ(z) / Φ(z) by its continued fraction, where both would underflow."""
    return -z + 1 / (-z + 2 / (-z + 3 / (-z + 4 / -z)))


@kernel
def slopes(mean: float, variance: float, noise: float) -> tuple[float, float]:
    """α = ∂ log Z / ∂ mean and β = −∂² log Z / ∂ mean², for d ~ N(mean, variance).

    Given the answer, d has mean `mean + α variance` and variance `variance (1 − β variance)`.
    β is kept from going negative, so that no site ever takes precision away.
    """
    scale = 1 / math.sqrt(variance + noise)
    z = mean * scale
    density = math.exp(-0.5 * z * z) / _ROOT_TWO_PI
    if noise > TRUSTED:
        ratio = density / (SLIP / (1 - 2 * SLIP) + normal_cdf(z))
    else:
        ratio = density / normal_cdf(z) if z > _FAR_TAIL else _tail_ratio(z)
    return ratio * scale, min(max(ratio * (ratio + z), 0.0), 1 - 1e-6) * scale * scale


@kernel
def log_answer(mean: float, variance: float, noise: float) -> float:
    """log Z, the log probability of the answer, for d ~ N(mean, variance)."""
    if noise > TRUSTED:
        return math.log(SLIP + (1 - 2 * SLIP) * normal_cdf(mean / math.sqrt(variance + noise)))
    z = mean / math.sqrt(variance)
    if z > _FAR_TAIL:
        return math.log(normal_cdf(z))
    return -0.5 * z * z - math.log(_ROOT_TWO_PI * _tail_ratio(z))


@kernel
def log_site(mean: float, variance: float, tau: float, nu: float) -> float:
    """log E[exp(ν x − τ x² / 2)] for x ~ N(mean, variance)."""
    gain = 1 + tau * variance
    return 0.5 * ((nu * nu * variance + 2 * mean * nu - mean * mean * tau) / gain - math.log(gain))
