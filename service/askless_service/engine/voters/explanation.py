"""Why each model ranks the alternatives as it does, and how far to trust it."""

import math

import numpy as np

from askless_service.engine.arrays import Floats, kernel
from askless_service.engine.inference.sites import normal_cdf
from askless_service.engine.voters.inference import NOISE
from askless_service.engine.voters.models import Models, Singles

# Voters are taken in batches of about this many numbers, which stay in the processor's cache.
_BATCH = 200_000


def contributions(models: Models, values: Floats) -> Floats:
    """[voter, alternative, attribute]: the terms that add up to each expected utility.

    Each is measured from the attribute's average over its range or its categories.
    """
    schema = models.population.schema
    features, found = schema.features(values), np.empty((len(models), *values.shape))
    for j in range(len(schema.attributes)):
        own = slice(schema.starts[j], schema.starts[j + 1])
        found[:, :, j] = models.means[:, own] @ features[:, own].T
    return found


def accuracies(models: Models, values: Floats) -> Floats:
    """For each voter, the expected share of pairs that expected utility puts in the right order."""
    found = np.ones(len(models))
    if len(values) < 2:
        return found
    schema, _, root, *_ = models.population.newcomer
    features = schema.features(values)
    loadings, step = features @ root, max(_BATCH // features.size, 1)
    for first in range(0, len(models), step):
        voters = np.arange(first, min(first + step, len(models)))
        some = models.take(voters)
        factors = some.narrowed(np.broadcast_to(loadings, (len(voters), *loadings.shape)))
        found[voters] = _accuracies(some.means @ features.T, factors)
    return found


@kernel
def _accuracies(means: Floats, factors: Singles) -> Floats:
    """The mean over pairs of Φ(|d| / √v), with d and v the moments of u[a] − u[b]."""
    voters, size, columns = factors.shape
    right = np.zeros(voters)
    for voter in range(voters):
        for a in range(size):
            for b in range(a):
                variance = 2 * NOISE
                for x in range(columns):
                    variance += (factors[voter, a, x] - factors[voter, b, x]) ** 2
                lead = abs(means[voter, a] - means[voter, b])
                right[voter] += normal_cdf(lead / math.sqrt(variance))
        right[voter] /= size * (size - 1) / 2
    return right
