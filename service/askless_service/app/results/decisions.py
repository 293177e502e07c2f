"""Virtual democracy: the voters' models decide among new alternatives."""

import asyncio
import math
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from askless.names import places
from askless.v1 import decision_pb2 as pb
from askless.v1.ballot_pb2 import Ranking
from askless_service.app.ballots.changes import Holding
from askless_service.app.polls.state import PollState
from askless_service.app.records import Transaction
from askless_service.app.records.records_pb2 import CaseAim
from askless_service.app.results import electorates
from askless_service.app.results.outcomes import rule_of, to_outcome, within_limits
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.sessions.questioners.case import aim_of
from askless_service.app.voter_models import current, models
from askless_service.app.voter_models.asking import (
    MOST_ALTERNATIVES,
    Canvass,
    CaseVoters,
    Said,
    read_said,
)
from askless_service.app.voter_models.decisions import Case, predictions
from askless_service.app.voter_models.kept import Kept
from askless_service.app.voter_models.table import Populations, VoterTable
from askless_service.engine.arrays import Floats
from askless_service.engine.voters.asking import elections_for, sureness
from askless_service.engine.voters.blocs import Bloc, Known
from askless_service.engine.voters.decision import ELECTIONS, vote
from askless_service.engine.voters.ranges import out_of_range
from askless_service.engine.voting.rules import Rule

# What the transaction of `count` must have read with the poll.
READS = current.READS

# The most voters × alternatives in a decision and in a kept one, and numbers in an explanation.
_MOST_UTILITIES, _MOST_KEPT, _MOST_EXPLAINED = 50_000_000, 1_000_000, 5_000_000
# A kept decision has its explanation, unasked, if that has up to this many numbers.
_KEPT_WITH_REASONS = 100_000
# A decision of more voters × alternatives may take seconds, so smaller ones do not wait for it.
_LARGE = 1_000_000
# The weights that are checked in about a millisecond.
_CHECKED_AT_ONCE = 1000
# An aim must see which rivals are left, which takes fewer elections than a probability does.
_SHARE_FOR_AIM = 0.25
# An id, an attribute's value or a contribution takes protobuf as long as about so many bytes.
_ITEM_BYTES = 10

_Result = TypeVar("_Result")


async def count(
    transaction: Transaction, poll: PollState, request: pb.DecideRequest, again: Kept | None = None
) -> pb.DecideResponse:
    """The decision, with its record if it is explained or has an id. `again` is one to recount."""
    response = await _with_count(transaction, poll, request, again, _Count.response, 1)
    if request.explain or request.decision_id:
        response.time.FromMicroseconds(int(transaction.context.clock() * 1e6))
    return response


async def aim(
    transaction: Transaction, poll: PollState, request: pb.DecideRequest, again: Kept, voter_id: str
) -> CaseAim:
    """What a voter's session is to settle, by a recount."""
    found = await _with_count(
        transaction, poll, request, again, lambda made: made.aim(voter_id), _SHARE_FOR_AIM
    )
    found.decision = again.stored.first_count
    return found


class _Inputs(NamedTuple):
    poll: PollState
    request: pb.DecideRequest
    case: Case
    table: VoterTable
    populations: Populations
    overrides: dict[str, pb.Prediction]
    said: dict[str, Said]


async def _with_count(
    transaction: Transaction,
    poll: PollState,
    request: pb.DecideRequest,
    again: Kept | None,
    use: Callable[["_Count"], _Result],
    share: float,
) -> _Result:
    """Checks the request and reads what it needs. Then counts, and uses the count, in a thread.

    It draws this `share` of the elections that the request's confidence calls for.
    """
    context = transaction.context
    if rule_of(request.rule) is Rule.STV:
        raise InvalidError("rule", "STV is only for Tally. For one winner, use instant runoff")
    models.require_attributes(poll)
    read_case = partial(Case.of, request.alternatives, poll.roster, kept=bool(again))
    large = len(request.alternatives) * len(poll.roster.attributes) > _CHECKED_AT_ONCE
    case = await asyncio.to_thread(read_case) if large else read_case()
    if request.confidence:
        if not 0.5 <= request.confidence <= 0.999:
            raise InvalidError("confidence", "must be from 0.5 to 0.999")
        limits.check_size("confidence", len(case.ids), MOST_ALTERNATIVES, "alternatives to ask of")
    if len(request.electorate.weights) > _CHECKED_AT_ONCE:
        await asyncio.to_thread(electorates.check_electorate, request.electorate)
    elif request.HasField("electorate"):
        electorates.check_electorate(request.electorate)
    overrides = await electorates.read_overrides(context, poll, request, case, lenient=bool(again))
    said = await read_said(context, poll, again.stored.first_count, case.ids) if again else {}
    table, populations = await current.read_voters(transaction, poll, request.electorate.weights)
    elections = (
        round(share * elections_for(request.confidence)) if request.confidence else ELECTIONS
    )
    inputs = _Inputs(poll, request, case, table, populations, overrides, said)
    voters = min(len(request.electorate.weights) or len(table), len(table))
    if request.explain or request.decision_id:
        heavy.check_for_thread(context, _record_bytes(request, case, voters))
    cells = voters * len(case.ids)
    async with context.large_decisions if cells > _LARGE else context.small_decisions:
        return await asyncio.to_thread(lambda: use(_Count(inputs, elections)))


def _record_bytes(request: pb.DecideRequest, case: Case, voters: int) -> int:
    """About the size of a decision's record. A number counts as one byte, as it is that quick."""
    numbers = case.values.size * voters
    reasons = numbers if request.explain or numbers <= _KEPT_WITH_REASONS else 0
    lines = voters * (sum(map(len, case.ids)) + _ITEM_BYTES * (len(case.ids) + 1))
    return _ITEM_BYTES * (case.values.size + reasons // len(case.ids)) + reasons + lines


class _Count:
    """One count of the predicted votes."""

    def __init__(self, inputs: _Inputs, elections: int) -> None:
        poll, request, case, table, populations, overrides, said = self._inputs = inputs
        # A session in which nothing was said leaves its voter without a row.
        if blank := [Holding(id_, (), []) for id_ in sorted(overrides) if id_ not in table.rows]:
            table = table.joined(VoterTable.of(blank, poll.roster, populations))
        overriding = [table.rows[voter_id] for voter_id in sorted(overrides)]
        weights, self._absent = electorates.weigh(table, request.electorate, overriding)
        self._cells = int(np.count_nonzero(weights)) * len(case.ids)
        _check_size(request, self._cells, len(poll.roster.attributes))
        self._voter_count = float(table.counts @ (weights > 0))
        self._own = [overrides[table.ids[row]] for row in overriding if weights[row]]
        for line in self._own:
            line.weight = weights[table.rows[line.voter_id]]
        weights[overriding] = 0
        self._table, self._weights, self._rule = table, weights, rule_of(request.rule)
        self._voters = CaseVoters(table, weights, case.values, said)
        blocs = [*self._voters.blocs, *_own_votes(self._own, case)]
        with within_limits():
            # A fixed seed: the same models and case give the same reply.
            rng = np.random.default_rng(0)
            self._decision = vote(blocs, len(case.ids), self._rule, rng, elections)
        self._winners = self._decision.outcome.winners
        self._settled = 0 < request.confidence <= sureness(self._winners, self._decision.elections)

    def _canvass(self) -> Canvass | None:
        if (drawn := self._decision.elections) is None or len(drawn.standing) < 2:
            return None
        return self._voters.canvass(
            self._winners, drawn, self._rule, self._inputs.request.confidence
        )

    def aim(self, voter_id: str) -> CaseAim:
        canvass, least = self._canvass(), 0.0
        row = self._table.rows.get(voter_id)
        if canvass and row is not None and (weight := self._weights[row]):
            needed = canvass.voter_ids and not self._settled
            least = canvass.least_worth / weight**2 if needed else math.inf
        said = self._inputs.said.get(voter_id, Said())
        return aim_of(canvass.doubt if canvass else None, least, said.tokens)

    def response(self) -> pb.DecideResponse:
        poll, request, case, _, populations, *_ = self._inputs
        outcome, chances, _ = self._decision
        response = pb.DecideResponse(
            outcome=to_outcome(outcome, chances, case.ids, self._voter_count),
            prior_version=populations.version,
            absent_voter_ids=self._absent,
            confidence=request.confidence,
            settled=self._settled,
        )
        far = out_of_range(populations.fresh or populations.stored, case.values)
        response.out_of_range_ids.extend(compress(case.ids, far))
        in_doubt = request.confidence and not self._settled
        if in_doubt and not poll.head.closed and (canvass := self._canvass()):
            response.voters_to_ask.extend(canvass.voter_ids)
        if request.explain or request.decision_id:
            response.poll_id, response.rule = poll.config.id, request.rule or pb.RULE_BORDA
            response.decision_id = request.decision_id
            response.alternatives.extend(case.alternatives)
            response.attributes.extend(poll.roster.attributes)
            if request.HasField("electorate"):
                response.electorate.CopyFrom(request.electorate)
            numbers = self._cells * len(poll.roster.attributes)
            reasons = request.explain or numbers <= _KEPT_WITH_REASONS
            lines = predictions(self._table, self._voters.blocs, case, poll.roster, reasons=reasons)
            for line in sorted(lines + self._own, key=lambda line: line.voter_id):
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
