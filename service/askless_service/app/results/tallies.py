"""Tally: a poll's result and its progress, from a worker process."""

from contextlib import suppress
from functools import partial

from askless.v1 import decision_pb2 as pb
from askless_service.app.ballots.current import affinity, current_table
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.polls.targets import target_of
from askless_service.app.priors import settling
from askless_service.app.records import Transaction
from askless_service.app.results import sharing
from askless_service.app.results.counting import no_alternatives, takes_unfinished, tally_table
from askless_service.app.results.outcomes import rule_of, within_limits
from askless_service.app.results.progress import progress_of, with_defaults
from askless_service.app.results.selection import check_selection
from askless_service.app.results.standings import check_inquiry
from askless_service.app.runtime.context import Context, in_context
from askless_service.app.runtime.errors import BusyError, InvalidError
from askless_service.store.base import StoreError
from askless_service.store.location import Location


async def tally(context: Context, request: pb.TallyRequest) -> bytes:
    """The serialised response, which may be too large to parse on the event loop."""
    if request.counting not in pb.Counting.values():
        raise InvalidError("counting", "is not a known kind of count")
    poll, transaction = await open_poll(context, request.poll_id, *sharing.READS)
    request = with_defaults(request, poll)
    rule = rule_of(request.rule)
    if not (size := len(poll.roster.offered)):
        raise no_alternatives()
    check_inquiry(request, size)
    check_selection(request)
    with within_limits():
        rule.check_size(size)
    key = request.SerializeToString(deterministic=True)
    return await sharing.shared(poll, transaction, key, partial(_count, request))


async def _count(request: pb.TallyRequest, poll: PollState, transaction: Transaction) -> bytes:
    context = transaction.context
    response, revision, claim = await context.workers.run(
        _tally_poll, context.location, request, affinity=affinity(transaction, "tally")
    )
    if claim not in (b"", poll.head.settled):
        # Whoever is told that the poll is settled must not find it waiting for a refit to say so.
        with suppress(StoreError, BusyError):
            await settling.note(context, poll, revision, claim)
    return response


def _tally_poll(location: Location, request: pb.TallyRequest) -> tuple[bytes, int, bytes]:
    """The reply, the revision of the poll that was counted, and its claim if that is settled."""

    async def job(context: Context) -> tuple[bytes, int, bytes]:
        poll, _ = await open_poll(context, request.poll_id)
        target, claim = target_of(poll.config), b""
        async with current_table(context, poll, unfinished=takes_unfinished(request)) as table:
            response, result = tally_table(request, table, target)
        if target:
            if not result.progress:
                async with current_table(context, poll, unfinished=True) as table:
                    with within_limits():
                        result = settling.count_for(target, table)
            progress, claim = await progress_of(context, poll, target, result)
            response.progress.CopyFrom(progress)
        return response.SerializeToString(), poll.head.revision, claim

    return in_context(location, job)
