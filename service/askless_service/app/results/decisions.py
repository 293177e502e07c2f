"""Virtual democracy: the voters' models decide among new alternatives."""

import asyncio
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from askless.names import places
from askless.v1 import decision_pb2 as pb
from askless.v1.ballot_pb2 import Ranking
from askless_service.app.ballots.changes import Holding
from askless_service.app.polls.state import PollState
from askless_service.app.records import Transaction
from askless_service.app.results import electorates
from askless_service.app.results.outcomes import rule_of, to_outcome, within_limits
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.voter_models import current, models
from askless_service.app.voter_models.decisions import Case, blocs_of, predictions
from askless_service.app.voter_models.kept import Kept
from askless_service.app.voter_models.table import Populations, VoterTable
from askless_service.engine.arrays import Floats
from askless_service.engine.voters.blocs import Bloc, Known
from askless_service.engine.voters.decision import vote
from askless_service.engine.voting.rules import Rule

# What the transaction of `count` must have read with the poll.
READS = current.READS

# The most voters × alternatives in a decision and in a kept one, and numbers in an explanation.
_MOST_UTILITIES, _MOST_KEPT, _MOST_EXPLAINED = 50_000_000, 1_000_000, 5_000_000
# A kept decision has its explanation, unasked, if that has up to this many numbers.
_KEPT_WITH_REASONS = 100_000
# Decisions of more voters × alternatives take turns, so that their memory does not add up.
_LARGE = 1_000_000


class _Vote(NamedTuple):
    poll: PollState
    request: pb.DecideRequest
    case: Case
    table: VoterTable
    populations: Populations
    overrides: dict[str, pb.Prediction]


async def count(
    transaction: Transaction, poll: PollState, request: pb.DecideRequest, again: Kept | None = None
) -> pb.DecideResponse:
    """The decision, with its record if it is explained or has an id. `again` is one to recount."""
    context = transaction.context
    if rule_of(request.rule) is Rule.STV:
        raise InvalidError("rule", "STV is only for Tally. For one winner, use instant runoff")
    models.require_attributes(poll)
    case = Case.of(request.alternatives, poll.roster)
    if request.HasField("electorate"):
        await asyncio.to_thread(electorates.check_electorate, request.electorate)
    overrides = await electorates.read_overrides(context, poll, request, case, lenient=bool(again))
    table, populations = await current.read_voters(transaction, poll, request.electorate.weights)
    cells = min(len(request.electorate.weights) or len(table), len(table)) * len(case.ids)
    async with context.large_decision if cells > _LARGE else nullcontext():
        response = await asyncio.to_thread(
            _count, _Vote(poll, request, case, table, populations, overrides)
        )
    if request.explain or request.decision_id:
        response.time.FromMicroseconds(int(context.clock() * 1e6))
    return response


def _count(held: _Vote) -> pb.DecideResponse:
    poll, request, case, table, populations, overrides = held
    # A session in which nothing was said leaves its voter without a row.
    if blank := [Holding(id_, (), []) for id_ in sorted(overrides) if id_ not in table.rows]:
        table = table.joined(VoterTable.of(blank, poll.roster, populations))
    overriding = [table.rows[voter_id] for voter_id in sorted(overrides)]
    weights, absent = electorates.weigh(table, request.electorate, overriding)
    cells = int(np.count_nonzero(weights)) * len(case.ids)
    voter_count = float(table.counts @ (weights > 0))
    _check_size(request, cells, len(poll.roster.attributes))
    own = [overrides[table.ids[row]] for row in overriding if weights[row]]
    for line in own:
        line.weight = weights[table.rows[line.voter_id]]
    weights[overriding] = 0
    blocs = blocs_of(table, weights, case.values)
    with within_limits():
        # A fixed seed: the same models and case give the same reply.
        rng, rule = np.random.default_rng(0), rule_of(request.rule)
        decision = vote([*blocs, *_own_votes(own, case)], len(case.ids), rule, rng)
    response = pb.DecideResponse(
        outcome=to_outcome(decision.outcome, decision.win_probabilities, case.ids, voter_count),
        prior_version=populations.version,
        absent_voter_ids=absent,
    )
    if request.explain or request.decision_id:
        response.poll_id, response.rule = poll.config.id, request.rule or pb.RULE_BORDA
        response.decision_id = request.decision_id
        response.alternatives.extend(case.alternatives)
        response.attributes.extend(poll.roster.attributes)
        if request.HasField("electorate"):
            response.electorate.CopyFrom(request.electorate)
        reasons = request.explain or cells * len(poll.roster.attributes) <= _KEPT_WITH_REASONS
        lines = predictions(table, blocs, case, poll.roster, reasons=reasons) + own
        for line in sorted(lines, key=lambda line: line.voter_id):
            response.predictions.append(line)
    return response


def _check_size(request: pb.DecideRequest, cells: int, attributes: int) -> None:
    unit = "voters × alternatives"
    limits.check_size("alternatives", cells, _MOST_UTILITIES, unit)
    if request.decision_id:
        limits.check_size("decision_id", cells, _MOST_KEPT, f"{unit} to keep")
    if request.explain:
        limits.check_size("explain", cells * attributes, _MOST_EXPLAINED, f"{unit} × attributes")


def _own_votes(lines: list[pb.Prediction], case: Case) -> list[Bloc]:
    if not lines:
        return []
    numbers = {id_: at for at, id_ in enumerate(case.ids)}
    scores = np.array([_scores(line.ranking, numbers) for line in lines])
    weights = np.array([line.weight for line in lines])
    return [Bloc(lambda rows: Known(scores[rows], 0), np.arange(len(lines)), weights, certain=True)]


def _scores(ranking: Ranking, numbers: dict[str, int]) -> Floats:
    """Higher for the better. Any that the ranking leaves out tie for last."""
    scores = np.full(len(numbers), -len(numbers) - 1.0)
    scores[[numbers[id_] for id_ in ranking.alternative_ids]] = np.negative(places(ranking))
    return scores
