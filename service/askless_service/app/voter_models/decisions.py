"""What a decision needs of voter models: those of all voters, and what they predict."""

from itertools import groupby
from typing import NamedTuple

from askless.v1 import decision_pb2 as pb
from askless.v1.ballot_pb2 import Alternative
from askless_service.app import records
from askless_service.app.ballots.conversion import to_ranking
from askless_service.app.polls.state import PollState, open_poll, read_prior
from askless_service.app.records import Transaction
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context, in_context
from askless_service.app.voter_models import models
from askless_service.app.voter_models.population import population_of
from askless_service.engine import statements as say
from askless_service.engine.arrays import Floats
from askless_service.engine.voters import explanation
from askless_service.engine.voters.fit import refitted_models
from askless_service.engine.voters.models import Models, voter_models
from askless_service.store.location import Location


class ModelledVoters(NamedTuple):
    """Everyone who has a model. An anonymous ballot has an empty id, and may count for many.

    `refitted` are their models under a fresh fit, if the poll has outgrown its prior.
    """

    models: Models
    refitted: Models | None
    ids: list[str]
    counts: Floats
    rows: dict[str, int]
    prior_version: int


class Case(NamedTuple):
    """The alternatives to decide among, and their attribute values."""

    alternatives: list[Alternative]
    ids: list[str]
    values: Floats


# By the poll's incarnation, its revision, the prior's version and the count of changes.
_VOTERS = CacheSpec[tuple[bytes, int, int, int], ModelledVoters](mebibytes=128)


async def read_voters(transaction: Transaction, poll: PollState) -> ModelledVoters:
    """The models of all the poll's voters. The transaction must have read the count of changes."""
    context = transaction.context

    async def load() -> tuple[ModelledVoters, int]:
        voters = await context.workers.run(_read_voters, context.location, poll.config.id)
        kept = filter(None, (voters.models, voters.refitted))
        arrays = sum(each.means.nbytes + each.narrowing.nbytes for each in kept)
        return voters, arrays + 200 * len(voters.ids)

    state = (poll.head.revision, poll.usable_prior(), transaction.counters[records.CHANGES])
    return await context.cache(_VOTERS).get_or_make((poll.head.incarnation, *state), load)


def _read_voters(location: Location, poll_id: str) -> ModelledVoters:
    async def job(context: Context) -> ModelledVoters:
        poll, _ = await open_poll(context, poll_id)
        stored = await read_prior(context, poll, poll.usable_prior())
        builder = await models.read_choices(context, poll)
        choices, ids = builder.build(), builder.voter_ids
        found = voter_models(population_of(poll, stored), choices)
        rows = {voter_id: row for row, voter_id in enumerate(ids) if voter_id}
        refitted = refitted_models(found.population, choices)
        return ModelledVoters(found, refitted, ids, choices.counts, rows, stored.prior.version)

    return in_context(location, job)


def add_predictions(
    response: pb.DecideResponse, voting: Models, case: Case, utilities: Floats
) -> None:
    """Adds each voter's predicted ranking, and what each attribute contributes to it."""
    names = [attribute.name for attribute in response.attributes]
    accuracies = explanation.accuracies(voting, case.values).tolist()
    terms = explanation.contributions(voting, case.values).transpose(0, 2, 1)
    for own, accuracy, parts in zip(utilities.tolist(), accuracies, terms, strict=True):
        ordered = sorted(range(len(own)), key=own.__getitem__, reverse=True)
        tiers = [list(tier) for _, tier in groupby(ordered, own.__getitem__)]
        prediction = response.predictions.add(
            ranking=to_ranking(say.tiers(tiers), case.ids, case.ids),
            accuracy=accuracy,
            source=pb.SOURCE_MODEL,
            utilities=own,
        )
        for name, part in zip(names, parts.tolist(), strict=True):
            prediction.contributions.add(attribute=name, utilities=part)
