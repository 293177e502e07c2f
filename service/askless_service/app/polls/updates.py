"""Changing a poll."""

import asyncio
from collections.abc import Sequence

from askless.v1 import poll_pb2 as pb
from askless.v1.ballot_pb2 import Alternative
from askless_service.app.polls import refit_schedule
from askless_service.app.polls.attributes import check_added, fill_ranges, values_of
from askless_service.app.polls.definitions import CHANGEABLE, apply_fields, check_poll, copy_fields
from askless_service.app.polls.lifecycle import view_of
from askless_service.app.polls.roster import Roster, check_alternatives
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import (
    CHANGES,
    DEFINITION,
    HEAD,
    VOTERS,
    Transaction,
    retrying,
)
from askless_service.app.records.records_pb2 import Definition
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import AbortedError, InvalidError, quote

_MOST_PATHS = 100


@retrying
async def update_poll(context: Context, request: pb.UpdatePollRequest) -> pb.UpdatePollResponse:
    given = [field.name for field, _ in request.poll.ListFields() if field.name in CHANGEABLE]
    limits.check_size("update_mask", len(request.update_mask.paths), _MOST_PATHS, "paths")
    fields = tuple(request.update_mask.paths or given)
    if wrong := set(fields).difference(CHANGEABLE):
        problem = f"{quote(min(wrong))} is not one of {', '.join(CHANGEABLE)}"
        raise InvalidError("update_mask", problem)
    poll, transaction = await open_poll(context, request.poll.id, VOTERS, CHANGES, field="poll.id")
    poll.check_open()
    if request.poll.etag not in ("", poll.etag):
        raise AbortedError("STALE_ETAG", "poll.etag: the poll has changed since. Read it again.")
    wanted = view_of(poll, transaction)
    copy_fields(wanted, request.poll, fields)
    return pb.UpdatePollResponse(poll=await _update(poll, transaction, wanted, fields))


@retrying
async def add_alternatives(
    context: Context, request: pb.AddAlternativesRequest
) -> pb.AddAlternativesResponse:
    poll, transaction = await open_poll(context, request.poll_id, VOTERS, CHANGES)
    poll.check_open()
    wanted = view_of(poll, transaction)
    wanted.alternatives.extend(
        await asyncio.to_thread(_unlisted, poll.roster, request.alternatives)
    )
    unit = "alternatives in the poll"
    limits.check_size("alternatives", len(wanted.alternatives), limits.POLL_ALTERNATIVES, unit)
    return pb.AddAlternativesResponse(
        poll=await _update(poll, transaction, wanted, ("alternatives",))
    )


def _unlisted(roster: Roster, given: Sequence[Alternative]) -> list[Alternative]:
    """Those that are not on offer yet, in full. An id alone may name a withdrawn one."""
    if not given:
        raise InvalidError("alternatives", "needs at least one")
    check_alternatives("alternatives", given, limits.POLL_ALTERNATIVES)
    ever = Roster(roster.alternatives)
    alternatives = ever.resolve(given)
    values_of("alternatives", roster.attributes, alternatives)
    for at, alternative in enumerate(alternatives):
        if alternative.id in roster.numbers:
            roster.check_same(f"alternatives[{at}]", alternative)
    return [alternative for alternative in alternatives if alternative.id not in roster.numbers]


async def _update(
    poll: PollState, transaction: Transaction, wanted: pb.Poll, fields: tuple[str, ...]
) -> pb.Poll:
    """The poll, once it has these fields of `wanted`."""
    context = transaction.context
    check_added("poll.attributes", wanted.attributes, poll.roster.attributes)
    cron_time = await asyncio.to_thread(check_poll, wanted, context.clock())
    definition = Definition()
    definition.CopyFrom(poll.definition)
    if len(wanted.attributes) > (known := len(poll.roster.attributes)):
        definition.first_attributes = poll.roster.first_attributes
        listed = "poll.alternatives", wanted.attributes, wanted.alternatives
        values = await asyncio.to_thread(values_of, *listed)
        fill_ranges("poll.attributes", wanted.attributes, values, known)
    apply_fields(definition, wanted, fields)
    if definition != poll.definition:
        head = poll.head
        head.revision += 1
        if definition.poll.refit != poll.config.refit:
            head.scheduled_time = cron_time
        # A prior of another family is useless, while one that lacks an alternative still serves.
        head.stale |= definition.poll.prior_family != poll.config.prior_family
        # An aim serves one target. Where nobody has answered yet, there is none to move.
        head.stale |= definition.poll.target != poll.config.target and any(
            transaction.counters.values()
        )
        transaction.put(HEAD, head)
        transaction.put(DEFINITION, definition)
        await transaction.commit()
        poll = PollState(poll.space, head, definition, Roster.of(definition))
    await refit_schedule.remind(context, poll, transaction.counters[CHANGES])
    return view_of(poll, transaction)
