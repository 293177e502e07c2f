"""Virtual democracy: the voters' models decide among new alternatives."""

import asyncio

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless.v1.ballot_pb2 import Ranking
from askless.v1.elicitation_pb2 import SESSION_STATE_DONE
from askless_service.app import records
from askless_service.app.ballots.checking import tiers_of
from askless_service.app.ballots.conversion import all_values, ids_of
from askless_service.app.polls.attributes import values_of
from askless_service.app.polls.roster import check_alternatives
from askless_service.app.polls.state import PollState
from askless_service.app.records import Transaction
from askless_service.app.results.outcomes import rule_of, to_outcome, within_limits
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, PreconditionError, quote
from askless_service.app.sessions.state import find_session
from askless_service.app.sessions.view import view
from askless_service.app.voter_models.decisions import (
    Case,
    ModelledVoters,
    add_predictions,
    read_voters,
)
from askless_service.app.voter_models.kept import Kept
from askless_service.engine.voters.decision import OwnVote
from askless_service.engine.voters.decision import decide as run_decision

# The most voters × alternatives in a decision, and numbers in its explanation.
_MOST_UTILITIES, _MOST_EXPLAINED = 50_000_000, 5_000_000


# What the transaction of `count` must have read with the poll.
READS = (records.CHANGES,)


async def count(
    transaction: Transaction, poll: PollState, request: pb.DecideRequest, again: Kept | None = None
) -> pb.DecideResponse:
    """The decision, with its record if it is explained or has an id. `again` is one to recount."""
    context = transaction.context
    rule_of(request.rule)
    if not poll.roster.attributes:
        raise PreconditionError("NO_ATTRIBUTES", "Voter models need a poll with attributes.")
    check_alternatives("alternatives", request.alternatives, limits.SESSION_ALTERNATIVES)
    if not (alternatives := poll.roster.resolve(request.alternatives)):
        raise InvalidError("alternatives", "needs at least one")
    values = values_of("alternatives", poll.roster.attributes, alternatives)
    case = Case(alternatives, [alternative.id for alternative in alternatives], values)
    if request.HasField("electorate"):
        weights = request.electorate.weights.values()
        if not any(weights) or not all(0 <= weight <= 1e15 for weight in weights):
            raise InvalidError("electorate.weights", "must be from 0 to 1e15, and not all 0")
    overrides = await _overrides(context, poll, request, case, lenient=bool(again))

    voters = await read_voters(transaction, poll)
    response = await asyncio.to_thread(_decide, poll, request, case, voters, overrides)
    if request.explain or request.decision_id:
        response.time.FromMicroseconds(int(context.clock() * 1e6))
    return response


async def _overrides(
    context: Context, poll: PollState, request: pb.DecideRequest, case: Case, *, lenient: bool
) -> dict[str, pb.Prediction]:
    """By voter, the ranking of the session that stands in for their model.

    If `lenient`, sessions that have been deleted or reopened are passed over.
    """
    field, session_ids = "override_session_ids", request.override_session_ids
    limits.check_size(field, len(session_ids), limits.BALLOTS_IN_A_BATCH, "sessions")
    sessions = await asyncio.gather(*(find_session(context, id_ or "?") for id_ in session_ids))
    wanted, found = dict(zip(case.ids, case.values.tolist(), strict=True)), {}
    for at, session in enumerate(sessions):
        here = f"{field}[{at}]"
        if lenient and not (session and session.stored.state == SESSION_STATE_DONE):
            continue
        if not session or session.transaction.space != poll.space or not session.ballot.voter_id:
            raise InvalidError(here, "is no session of a named voter in this poll")
        ballot, seen = session.ballot, view(session)
        if seen.state != SESSION_STATE_DONE:
            raise PreconditionError("SESSION_NOT_DONE", f"{here}: the session is not done")
        own = zip(
            ids_of(ballot, poll.roster), all_values(ballot, poll.roster).tolist(), strict=True
        )
        if dict(own) != wanted or not seen.HasField("ranking"):
            raise InvalidError(here, "does not rank these very alternatives")
        if ballot.voter_id in found:
            raise InvalidError(here, f"is a second session of {quote(ballot.voter_id)}")
        if request.HasField("electorate") and ballot.voter_id not in request.electorate.weights:
            raise InvalidError(here, f"its voter {quote(ballot.voter_id)} is not in the electorate")
        found[ballot.voter_id] = pb.Prediction(
            voter_id=ballot.voter_id,
            ranking=seen.ranking,
            accuracy=1.0 if ballot.reviewed else seen.accuracy,
            weight=request.electorate.weights.get(ballot.voter_id, 1.0),
            source=pb.SOURCE_SESSION,
            session_id=seen.id,
        )
    return found


def _decide(
    poll: PollState,
    request: pb.DecideRequest,
    case: Case,
    voters: ModelledVoters,
    overrides: dict[str, pb.Prediction],
) -> pb.DecideResponse:
    response = pb.DecideResponse(prior_version=voters.prior_version)
    weights = voters.counts.copy()
    if request.HasField("electorate"):
        weights[:] = 0
        for voter_id, weight in sorted(request.electorate.weights.items()):
            if voter_id in voters.rows:
                weights[voters.rows[voter_id]] = weight
            elif voter_id not in overrides:
                response.absent_voter_ids.append(voter_id)
    weights[[voters.rows[voter_id] for voter_id in overrides if voter_id in voters.rows]] = 0
    rows, own = np.flatnonzero(weights), [one for one in overrides.values() if one.weight]
    if not len(rows) and not own:
        raise PreconditionError("NO_VOTERS", "Nobody in the electorate has a model yet.")
    cells = len(rows) * len(case.ids)
    limits.check_size("alternatives", cells, _MOST_UTILITIES, "voters × alternatives")
    if request.explain or request.decision_id:
        unit = "voters × alternatives × attributes"
        limits.check_size("explain", cells * case.values.shape[1], _MOST_EXPLAINED, unit)
    voting = voters.models if len(rows) == len(weights) else voters.models.take(rows)
    refitted = voters.refitted.take(rows) if voters.refitted else None
    own_votes = [OwnVote(_tiers(one.ranking, case.ids), one.weight) for one in own]
    # A fixed seed: the same models and case give the same reply.
    rng, rule = np.random.default_rng(0), rule_of(request.rule)
    with within_limits():
        decision = run_decision(voting, case.values, weights[rows], rule, rng, own_votes, refitted)
    count = voters.counts[rows].sum() + len(own)
    response.outcome.CopyFrom(
        to_outcome(decision.outcome, decision.win_probabilities, case.ids, count)
    )
    if request.explain or request.decision_id:
        response.decision_id = request.decision_id
        if request.HasField("electorate"):
            response.electorate.CopyFrom(request.electorate)
        response.poll_id, response.rule = poll.config.id, request.rule or pb.RULE_BORDA
        response.alternatives.extend(case.alternatives)
        response.attributes.extend(poll.roster.attributes)
        add_predictions(response, voting, case, decision.utilities)
        for prediction, row in zip(response.predictions, rows.tolist(), strict=True):
            prediction.voter_id, prediction.weight = voters.ids[row], weights[row]
        response.predictions.extend(own)
    return response


def _tiers(ranking: Ranking, ids: list[str]) -> list[list[int]]:
    numbers = [ids.index(id_) for id_ in ranking.alternative_ids]
    return tiers_of(numbers, ranking.ranks or range(1, len(numbers) + 1))
