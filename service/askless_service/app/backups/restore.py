"""A poll from the pages of an export."""

import asyncio
import secrets

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.backups import decisions, event_log, pages
from askless_service.app.ballots import casting, tags
from askless_service.app.ballots.conversion import cast_ballots
from askless_service.app.polls import refit_schedule
from askless_service.app.polls.lifecycle import (
    already_exists,
    clear_unfinished_restore,
    register_poll,
)
from askless_service.app.polls.state import open_poll
from askless_service.app.records import (
    DEFINITION,
    ENTRY,
    HEAD,
    RECEIPT,
    RESTORE,
    Transaction,
    retrying,
)
from askless_service.app.records.records_pb2 import (
    Definition,
    Entry,
    Restore,
)
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import AbortedError, InvalidError
from askless_service.app.sessions import turns
from askless_service.app.sessions.state import SessionState


@retrying
async def restore_poll(context: Context, request: pb.RestorePollRequest) -> pb.RestorePollResponse:
    limits.check_id("poll_id", request.poll_id)
    limits.check_id("request_id", request.request_id)
    page, found = pages.parse(request.data)
    if page.number != request.page:
        raise InvalidError("page", f"the data is that of page {page.number}")
    transaction = Transaction(context, records.poll_space(request.poll_id))
    name = records.digest(request.request_id)
    await transaction.read(HEAD, DEFINITION, RESTORE, *found)
    restore = transaction.get(Restore, RESTORE)
    if restore and restore.request == name and page.number < restore.pages:
        return pb.RestorePollResponse(done=restore.done)
    if transaction.raw(HEAD):
        raise already_exists(request.poll_id)
    if not page.number:
        if restore:
            await clear_unfinished_restore(transaction)
        restore = Restore(request=name, head=page.head)
        restore.head.incarnation = secrets.token_bytes(16)
        restore.head.changes_at_fit = restore.head.fitted_on
    elif not restore or (restore.request, restore.pages) != (name, page.number):
        raise AbortedError("RESTORE_OUT_OF_ORDER", "page: the one before is missing. Start again.")
    if any(transaction.raw(key) for key in found):
        raise InvalidError("data", "repeats a record of an earlier page")
    earlier = transaction.get(Definition, DEFINITION)
    # The restore's own record stands for all of these.
    transaction.forget(DEFINITION, *found)
    if page.HasField("definition"):
        page.definition.poll.id = request.poll_id
        transaction.put(DEFINITION, page.definition)
    await asyncio.to_thread(pages.check, page, found, earlier, context.clock())
    entries = {key: record for key, record in found.items() if isinstance(record, Entry)}
    for entry in entries.values():
        if entry.HasField("session"):
            # Only its shape can be checked here, and the next question works it out again.
            entry.session.ClearField("insertion")
    for key, record in found.items():
        transaction.put(key, record)
    transaction.append(*(key for key in found if key.startswith((ENTRY, RECEIPT))))
    decisions.index(transaction, found)
    await _recount(transaction, entries)
    ballots = (ballot for entry in entries.values() for ballot in entry.ballots)
    await tags.register(
        transaction, await asyncio.to_thread(tags.index_of, ballots, "data"), "data"
    )
    event_log.restore(transaction, page)
    restore.pages, restore.done = page.number + 1, page.last
    if page.last:
        await register_poll(transaction, request.poll_id, restore.head)
        restore.ClearField("head")
    transaction.put(RESTORE, restore)
    await transaction.commit()
    if page.last:
        poll, transaction = await open_poll(context, request.poll_id, records.CHANGES)
        await refit_schedule.remind(context, poll, transaction.counters[records.CHANGES])
    return pb.RestorePollResponse(done=page.last)


async def _recount(transaction: Transaction, entries: dict[bytes, Entry]) -> None:
    """Rebuilds the counters and the voters' records."""
    named: dict[str, dict[bytes, Entry]] = {}
    for key, entry in entries.items():
        owner = entry.stated.voter_id or entry.deleted_turn.voter_id
        if voter_id := entry.ballots[0].voter_id if entry.ballots else owner:
            named.setdefault(voter_id, {})[key] = entry
            continue
        for ballot, _ in cast_ballots(entry):
            # The ballots of one erased voter are counted by the first of them.
            voters = 0 if ballot.erased_voter_id and ballot.sequence > 1 else ballot.count or 1
            transaction.count(voters, voters)
    await transaction.read(*map(records.voter_key, named))
    await transaction.read(
        *(key for id_ in named for key in casting.voter_of(transaction, id_).entries)
    )
    for voter_id, own in named.items():
        _enrol(transaction, voter_id, own)


def _enrol(transaction: Transaction, voter_id: str, entries: dict[bytes, Entry]) -> None:
    voter = casting.voter_of(transaction, voter_id)
    was_counted = bool(voter.cast)
    for key, entry in entries.items():
        if entry.HasField("stated"):
            voter.entries.append(key)
            voter.stated = key
            continue
        if entry.HasField("deleted_turn"):
            turns.list_as_newest(voter, key, by_session_key=entry.deleted_turn.by_session_key)
            voter.sequence = max(voter.sequence, entry.deleted_turn.sequence)
            continue
        if any(cast_ballots(entry)):
            casting.enter(voter, len(voter.entries), entry.ballots[0])
        if entry.HasField("session"):
            turns.take_turn(SessionState(transaction, None, key, entry), voter)
        else:
            voter.entries.append(key)
        voter.sequence = max(voter.sequence, entry.ballots[0].sequence)
    if voter.cast and not was_counted:
        transaction.count(1, 1)

    def sequence(at: int) -> int:
        entry = transaction.get(Entry, voter.entries[at])
        return entry.ballots[0].sequence if entry else 0

    voter.cast[:] = sorted(voter.cast, key=sequence)
    transaction.put(records.voter_key(voter_id), voter)
