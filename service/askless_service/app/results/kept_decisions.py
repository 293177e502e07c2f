"""Making a decision, keeping it under an id, asking voters about it, and counting it again."""

import asyncio

from askless.v1 import decision_pb2 as pb
from askless.v1.ballot_pb2 import Alternative
from askless.v1.elicitation_pb2 import StartSessionRequest, StartSessionResponse
from askless_service.app import records
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import Transaction, retrying
from askless_service.app.records.records_pb2 import CaseAim, StoredDecision
from askless_service.app.results import decisions
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import ForbiddenError, InvalidError, PreconditionError
from askless_service.app.runtime.roles import Role
from askless_service.app.sessions import start
from askless_service.app.sessions.questioners.case import DEFAULT_QUESTIONS
from askless_service.app.voter_models import asking, kept
from askless_service.app.voter_models.kept import Kept


@retrying
async def decide(context: Context, request: pb.DecideRequest) -> pb.DecideResponse:
    limits.check_id("decision_id", request.decision_id, optional=True)
    poll, transaction = await open_poll(context, request.poll_id, *decisions.READS)
    if not request.decision_id:
        return await decisions.count(transaction, poll, request)
    stored = StoredDecision(request=_digest(request))
    if earlier := await _repeated(transaction, "decision_id", request.decision_id, stored):
        names = await kept.read_names(context, poll, earlier)
        if not await asyncio.to_thread(_names_all, request, names):
            raise _another_decision("decision_id")
        return await kept.read(context, poll, earlier, predictions=request.explain)
    decision = await decisions.count(transaction, poll, request)
    await _keep(transaction, decision, stored)
    if not request.explain:
        del decision.predictions[:]
    return decision


@retrying
async def get_decision(context: Context, request: pb.GetDecisionRequest) -> pb.GetDecisionResponse:
    limits.check_id("keep_as", request.keep_as, optional=True)
    if request.keep_as and not request.recount:
        raise InvalidError("keep_as", "needs recount")
    poll, transaction = await open_poll(context, request.poll_id, *decisions.READS)
    found = await kept.require(transaction, request.decision_id)
    if request.recount:
        decision = await _recount(transaction, poll, found, request.keep_as)
    else:
        decision = await kept.read(context, poll, found, predictions=True)
    return pb.GetDecisionResponse(decision=decision)


async def _recount(
    transaction: Transaction, poll: PollState, found: Kept, keep_as: str
) -> pb.DecideResponse:
    context, summary = transaction.context, found.stored.summary
    stored = StoredDecision(
        request=records.digest(found.stamp), first_count=found.stored.first_count
    )
    if keep_as and (earlier := await _repeated(transaction, "keep_as", keep_as, stored)):
        return await kept.read(context, poll, earlier, predictions=True)
    request = await _request_of(context, poll, found)
    request.decision_id = keep_as or summary.decision_id
    decision = await decisions.count(transaction, poll, request, found)
    decision.recount_of = summary.decision_id
    if keep_as:
        await _keep(transaction, decision, stored)
    return decision


async def _request_of(context: Context, poll: PollState, found: Kept) -> pb.DecideRequest:
    """One for the same decision, without its id and those who have been erased."""
    summary = found.stored.summary
    names = await kept.read_names(context, poll, found)
    if found.stored.named and not any(names.electorate.weights.values()):
        raise PreconditionError("NO_VOTERS", "The decision's whole electorate has been erased.")
    request = pb.DecideRequest(
        alternatives=summary.alternatives,
        rule=summary.rule,
        confidence=summary.confidence,
        override_session_ids=[line.session_id for line in names.predictions if line.session_id],
    )
    for part in (summary, names):
        if part.HasField("electorate"):
            request.electorate.MergeFrom(part.electorate)
    return request


async def start_session(
    context: Context, request: StartSessionRequest, role: Role = Role.API_KEY
) -> StartSessionResponse:
    """StartSession, which for a decision first counts it again to see what is in doubt."""
    if not request.decision_id:
        return await start.start_session(context, request, role)
    _check_session(request, role)
    request.settings.goal.max_questions = request.settings.goal.max_questions or DEFAULT_QUESTIONS
    alternatives, aim = await _aim(context, request)
    request.alternatives.extend(alternatives)
    return await start.start_session(context, request, role, aim)


def _check_session(request: StartSessionRequest, role: Role) -> None:
    if role is not Role.API_KEY:
        message = "decision_id needs an API key, as the questions tell how voters are predicted."
        raise ForbiddenError("DECISIONS_NOT_ALLOWED", message)
    limits.check_id("voter_id", request.voter_id)
    settings = request.settings
    for field, given in (
        ("alternatives", request.alternatives),
        ("prior", request.HasField("prior")),
        ("keep_answers", request.keep_answers),
        ("settings.strategy", settings.strategy),
        ("settings.goal", settings.goal.top_k or settings.goal.accuracy),
        ("settings.choices_per_question", settings.choices_per_question > 2),
        ("settings.subset_size", settings.subset_size),
    ):
        if given:
            raise InvalidError(field, "has no part in a session for a decision")


@retrying
async def _aim(context: Context, session: StartSessionRequest) -> tuple[list[Alternative], CaseAim]:
    """The decision's alternatives in the order of a session's numbers, and its aim in those."""
    poll, transaction = await open_poll(context, session.poll_id, *decisions.READS)
    found = await kept.require(transaction, session.decision_id)
    request, numbers = await _request_of(context, poll, found), poll.roster.numbers
    size = len(request.alternatives)
    limits.check_size("decision_id", size, asking.MOST_ALTERNATIVES, "alternatives to ask of")
    if request.electorate.weights and session.voter_id not in request.electorate.weights:
        raise InvalidError("voter_id", "is not in the decision's electorate")
    earlier = await asking.session_keys(context, poll.space, found.stored.first_count)
    if len(earlier) >= asking.MOST_SESSIONS:
        message = f"A decision can have up to {asking.MOST_SESSIONS} sessions."
        raise PreconditionError("TOO_MANY_SESSIONS", message)
    request.alternatives.sort(key=lambda one: numbers.get(one.id, len(poll.roster)))
    aim = await decisions.aim(transaction, poll, request, found, session.voter_id)
    return request.alternatives[:], aim


def _digest(request: pb.DecideRequest) -> bytes:
    """Stands for all that bears on the outcome, but of voters and sessions only for how many.

    A digest of their ids would outlast their erasure, and confirm a guess at one.
    """
    rule = pb.Rule.Name(request.rule or pb.RULE_BORDA) if request.rule in pb.Rule.values() else ""
    given = request.electorate
    groups = pb.Electorate(group_by=given.group_by, group_weights=given.group_weights)
    counts = f"{len(given.weights)} {len(request.override_session_ids)}"
    return records.digest(rule, groups, counts, *request.alternatives)


def _names_all(request: pb.DecideRequest, names: pb.DecideResponse) -> bool:
    """Whether a request has each voter's weight and each override that a kept decision has."""
    weights, overrides = request.electorate.weights, {"", *request.override_session_ids}
    return all(line.session_id in overrides for line in names.predictions) and all(
        weights.get(voter_id) == weight for voter_id, weight in names.electorate.weights.items()
    )


def _another_decision(field: str) -> InvalidError:
    return InvalidError(field, "is that of another decision")


async def _repeated(
    transaction: Transaction, field: str, decision_id: str, wanted: StoredDecision
) -> Kept | None:
    """The decision that an earlier request kept under this id, which must have been the same."""
    earlier = await kept.find(transaction, decision_id)
    if earlier and earlier.stored.request != wanted.request:
        raise _another_decision(field)
    return earlier


async def _keep(
    transaction: Transaction, decision: pb.DecideResponse, stored: StoredDecision
) -> None:
    # The commit needs the head to be unchanged, so nobody who was erased meanwhile is named.
    await asyncio.to_thread(kept.put, transaction, decision, stored)
    await transaction.commit()
