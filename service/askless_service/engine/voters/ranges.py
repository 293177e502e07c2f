"""How far alternatives lie outside what voters were asked about."""

import numpy as np

from askless_service.engine.arrays import Bools, Floats
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.population import Population

# An alternative is out of range if it lies beyond what was asked by this share of that range.
_FAR = 0.25
# A range counts as this wide at least, in a straight column: a tenth of the declared range.
_NARROWEST = 0.35
# One range further out, utility is unknown by this many times the deviation of all utility. It is
# the most that a straight effect adds there, and an effect may as well level off or double.
_DOUBT = 12**0.5


def extremes(schema: Schema, values: Floats) -> Floats:
    """A few rows that have each category of these rows, and the ends of each number. Else NaN."""
    columns = []
    for seen, attribute in zip(values.T, schema.attributes, strict=True):
        seen = seen[~np.isnan(seen)]
        whole = attribute.categories or not len(seen)
        columns.append(np.unique(seen if whole else [seen.min(), seen.max()]))
    found = np.full((max(map(len, columns)), len(columns)), np.nan)
    for j, column in enumerate(columns):
        found[: len(column), j] = column
    return found


def asked_ranges(population: Population, compared: Floats) -> Floats:
    """`Population.asked` for these values. An attribute that none had stays as it is."""
    schema, found = population.schema, population.asked.copy()
    for j, seen in enumerate(extremes(schema, compared).T):
        if len(seen := seen[~np.isnan(seen)]):
            profiles = np.full((len(seen), len(schema.attributes)), np.nan)
            profiles[:, j] = seen
            own = slice(*schema.starts[j : j + 2])
            features = schema.features(profiles)[:, own]
            found[:, own] = features.min(0), features.max(0)
    return found


def out_of_range(population: Population, values: Floats) -> Bools:
    """Which alternatives have a number far from any that was compared, or a category never seen."""
    return _distances(population, values) > _FAR


def range_variances(population: Population, values: Floats) -> Floats:
    """The variance of each alternative's utility that comes of lying outside what was asked."""
    distances = _distances(population, values)
    # Close to the range an effect has had little room to bend.
    return np.asarray(np.square(_DOUBT * population.scale * distances * np.minimum(distances, 1)))


def _distances(population: Population, values: Floats) -> Floats:
    """The most by which an attribute lies outside, in ranges. An unseen category is half of one."""
    schema, (low, high) = population.schema, population.asked
    features = schema.features(values)
    beyond = np.maximum(low - features, features - high).clip(0) * ~schema.bends
    found = np.maximum.reduceat(beyond / np.maximum(high - low, _NARROWEST), schema.starts[:-1], 1)
    for j, attribute in enumerate(schema.attributes):
        if attribute.categories:
            found[:, j] = (found[:, j] > 1e-9) / 2
        elif not attribute.is_scale:
            found[:, j] = (values[:, j] != attribute.low) / 2
    return np.asarray((found * ~np.isnan(values)).max(1))
