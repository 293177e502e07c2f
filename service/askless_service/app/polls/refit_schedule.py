"""When each poll's next refit is due, and the list of those times that all replicas share.

The list is only a reminder: the poll's own records decide. An item stays on it until the refit
is published, so if a worker dies, another finds the item and takes over. Items are kept a second
time, by poll, so that a deleted poll's can be found.
"""

from collections.abc import Iterable
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.polls.state import PollState, read_poll
from askless_service.app.records import Transaction
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, quote
from askless_service.engine.fitting.schedule import changes_until_refit
from askless_service.store.base import ORDERED, Batch

_PREFIX = ORDERED + b"due"
_BY_POLL = ORDERED + b"reminders"
_TIME_BYTES = 8
_ITEMS_AT_ONCE = 1000


def next_cron_time(refit: pb.Refit, now: float) -> float:
    """The next time in Unix seconds, or zero unless the mode is SCHEDULED. Checks every field."""
    if refit.mode not in pb.RefitMode.values():
        raise InvalidError("mode", "is not a known mode")
    limits.check_id("time_zone", refit.time_zone, optional=True)
    if refit.mode != pb.REFIT_MODE_SCHEDULED:
        if refit.cron:
            raise InvalidError("cron", "needs the mode REFIT_MODE_SCHEDULED")
        return 0.0
    try:
        zone = ZoneInfo(refit.time_zone or "UTC")
    except (KeyError, ValueError, OSError):
        raise InvalidError("time_zone", f"{quote(refit.time_zone)} is no IANA name") from None
    limits.check_id("cron", refit.cron, optional=True)
    if len(refit.cron.split()) != 5:
        raise InvalidError("cron", "needs five fields, as in '30 2 * * *'")
    try:
        times = map(datetime.timestamp, CronSim(refit.cron, datetime.fromtimestamp(now, zone)))
        # In the hour that repeats when the clocks go back, the first may lie in its first run.
        return next(time for time in times if time > now)
    except (CronSimError, StopIteration) as error:
        raise InvalidError("cron", f"{quote(refit.cron)}: {str(error) or 'never comes'}") from None


def due_time(poll: PollState, changes: int) -> float | None:
    """As `refit_time`, but at once if the last refit has left the poll's settling to be checked."""
    return poll.head.retry_time if poll.head.may_be_settled else refit_time(poll, changes)


def refit_time(poll: PollState, changes: int) -> float | None:
    """The next refit's time in Unix seconds, zero for at once, or None if none is called for."""
    head, mode = poll.head, poll.config.refit.mode
    on_change = mode in (pb.REFIT_MODE_UNSPECIFIED, pb.REFIT_MODE_ON_CHANGE)
    needed = changes_until_refit(head.fitted_on)
    if poll.config.HasField("target"):
        # An aim follows the answers from the first on, however few voters give them.
        needed = changes_until_refit(head.changes_at_fit, fewest=0)
    enough = changes - head.changes_at_fit >= needed
    if head.stale or (on_change and enough):
        return head.retry_time
    if mode == pb.REFIT_MODE_SCHEDULED and not head.closed:
        return max(head.scheduled_time, head.retry_time)
    return None


def _key(time: float, space: str = "") -> bytes:
    return _PREFIX + int(time * 1000).to_bytes(_TIME_BYTES) + space.encode()


def _write(keys: Iterable[bytes], value: bytes | None) -> Batch:
    """Lists items, or with None removes them. One for at once needs no help to be found."""
    batch = Batch()
    for key in keys:
        batch.writes[key] = value
        time, space = key[len(_PREFIX) :][:_TIME_BYTES], key[len(_PREFIX) + _TIME_BYTES :]
        if any(time):
            batch.writes[_BY_POLL + space + time] = value
    return batch


async def remind(context: Context, poll: PollState, changes: int) -> None:
    """Lists the poll's next refit, if one is called for."""
    if (time := due_time(poll, changes)) is not None:
        await remind_at(context, poll.space, time)


async def remind_at(context: Context, space: str, time: float) -> None:
    """Has a worker look at the poll at this time, and do whatever is due by then."""
    await context.store.commit(records.DIRECTORY, _write([_key(time, space)], b""))
    if time <= context.clock():
        context.refit_due.set()
    elif not await _has_poll(context, space):
        # It was deleted meanwhile, perhaps too early to find this item.
        await forget(context, space)


async def forget(context: Context, space: str, *times: float) -> None:
    """Removes the items of a deleted poll, and any at `times`: 0.1.0 kept none by poll."""
    keys = [_key(time, space) for time in (0, *times)]
    after = own = _BY_POLL + space.encode()
    while page := await context.store.range(
        records.DIRECTORY, after, own + b"\xff", _ITEMS_AT_ONCE
    ):
        keys += [_PREFIX + key.removeprefix(own) + space.encode() for key in page]
        after = page[-1]
    await context.store.commit(records.DIRECTORY, _write(keys, None))
    if await _has_poll(context, space):
        # A new poll has taken the id, and some of the items may have been its own.
        await context.store.commit(records.DIRECTORY, _write(keys, b""))


async def _has_poll(context: Context, space: str) -> bool:
    return await context.store.get(space, [records.HEAD]) != [None]


async def commit(transaction: Transaction, poll: PollState | None) -> None:
    """Commits a transaction and, if it moved the poll's ballots, sees to the refit."""
    await transaction.commit()
    if poll and transaction.moves_ballots:
        changes = transaction.counters[records.CHANGES]
        # A time in the future was listed when it was set.
        if due_time(poll, changes) == poll.head.retry_time:
            await remind(transaction.context, poll, changes)


async def due_items(context: Context, limit: int) -> list[tuple[bytes, str]]:
    """The key and the poll's space of each item whose time has come."""
    keys = await context.store.range(records.DIRECTORY, _PREFIX, _key(context.clock()), limit)
    return [(key, key[len(_PREFIX) + _TIME_BYTES :].decode()) for key in keys]


async def move_on(context: Context, key: bytes, space: str) -> None:
    """Replaces an item by the poll's next one.

    The poll is looked at before the item goes, so that a crash loses no schedule, and again
    after, so that no reminder that came meanwhile is lost with it.
    """
    for removed in (False, True):
        transaction = Transaction(context, space)
        if poll := await read_poll(transaction, records.CHANGES):
            await remind(context, poll, transaction.counters[records.CHANGES])
        if not removed:
            await context.store.commit(records.DIRECTORY, _write([key], None))
