"""Why each model ranks the alternatives as it does, and how far to trust it."""

import math

import numpy as np

from askless_service.engine.arrays import Floats, kernel
from askless_service.engine.inference.sites import normal_cdf
from askless_service.engine.voters.models import Models
from askless_service.engine.voters.terms import terms_of

# Voters are taken in batches of about this many numbers, which stay in the processor's cache.
_BATCH = 200_000


def contributions(models: Models, values: Floats) -> Floats:
    """[voter, alternative, attribute]: the terms that add up to each expected utility.

    Each is measured from the attribute's average over its range or its categories. An interaction
    counts half for each of its two attributes.
    """
    population, weights, everyone = models.population, models.weights, np.arange(len(models))
    schema, terms = population.schema, terms_of(population.schema)
    features, found = schema.features(values), np.empty((len(models), *values.shape))
    for j in range(len(schema.attributes)):
        own = slice(schema.starts[j], schema.starts[j + 1])
        found[:, :, j] = weights[:, own] @ features[:, own].T
    halves, common = terms.features(values).T / 2, np.tile(population.common, (len(models), 1))
    for at, which in enumerate(np.hstack((common, models.terms)).T, schema.columns):
        for subjects in terms.subjects[which].T:
            found[everyone, :, subjects] += weights[:, at, None] * halves[which]
    return found


def accuracies(models: Models, values: Floats) -> Floats:
    """For each voter, the expected share of pairs that expected utility puts in the right order."""
    found = np.ones(len(models))
    if len(values) < 2:
        return found
    step = max(_BATCH // max(len(values), models.population.columns) ** 2, 1)
    for first in range(0, len(models), step):
        some = models.take(np.arange(first, min(first + step, len(models))))
        careful = _accuracies(some.utilities(values), some.covariances(values), some.noises)
        found[first : first + step] = 0.5 + (1 - some.lapses) * (careful - 0.5)
    return found


@kernel
def _accuracies(means: Floats, covariances: Floats, noises: Floats) -> Floats:
    """The mean over pairs of Φ(|d| / √v), with d and v the moments of u[a] − u[b]."""
    voters, size = means.shape
    right = np.zeros(voters)
    for voter in range(voters):
        cov = covariances[voter]
        for a in range(size):
            for b in range(a):
                variance = max(cov[a, a] + cov[b, b] - 2 * cov[a, b], 0.0) + 2 * noises[voter]
                lead = abs(means[voter, a] - means[voter, b])
                right[voter] += normal_cdf(lead / math.sqrt(variance))
        right[voter] /= size * (size - 1) / 2
    return right
