"""Decide and GetDecision: making a decision, keeping it under an id, and counting it again."""

import asyncio

from askless.v1 import decision_pb2 as pb
from askless_service.app import records
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import Transaction, retrying
from askless_service.app.records.records_pb2 import StoredDecision
from askless_service.app.results import decisions
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, PreconditionError
from askless_service.app.voter_models import kept
from askless_service.app.voter_models.kept import Kept


@retrying
async def decide(context: Context, request: pb.DecideRequest) -> pb.DecideResponse:
    limits.check_id("decision_id", request.decision_id, optional=True)
    poll, transaction = await open_poll(context, request.poll_id, *decisions.READS)
    if not request.decision_id:
        return await decisions.count(transaction, poll, request)
    stored = StoredDecision(request=_digest(request))
    if earlier := await _repeated(transaction, "decision_id", request.decision_id, stored):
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
    names = await kept.read_names(context, poll, found)
    if found.stored.named and not any(names.electorate.weights.values()):
        raise PreconditionError("NO_VOTERS", "The decision's whole electorate has been erased.")
    request = pb.DecideRequest(
        alternatives=summary.alternatives,
        rule=summary.rule,
        decision_id=keep_as or summary.decision_id,
        override_session_ids=[line.session_id for line in names.predictions if line.session_id],
    )
    for part in (summary, names):
        if part.HasField("electorate"):
            request.electorate.MergeFrom(part.electorate)
    decision = await decisions.count(transaction, poll, request, found)
    decision.recount_of = summary.decision_id
    if keep_as:
        await _keep(transaction, decision, stored)
    return decision


def _digest(request: pb.DecideRequest) -> bytes:
    """Stands for all that bears on the outcome."""
    rule = pb.Rule.Name(request.rule or pb.RULE_BORDA) if request.rule in pb.Rule.values() else ""
    overrides = sorted(request.override_session_ids)
    return records.digest(rule, request.electorate, *request.alternatives, *overrides)


async def _repeated(
    transaction: Transaction, field: str, decision_id: str, wanted: StoredDecision
) -> Kept | None:
    """The decision that an earlier request kept under this id, which must have been the same."""
    earlier = await kept.find(transaction, decision_id)
    if earlier and earlier.stored.request != wanted.request:
        raise InvalidError(field, "is that of another decision")
    return earlier


async def _keep(
    transaction: Transaction, decision: pb.DecideResponse, stored: StoredDecision
) -> None:
    # The commit needs the head to be unchanged, so nobody who was erased meanwhile is named.
    await asyncio.to_thread(kept.put, transaction, decision, stored)
    await transaction.commit()
