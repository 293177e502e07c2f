"""The distribution of a poll's voters' weights, between the stored form and the engine's."""

import numpy as np

from askless_service.app.polls.state import PollState
from askless_service.app.records.records_pb2 import StoredPopulation, StoredPrior
from askless_service.engine.voters.models import Population


def population_of(poll: PollState, stored: StoredPrior) -> Population:
    """The stored population, or the default one while the poll has fitted none."""
    schema = poll.roster.schema
    if not stored.HasField("population"):
        return Population.default(schema)
    own, square = stored.population, (schema.columns, schema.columns)
    root, covariance, errors = (
        np.reshape(flat, square) for flat in (own.spread, own.doubt, own.spread_errors)
    )
    return Population(schema, np.array(own.mean), root, covariance, errors, own.misfit, own.voters)


def stored_population(population: Population) -> StoredPopulation:
    return StoredPopulation(
        mean=population.mean.tolist(),
        spread=population.covariance_root.ravel().tolist(),
        doubt=population.mean_covariance.ravel().tolist(),
        spread_errors=np.broadcast_to(
            population.root_errors, population.covariance_root.shape
        ).flat,
        misfit=population.misfit,
        voters=population.voters,
    )
