"""Who votes in a decision, with what weight, and whose session stands in for their model."""

import asyncio
import math

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless.v1.elicitation_pb2 import SESSION_STATE_DONE
from askless_service.app.ballots.conversion import all_values, ids_of
from askless_service.app.ballots.groups import check_grouping, voter_weights
from askless_service.app.polls.state import PollState
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, PreconditionError, quote
from askless_service.app.sessions.state import find_session
from askless_service.app.sessions.view import view
from askless_service.app.voter_models.decisions import Case
from askless_service.app.voter_models.table import VoterTable
from askless_service.engine.arrays import Floats

# Counts take totals within rounding of each other for a tie, so a vote under this share of all
# could be lost.
_LEAST_SHARE = 1e-9
# Within these, no product or square of weights leaves the range of a float.
_LEAST_WEIGHT, _GREATEST_WEIGHT = 1e-15, 1e15
# To read an overriding session, and each of its attribute values, takes as long as so many bytes.
_SESSION_BYTES, _VALUE_BYTES = 10_000, 100


def check_electorate(electorate: pb.Electorate) -> None:
    try:
        check_grouping(electorate.group_by, electorate.group_weights)
    except InvalidError as error:
        raise error.within("electorate") from None
    if electorate.group_by and not electorate.group_weights:
        raise InvalidError("electorate.group_weights", "is required with group_by")
    if electorate.group_by and not electorate.weights:
        return
    field = "electorate.weights"
    limits.check_size(field, len(electorate.weights), limits.ELECTORATE, "voters")
    weights = {}
    for voter_id, weight in electorate.weights.items():
        limits.check_id(field, voter_id, optional=True)
        weights[voter_id] = weight
        if not 0 <= weight <= _GREATEST_WEIGHT:
            problem = f"that of {quote(voter_id)} must be from 0 to 1e15, but is {weight}"
            raise InvalidError(field, problem)
    if not (total := math.fsum(weights.values())):
        raise InvalidError(field, "must not be empty, nor all 0")
    weight, voter_id = min((weight, voter_id) for voter_id, weight in weights.items() if weight)
    if weight < max(_LEAST_SHARE * total, _LEAST_WEIGHT):
        problem = "is too small to count: under a billionth of their sum, or under 1e-15"
        raise InvalidError(field, f"that of {quote(voter_id)} {problem}")


def weigh(
    table: VoterTable, electorate: pb.Electorate, overriding: list[int]
) -> tuple[Floats, list[str]]:
    """The weight of each row, and those of the electorate who have no vote.

    A voter has one if they have a model, have given their word, or are among the `overriding` rows.
    """
    votes, absent = table.places >= 0, []
    votes[table.stated_rows] = votes[overriding] = True
    weights = table.counts * votes
    if electorate.weights:
        weights[:] = 0
        for voter_id, weight in electorate.weights.items():
            if (row := table.rows.get(voter_id)) is not None and votes[row]:
                weights[row] = weight
            else:
                absent.append(voter_id)
    if not weights.any():
        raise PreconditionError("NO_VOTERS", "Nobody in the electorate has a model yet.")
    if electorate.group_by:
        try:
            groups = table.tag_column.grouped_by(electorate.group_by)
            weights = voter_weights(groups, electorate.group_weights, weights)
        except InvalidError as error:
            raise error.within("electorate") from None
    return np.asarray(weights), sorted(absent)


async def read_overrides(
    context: Context, poll: PollState, request: pb.DecideRequest, case: Case, *, lenient: bool
) -> dict[str, pb.Prediction]:
    """By voter, the ranking of the session that stands in for their model. It has no weight yet.

    If `lenient`, sessions that have been deleted or reopened are passed over.
    """
    field, session_ids = "override_session_ids", request.override_session_ids
    limits.check_size(field, len(session_ids), limits.BALLOTS_IN_A_BATCH, "sessions")
    heavy.check_for_thread(
        context, len(session_ids) * (_SESSION_BYTES + _VALUE_BYTES * case.values.size)
    )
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
        if not (lenient or dict(own) == wanted) or not seen.HasField("ranking"):
            raise InvalidError(here, "does not rank these very alternatives")
        if ballot.voter_id in found:
            raise InvalidError(here, f"is a second session of {quote(ballot.voter_id)}")
        if request.electorate.weights and ballot.voter_id not in request.electorate.weights:
            raise InvalidError(here, f"its voter {quote(ballot.voter_id)} is not in the electorate")
        found[ballot.voter_id] = pb.Prediction(
            voter_id=ballot.voter_id,
            ranking=seen.ranking,
            accuracy=1.0 if ballot.reviewed else seen.accuracy,
            source=pb.SOURCE_SESSION,
            session_id=seen.id,
        )
    return found
