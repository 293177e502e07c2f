"""Refitting a poll's prior, on request or when it is due, once however many replicas run."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from askless.v1 import elicitation_pb2 as pb
from askless.v1.poll_pb2 import EVENT_TYPE_REFIT
from askless_service.app import records
from askless_service.app.ballots import staging
from askless_service.app.ballots.current import affinity
from askless_service.app.ballots.voters import CROWD
from askless_service.app.polls import events, refit_schedule
from askless_service.app.polls.state import PollState, open_poll, read_poll
from askless_service.app.priors import fits, settling
from askless_service.app.records import CHANGES, HEAD, VOTERS, Transaction, retrying
from askless_service.app.runtime import metrics
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import AbortedError, InvalidError, RefusalError
from askless_service.app.runtime.workers import PROCESSES
from askless_service.store.base import StoreError
from askless_service.store.lease import Lease

# A session keeps its prior through two refits, which nearly all sessions end within.
KEPT_PRIORS = 3
# The holder renews it four times as often, so a pause of some seconds does not lose it.
LEASE_SECONDS = 10.0
# A fit that failed will likely fail again, so it must not keep a worker busy.
RETRY_SECONDS = 60.0
# How often a process looks for refits that other processes listed, and how many it reads.
_TICK_SECONDS, _ITEMS_IN_A_TICK = 1.0, 100
# Leaves a worker process free for tallies.
_AT_ONCE = PROCESSES - 1
# How often FitPrior looks whether another refit of its poll has ended.
_WAIT_SECONDS = 0.05

_log = logging.getLogger(__name__)


async def fit_prior(context: Context, request: pb.FitPriorRequest) -> pb.FitPriorResponse:
    if not request.poll_id:
        return await context.workers.run(fits.fit_ballots, request)
    if request.ballots or request.alternatives:
        raise InvalidError("poll_id", "goes without alternatives and ballots")
    while True:
        poll, transaction = await open_poll(context, request.poll_id, CHANGES, VOTERS)
        family = request.family or poll.config.prior_family
        fits.check_options(request, family, len(poll.roster.offered))
        fit: fits.PollFit | None
        if request.validate_only:
            fit = await _fit(transaction, request, warm=False)
        elif family != poll.config.prior_family:
            raise InvalidError("family", "is not the poll's own, so it needs validate_only")
        else:
            fit = await _refit(poll, transaction, request, warm=False)
        if fit and not fit.response.ballots_used:
            raise fits.no_ballots()
        if fit:
            return fit.response
        await asyncio.sleep(_WAIT_SECONDS)


async def _fit(
    transaction: Transaction, request: pb.FitPriorRequest, *, warm: bool
) -> fits.PollFit:
    context, home = transaction.context, affinity(transaction, "fit")
    return await context.workers.run(fits.fit_poll, context.location, request, warm, affinity=home)


async def _refit(
    poll: PollState, transaction: Transaction, request: pb.FitPriorRequest, *, warm: bool
) -> fits.PollFit | None:
    """The fit, once published. None if another refit is under way, or this one was overtaken."""
    context = transaction.context
    lease = Lease(context.store, poll.space, records.LEASE, LEASE_SECONDS)
    began = context.clock()

    def finish(
        now: PollState, update: Transaction, fit: fits.PollFit | None, error: str = ""
    ) -> None:
        head = now.head
        head.status.last_time.FromMilliseconds(int(context.clock() * 1000))
        head.status.last_seconds, head.status.last_error = context.clock() - began, error
        head.retry_time = 0.0 if fit else context.clock() + RETRY_SECONDS
        if fit:
            head.fitted_on, head.changes_at_fit = fit.voters, transaction.counters[CHANGES]
            head.stale &= (head.revision, head.erasures) != (poll.head.revision, poll.head.erasures)
            if head.scheduled_time <= began:
                head.scheduled_time = refit_schedule.next_cron_time(
                    now.config.refit, context.clock()
                )
            head.may_be_settled = fit.may_be_settled and not head.closed
            _install(now, update, fit)
            if poll.head.stale:
                # The earlier ones may have been shaped by voters who were erased before this fit.
                now.drop_priors(update, before=head.prior_version)

    try:
        if not await transaction.acquire(lease):
            return None
        try:
            fit = await _fit(transaction, request, warm=warm)
        except Exception as error:
            expected = isinstance(error, RefusalError | StoreError)
            message = str(error) if expected else f"The fit failed with {type(error).__name__}."
            await _publish(context, poll, lease, partial(finish, fit=None, error=message))
            metrics.REFITS.labels("failed").observe(context.clock() - began)
            raise
        published = await _publish(context, poll, lease, partial(finish, fit=fit), fit.voters)
        metrics.REFITS.labels("done" if published else "overtaken").observe(context.clock() - began)
        return fit if published else None
    finally:
        await lease.release()


def _install(poll: PollState, transaction: Transaction, fit: fits.PollFit) -> None:
    head = poll.head
    if not fit.stored.ListFields():
        head.status.ballots_used = 0
        poll.drop_priors(transaction, before=head.prior_version + 1)
        return
    head.prior_version += 1
    head.status.ballots_used = fit.response.ballots_used
    fit.stored.prior.version = fit.response.prior.version = head.prior_version
    transaction.put(records.prior_key(head.prior_version), fit.stored)
    events.record(transaction, EVENT_TYPE_REFIT, head.prior_version)
    poll.drop_priors(transaction, before=head.prior_version + 1 - KEPT_PRIORS)


async def _publish(
    context: Context,
    fitted: PollState,
    lease: Lease,
    edit: Callable[[PollState, Transaction], None],
    voters: int = 0,
) -> bool:
    """Whether the edit was made, for a fit of so many voters. It needs the lease.

    If someone was erased during the fit, it also needs a crowd for them to be lost in.
    """
    written: set[bytes] = set()

    @retrying
    async def attempt() -> bool:
        transaction = Transaction(context, fitted.space)
        poll = await read_poll(transaction, VOTERS)
        if not poll or poll.head.incarnation != fitted.head.incarnation:
            raise AbortedError("POLL_DELETED", "The poll was deleted during the fit.")
        if poll.head.status.SerializeToString() in written:
            return True
        crowded = min(voters, transaction.counters[VOTERS]) >= CROWD
        if poll.head.erasures != fitted.head.erasures and not crowded:
            return False
        edit(poll, transaction)
        transaction.put(HEAD, poll.head)
        written.add(poll.head.status.SerializeToString())
        return await transaction.commit_under(lease)

    published = await attempt()
    transaction = Transaction(context, fitted.space)
    if poll := await read_poll(transaction, CHANGES):
        await refit_schedule.remind(context, poll, transaction.counters[CHANGES])
    return published


async def run_refits(context: Context) -> None:
    """Does the refits and expiries that fall due, for ever. Any number of processes may run it."""
    busy: set[str] = set()
    first_seen: dict[str, float] = {}
    turns = asyncio.Semaphore(_AT_ONCE)

    async def attend(key: bytes, space: str) -> None:
        try:
            async with turns:
                await _attend(context, key, space)
        except (StoreError, RefusalError) as error:
            _log.warning("A refit failed: %s", error)
        except Exception:
            _log.exception("A refit failed.")
        finally:
            busy.discard(space)

    async with asyncio.TaskGroup() as tasks:
        while True:
            context.refit_due.clear()
            with suppress(StoreError):
                items, now = (
                    await refit_schedule.due_items(context, _ITEMS_IN_A_TICK),
                    context.clock(),
                )
                first_seen = {space: first_seen.get(space, now) for _, space in items}
                metrics.REFIT_AGE.set(now - min(first_seen.values(), default=now))
                for key, space in items:
                    if space not in busy:
                        busy.add(space)
                        tasks.create_task(attend(key, space))
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_SECONDS):
                    await context.refit_due.wait()


async def _check_settled(poll: PollState, transaction: Transaction) -> bool:
    """Whether the full count was made, and not left to another process that holds the lease."""
    context, found = transaction.context, (poll.head.revision, b"")
    lease = Lease(context.store, poll.space, records.LEASE, LEASE_SECONDS)
    try:
        if not await transaction.acquire(lease):
            return False
        try:
            found = await context.workers.run(
                settling.settled_claim,
                context.location,
                poll.config.id,
                affinity=affinity(transaction, "tally"),
            )
        except Exception:
            # The next refit asks for it again.
            await settling.note(context, poll, *found)
            raise
        await settling.note(context, poll, *found)
        return True
    finally:
        await lease.release()


async def _attend(context: Context, key: bytes, space: str) -> None:
    await staging.discard_expired(context, space)
    transaction = Transaction(context, space)
    if (poll := await read_poll(transaction, CHANGES, VOTERS)) and poll.head.may_be_settled:
        # Before any refit, or those of a busy poll would put it off for ever.
        if not await _check_settled(poll, transaction):
            return
        transaction = Transaction(context, space)
        poll = await read_poll(transaction, CHANGES, VOTERS)
    if poll:
        due = refit_schedule.refit_time(poll, transaction.counters[CHANGES])
        request = pb.FitPriorRequest(poll_id=poll.config.id)
        is_due = due is not None and due <= context.clock()
        if is_due and not await _refit(poll, transaction, request, warm=not poll.head.stale):
            return
    await refit_schedule.move_on(context, key, space)
