"""ListEvents: a poll's events as callers see them."""

import asyncio
import re
import time

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.polls import events
from askless_service.app.polls.events import StoredEvent
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import decoded_aside, session_ids
from askless_service.app.records.records_pb2 import Entry
from askless_service.app.records.times import set_time
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, PreconditionError

_NOW = "now"
_CURSOR = re.compile(r"(0|[1-9]\d{0,11})\.[\w-]{8}", re.ASCII)
_MOST_IN_A_PAGE, _EVENTS_AT_ONCE = 1000, 200


async def list_events(context: Context, request: pb.ListEventsRequest) -> pb.ListEventsResponse:
    size = limits.page_size(request.page_size, _MOST_IN_A_PAGE)
    if not 0 <= request.wait_seconds <= limits.WAIT_SECONDS:
        raise InvalidError("wait_seconds", f"must be from 0 to {limits.WAIT_SECONDS}")
    if request.cursor not in ("", _NOW) and not _CURSOR.fullmatch(request.cursor):
        raise InvalidError("cursor", "is not from ListEvents")
    deadline = time.monotonic() + request.wait_seconds
    response = pb.ListEventsResponse(cursor=request.cursor)
    while True:
        poll, transaction = await open_poll(context, request.poll_id, *events.CURSOR_KEYS)
        end = events.newest(transaction).position
        await _fill(context, poll, response, end, size)
        seconds = deadline - time.monotonic()
        if response.events or seconds <= 0 or context.watches.draining:
            return response
        await context.watches.wait(poll.space, end * events.EVENT_BYTES, seconds)


async def _fill(
    context: Context, poll: PollState, response: pb.ListEventsResponse, end: int, size: int
) -> None:
    """Adds the events from the response's cursor up to the position `end`, and moves the cursor."""
    given = "" if response.cursor == _NOW else response.cursor
    position = end if response.cursor == _NOW else int(given.partition(".")[0] or 0)
    while True:
        stop = min(position + _EVENTS_AT_ONCE, end)
        found = await events.read(context, poll, max(position - 1, 0), max(stop, position))
        previous = found.pop(0) if position and found else None
        response.cursor = _cursor(poll, position, previous)
        if given not in ("", response.cursor):
            message = "cursor: is of another poll, or past what the store has kept. Start again."
            raise PreconditionError("CURSOR_LOST", message)
        keys = list({event.key for event in found if event.type != events.UNLISTED} - {b""})
        raws = await context.store.get(poll.space, keys)
        entries = dict(zip(keys, await decoded_aside(Entry, raws), strict=True))
        for event in found:
            position += 1
            response.cursor = given = _cursor(poll, position, event)
            if event.type != events.UNLISTED:
                _describe(response.events.add(cursor=given), poll, event, entries.get(event.key))
                if len(response.events) == size:
                    return
        if position >= end or not found:
            return
        await asyncio.sleep(0)


def _cursor(poll: PollState, position: int, last: StoredEvent | None) -> str:
    """A position, and a check that ties it to this poll's history, in a restored poll too."""
    check = records.digest(poll.head.secret, last.raw if last else b"", size=6)
    return f"{position}.{records.to_text(check)}"


def _describe(message: pb.Event, poll: PollState, event: StoredEvent, entry: Entry | None) -> None:
    message.type = event.type  # type: ignore[assignment]
    if entry is None:
        set_time(message.time, event.time)
        if event.type == pb.EVENT_TYPE_REFIT:
            message.prior_version = event.number
        else:
            message.count = event.number
        return
    message.count = 1
    if entry.create_time:
        set_time(message.time, entry.create_time + event.time)
    if entry.ballots:
        message.voter_id = entry.ballots[0].voter_id
    if entry.HasField("session") or entry.deleted_session:
        message.session_id = session_ids.session_id(poll.space, event.key)
