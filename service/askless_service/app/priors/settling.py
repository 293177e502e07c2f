"""Finding that a poll has met its target, telling of it once, and closing it if it is to be."""

from typing import TYPE_CHECKING

from askless.v1.poll_pb2 import EVENT_TYPE_SETTLED
from askless_service.app import records
from askless_service.app.ballots.current import current_table
from askless_service.app.ballots.tables import BallotTable
from askless_service.app.polls import events, lifecycle
from askless_service.app.polls.state import PollState, open_poll, read_poll
from askless_service.app.polls.targets import target_of
from askless_service.app.records import HEAD, Transaction, retrying
from askless_service.app.runtime.context import Context, in_context
from askless_service.engine.targets.target import Target
from askless_service.store.location import Location

if TYPE_CHECKING:
    from askless_service.engine.voting.tally import Tally


def count_for(target: Target, table: BallotTable) -> "Tally":
    """The count of all the ballots by which a poll's progress is judged."""
    # It needs the fitters, which a process that only serves questions should not wait for.
    from askless_service.engine.voting.large import tally_census
    from askless_service.engine.voting.tally import Inquiry
    from askless_service.engine.voting.totals import Turnout

    estimating = table.unfinished_sessions or table.counted.summary(Turnout).leaves_unasked()
    inquiry = Inquiry(target.population, target.top_k or 1, target)
    return tally_census(target.rule, table.counted, table.said if estimating else None, inquiry)


def claim_of(poll: PollState, result: "Tally") -> bytes:
    """Stands for what is settled: these best k, under this target and among these alternatives."""
    ids, target = poll.roster.offered_ids, poll.config.target
    order = [number for tier in result.outcome.tiers for number in tier]
    best = sorted(ids[number] for number in order[: target.top_k])
    return records.digest(target, str(len(ids)), *best, size=8)


def settled_claim(location: Location, poll_id: str) -> tuple[int, bytes]:
    """The poll's revision, and its claim if it is settled now. It runs in a worker process."""

    async def job(context: Context) -> tuple[int, bytes]:
        poll, _ = await open_poll(context, poll_id)
        async with current_table(context, poll, unfinished=True) as table:
            if (target := target_of(poll.config)) and table.counted.voters:
                result = count_for(target, table)
                if result.progress and result.progress.settled:
                    return poll.head.revision, claim_of(poll, result)
        return poll.head.revision, b""

    return in_context(location, job)


@retrying
async def note(context: Context, counted: PollState, revision: int, claim: bytes) -> None:
    """Records what a count of the poll at this revision found: a settled claim, or none.

    Every writer depends on the head, so of any number who find the same, one records it.
    """
    transaction = Transaction(context, counted.space)
    poll = await read_poll(transaction)
    if not poll or poll.head.incarnation != counted.head.incarnation:
        return
    head, before = poll.head, poll.head.SerializeToString()
    if head.prior_version == counted.head.prior_version:
        head.may_be_settled = False
    if claim not in (b"", head.settled) and revision == head.revision and not head.closed:
        head.settled = claim
        events.record(transaction, EVENT_TYPE_SETTLED)
        if poll.config.target.close_when_settled:
            lifecycle.close(poll, transaction)
    if head.SerializeToString() != before:
        transaction.put(HEAD, head)
        await transaction.commit()
