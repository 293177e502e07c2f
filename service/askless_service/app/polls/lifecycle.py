"""Making, reading and ending polls."""

import asyncio
import secrets
from typing import NoReturn

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.polls import events, refit_schedule
from askless_service.app.polls.attributes import fill_ranges
from askless_service.app.polls.definitions import CHANGEABLE, apply_fields, check_poll
from askless_service.app.polls.roster import Roster
from askless_service.app.polls.state import PollState, open_poll, read_poll
from askless_service.app.records import (
    CHANGES,
    DEFINITION,
    DIRECTORY,
    HEAD,
    VOTERS,
    Transaction,
    retrying,
)
from askless_service.app.records.records_pb2 import Definition, Head
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import AlreadyExistsError, quote
from askless_service.store.base import ORDERED, Batch, ConflictError
from askless_service.store.overdraft import even_if_full

LISTED = ORDERED + b"poll"
_SUFFIX_BYTES = 6


async def create_poll(context: Context, request: pb.CreatePollRequest) -> pb.CreatePollResponse:
    limits.check_id("request_id", request.request_id, optional=True)
    head = Head(incarnation=secrets.token_bytes(16), secret=secrets.token_bytes(16))
    head.scheduled_time = await asyncio.to_thread(check_poll, request.poll, context.clock())
    definition = Definition(request=records.digest(request) if request.request_id else b"")
    definition.poll.id = request.poll.id
    usual = pb.BALLOT_MODE_ACCUMULATE if request.poll.attributes else pb.BALLOT_MODE_REPLACE
    definition.poll.ballot_mode = request.poll.ballot_mode or usual
    apply_fields(definition, request.poll, CHANGEABLE)
    values = await asyncio.to_thread(lambda: Roster.of(definition).values)
    fill_ranges("poll.attributes", definition.poll.attributes, values)
    return pb.CreatePollResponse(poll=await _create(context, head, definition))


@retrying
async def _create(context: Context, head: Head, definition: Definition) -> pb.Poll:
    poll_id = definition.poll.id
    transaction = Transaction(context, records.poll_space(poll_id))
    poll = await read_poll(transaction, VOTERS, CHANGES, records.RESTORE)
    if poll is None:
        if transaction.raw(records.RESTORE):
            await clear_unfinished_restore(transaction)
        await register_poll(transaction, poll_id, head)
        transaction.put(DEFINITION, definition)
        await transaction.commit()
        poll = PollState(transaction.space, head, definition, Roster.of(definition))
    repeat = definition.request and definition.request == poll.definition.request
    if poll.head.incarnation != head.incarnation and not repeat:
        raise already_exists(poll_id)
    await refit_schedule.remind(context, poll, transaction.counters[CHANGES])
    return view_of(poll, transaction)


def already_exists(poll_id: str) -> AlreadyExistsError:
    return AlreadyExistsError("POLL_EXISTS", f"There already is a poll {quote(poll_id)}.")


async def register_poll(transaction: Transaction, poll_id: str, head: Head) -> None:
    """Adds to a transaction the write that makes a poll exist.

    The poll is listed first, so that none can exist unlisted. Listing passes over a dead item.
    """
    await transaction.context.store.commit(
        DIRECTORY, Batch(writes={listing_key(poll_id, head): b""})
    )
    transaction.put(HEAD, head)


async def clear_unfinished_restore(transaction: Transaction) -> NoReturn:
    """Empties a space that has no poll, and has the caller start again."""
    transaction.drop_space()
    await transaction.commit()
    raise ConflictError


async def get_poll(context: Context, request: pb.GetPollRequest) -> pb.GetPollResponse:
    poll, transaction = await open_poll(context, request.poll_id, VOTERS, CHANGES)
    return pb.GetPollResponse(poll=view_of(poll, transaction))


@even_if_full
@retrying
async def close_poll(context: Context, request: pb.ClosePollRequest) -> pb.ClosePollResponse:
    poll, transaction = await open_poll(context, request.poll_id, VOTERS, CHANGES)
    if not poll.head.closed:
        close(poll, transaction)
        await transaction.commit()
        poll, transaction = await open_poll(context, request.poll_id, VOTERS, CHANGES)
    return pb.ClosePollResponse(poll=view_of(poll, transaction))


def close(poll: PollState, transaction: Transaction) -> None:
    """Adds the closing of an open poll to a transaction that has read it."""
    poll.head.closed = True
    events.record(transaction, pb.EVENT_TYPE_POLL_CLOSED)
    transaction.put(HEAD, poll.head)


@even_if_full
async def delete_poll(context: Context, request: pb.DeletePollRequest) -> pb.DeletePollResponse:
    poll, _ = await open_poll(context, request.poll_id)
    await _drop(context, poll)
    await context.store.commit(
        DIRECTORY, Batch(writes={listing_key(poll.config.id, poll.head): None})
    )
    await refit_schedule.forget(context, poll.space, poll.head.scheduled_time)
    return pb.DeletePollResponse()


@retrying
async def _drop(context: Context, doomed: PollState) -> None:
    transaction = Transaction(context, doomed.space)
    poll = await read_poll(transaction)
    if poll and poll.head.incarnation == doomed.head.incarnation:
        transaction.drop_space()
        await transaction.commit()


def listing_key(poll_id: str, head: Head) -> bytes:
    """The directory's key. Its suffix keeps a deletion from unlisting a new poll of that id."""
    return LISTED + poll_id.encode() + b"\0" + records.digest(head.incarnation, size=_SUFFIX_BYTES)


def id_in(listing: bytes) -> str:
    return listing[len(LISTED) : -_SUFFIX_BYTES - 1].decode()


def view_of(poll: PollState, transaction: Transaction) -> pb.Poll:
    """The poll as a caller sees it. The transaction must have read both counters."""
    view = pb.Poll(
        ballot_count=transaction.counters[VOTERS],
        prior_version=poll.head.prior_version,
        closed=poll.head.closed,
        refit_status=poll.head.status,
        etag=poll.etag,
    )
    view.MergeFrom(poll.config)
    for number in sorted(poll.roster.withdrawn, reverse=True):
        view.withdrawn_alternatives.insert(0, view.alternatives.pop(number))
    if (due := refit_schedule.due_time(poll, transaction.counters[CHANGES])) is not None:
        view.refit_status.next_time.FromMilliseconds(
            int((due or transaction.context.clock()) * 1000)
        )
    return view
