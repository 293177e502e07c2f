"""How noisy a fallible voter is, learnt together with their utilities."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.inference.dense import normalise
from askless_service.engine.inference.posterior import NEGLIGIBLE, Posterior, Utilities, posterior
from askless_service.engine.inference.sites import NOISE_SHARES, NOISES, TRUSTED

# Up to this noise, an answer is more a hard constraint than a Gaussian observation.
_SHARP = 0.1


class Inferred(NamedTuple):
    """A voter's utilities, their typical `noise`, and the chance that their noise is slight."""

    posterior: Posterior
    noise: float
    carefulness: float


def infer(prior: Utilities, pairs: Ints, *, fallible: bool) -> Inferred:
    """The prior given rows (better, worse). If those are fallible, a mixture over NOISES.

    Each level is weighed by EP's evidence, noisiest first. That rises to one peak and falls, so the
    search ends once a level is negligible, which spares EP those at which it converges worst.
    """
    if not fallible:
        return Inferred(posterior(prior, pairs), TRUSTED, 1.0)
    parts, log_shares = [], []
    for noise, share in zip(NOISES[::-1], NOISE_SHARES[::-1], strict=True):
        parts.append(posterior(prior, pairs, noise))
        log_shares.append(parts[-1].log_evidence + math.log(share))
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
