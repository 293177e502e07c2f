"""How noisy a fallible voter is, learnt together with their utilities."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.inference.dense import normalise
from askless_service.engine.inference.posterior import NEGLIGIBLE, Posterior, Utilities, posterior
from askless_service.engine.inference.sites import NOISE_SHARES, NOISES, TRUSTED
from askless_service.engine.statements import BELOW, LINK_MASK, SKIP

# Up to this noise, an answer is more a hard constraint than a Gaussian observation.
_SHARP = 0.1


class Inferred(NamedTuple):
    """A voter's utilities, their typical `noise`, and the chance that their noise is slight."""

    posterior: Posterior
    noise: float
    carefulness: float


def infer(prior: Utilities, pairs: Ints, *, fallible: bool, surplus: float = 0.0) -> Inferred:
    """The prior given rows (better, worse). If those are fallible, a mixture over NOISES.

    Each level is weighed by EP's evidence, noisiest first. That rises to one peak and falls, so the
    search ends once a level is negligible, which spares EP those at which it converges worst.
    `surplus` is that of the answers behind the rows: see `log_surplus`.
    """
    if not fallible:
        return Inferred(posterior(prior, pairs), TRUSTED, 1.0)
    parts, log_shares = [], []
    for noise, share in zip(NOISES[::-1], NOISE_SHARES[::-1], strict=True):
        parts.append(posterior(prior, pairs, noise))
        means = parts[-1].weights @ parts[-1].means
        lost = surplus * noise_share(means, pairs, noise)
        log_shares.append(parts[-1].log_evidence + lost + math.log(share))
        if log_shares[-1] < max(log_shares) + math.log(NEGLIGIBLE):
            break
    shares, noises = np.array(log_shares), NOISES[::-1][: len(parts)]
    log_evidence = normalise(shares)
    weights = np.concatenate([s * part.weights for s, part in zip(shares, parts, strict=True)])
    kept = weights > NEGLIGIBLE
    moments = [np.concatenate(field)[kept] for field in zip(*(p[1:-1] for p in parts), strict=True)]
    form: Callable[..., Posterior] = type(parts[0])
    mixed = form(weights[kept] / weights[kept].sum(), *moments, log_evidence)
    return Inferred(mixed, float(np.exp(shares @ np.log(noises))), shares[noises < _SHARP].sum())


@kernel
def log_surplus(tokens: Ints, pairs: int) -> float:
    """How many more outcomes so many `pairs` have than the statements that they spell, as a log.

    The best of four is one of 4 answers, but its three pairs could go 8 ways. Where noise decides
    them they would often form no answer at all, which the evidence must not hold against noise.
    """
    surplus, shown, grouped = pairs * math.log(2), 0, 0
    for token in tokens:
        shown = 1 if token & LINK_MASK <= SKIP else shown + 1
        grouped = 1 if token & LINK_MASK <= BELOW else grouped + 1
        surplus -= math.log(shown / grouped)
    return surplus


@kernel
def noise_share(means: Floats, pairs: Ints, noise: float) -> float:
    """Roughly how much of the rows' outcomes the noise decides, rather than the utilities."""
    total = 0.0
    for row in range(len(pairs)):
        total += noise / (noise + 2 * (means[pairs[row, 0]] - means[pairs[row, 1]]) ** 2)
    return total / max(len(pairs), 1)
