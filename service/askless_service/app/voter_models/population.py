"""The distribution of a poll's voters' weights, between the stored form and the engine's."""

from dataclasses import replace
from typing import Any

import numpy as np

from askless_service.app.polls.state import PollState
from askless_service.app.records.records_pb2 import StoredPopulation, StoredPrior
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.population import LONERS, TERM_SIZE, Population

# The arrays that are stored flat, under the engine's own names.
_MATRICES = ("covariance_root", "root_errors")
_VECTORS = ("level_shares", "term_count_shares", "term_sums", "asked")


def population_of(poll: PollState, stored: StoredPrior) -> Population:
    """The stored population, or the default one while the poll has fitted none.

    Attributes that were added since the fit are as in the default.
    """
    schema = poll.roster.schema
    if not stored.HasField("population"):
        return Population.default(schema)
    own = stored.population
    known = own.attributes or poll.definition.first_attributes or len(schema.attributes)
    found = _population(own, Schema(schema.attributes[:known]))
    return found if found.schema == schema else found.widened(schema)


def _population(own: StoredPopulation, schema: Schema) -> Population:
    """What an earlier release did not store is as in the default."""
    default = Population.default(schema, np.array(own.common_terms, np.int64))
    shares, size = np.array(own.camp_shares or [1 - LONERS]), default.columns
    shaped: dict[str, Any] = {
        name: np.reshape(getattr(own, name), getattr(default, name).shape)
        for name in (*_MATRICES, *_VECTORS)
        if name in _MATRICES or getattr(own, name)
    }
    return replace(
        default,
        shares=shares,
        means=np.reshape(own.mean, (len(shares), size)),
        mean_covariances=np.reshape(own.mean_covariance, (len(shares), size, size)),
        term_size=own.term_size or TERM_SIZE,
        misfit=own.misfit,
        voters=own.voters,
        **shaped,
    )


def stored_population(population: Population) -> StoredPopulation:
    return StoredPopulation(
        attributes=len(population.schema.attributes),
        common_terms=population.common.tolist(),
        camp_shares=population.shares.tolist(),
        mean=population.means.ravel().tolist(),
        mean_covariance=population.mean_covariances.ravel().tolist(),
        term_size=population.term_size,
        misfit=population.misfit,
        voters=population.voters,
        **{name: getattr(population, name).ravel().tolist() for name in (*_MATRICES, *_VECTORS)},
    )
