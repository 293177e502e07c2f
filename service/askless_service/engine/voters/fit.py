"""Fits the population, by turns a survey of each voter's habits and a climb of the camps."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.sampling import growing_samples
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.camps import split
from askless_service.engine.voters.climb import Summit, climb
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.likelihood import CampLikelihood
from askless_service.engine.voters.misfit import misfit
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.ranges import asked_ranges
from askless_service.engine.voters.survey import survey

# A climb takes some ten steps. This only bounds the worst case.
_MOST_ITERATIONS = 60
# Camps are found in a small sample and fitted on a large one. Sizes are in comparisons, and shrink
# for models of more columns than these, as the work grows with their square.
_SAMPLE_SIZES, _USUAL_COLUMNS = (20_000, 100_000), 40
# A covariance needs the second number of voters. Those who answered very much hardly need it, and
# the first will do. So many of a voter's latest comparisons tell the fit nearly all that they can.
_FEWEST_SAMPLED, MOST_EACH = (30, 300), 200
# A sample of so many times the largest adds little to its error.
_AMPLE = 3


class PopulationFit(NamedTuple):
    """`converged` is false if the last climb ran out of iterations."""

    population: Population
    log_likelihood: float
    iterations: int
    converged: bool


def fit_population(schema: Schema, comparisons: Comparisons) -> PopulationFit:
    """The most probable population, with its errors. A large poll's is that of a sample."""
    population, voters = Population.default(schema), float(comparisons.counts.sum())
    if not comparisons.counts @ np.diff(comparisons.starts):
        return PopulationFit(population, 0.0, 0, True)
    samples, steps = list(_samples(schema, comparisons.latest(MOST_EACH))), 0

    def climbed(start: Population, likelihood: CampLikelihood) -> Summit:
        nonlocal steps
        found = climb(start, likelihood, _MOST_ITERATIONS)
        steps += found.iterations
        return found

    # At first nobody has terms of their own, so that what all share goes to the camps' weights.
    sample = samples[0]
    _, habits, _ = survey(replace(population, term_count_shares=np.ones(1)), sample)
    population = climbed(population, CampLikelihood(population, sample, habits)).population
    if len(common := misfit(population, sample, habits).common):
        wider = population.widened(schema, common)
        population = climbed(wider, CampLikelihood(wider, sample, habits)).population
    population, habits, _ = survey(population, sample)
    likelihood = CampLikelihood(population, sample, habits)
    found = split(climbed(population, likelihood), likelihood, habits)
    steps, sample = steps + found.iterations, samples[-1]
    population, habits, log_likelihood = survey(found.population, sample)
    found = climbed(population, CampLikelihood(population, sample, habits))
    common, variance = misfit(found.population, sample, habits)
    if len(common) > len(population.common):
        wider = found.population.widened(schema, common)
        found = climbed(wider, CampLikelihood(wider, sample, habits))
        variance = misfit(found.population, sample, habits).variance
    population = replace(
        found.population,
        misfit=variance,
        asked=asked_ranges(population, comparisons.compared),
        voters=voters,
    )
    return PopulationFit(
        population, log_likelihood * voters / sample.counts.sum(), steps, found.converged
    )


def ample(schema: Schema) -> int:
    """How many comparisons a sample needs to serve a fit as well as all would."""
    return int(_AMPLE * max(_sample_sizes(schema)[-1], _SAMPLE_SIZES[0]))


def _sample_sizes(schema: Schema) -> Floats:
    return np.asarray(np.array(_SAMPLE_SIZES) * min(_USUAL_COLUMNS / schema.columns, 1) ** 2)


def _samples(schema: Schema, comparisons: Comparisons) -> Iterator[Comparisons]:
    """Growing samples, in which a voter kept by lot counts once, so as to claim no more data."""
    costs, rng = np.diff(comparisons.starts), np.random.default_rng(0)
    fewest = int(np.clip(_SAMPLE_SIZES[0] / costs.mean(), *_FEWEST_SAMPLED))
    for each in growing_samples(comparisons.counts, costs, _sample_sizes(schema), fewest, rng):
        yield comparisons.take(each.rows, each.counts / each.unit) if each.unit else comparisons
