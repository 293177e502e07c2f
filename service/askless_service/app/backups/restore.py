"""A poll from the pages of an export."""

import secrets

from google.protobuf.message import DecodeError, Message

from askless.v1 import poll_pb2 as pb
from askless.v1.prior_pb2 import Prior
from askless_service.app import records
from askless_service.app.ballots import casting
from askless_service.app.ballots.conversion import cast_ballots, members_of
from askless_service.app.polls import refit_schedule
from askless_service.app.polls.lifecycle import (
    already_exists,
    clear_unfinished_restore,
    register_poll,
)
from askless_service.app.polls.state import open_poll
from askless_service.app.records import ENTRY, RECEIPT, RESTORE, Transaction, decoded, retrying
from askless_service.app.records.records_pb2 import (
    BackupPage,
    Entry,
    Receipt,
    Restore,
    StoredPrior,
)
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import AbortedError, InvalidError
from askless_service.app.sessions import turns
from askless_service.app.sessions.state import SessionState
from askless_service.engine.statements import LINK_BITS, LINK_MASK, REST

_KINDS: dict[bytes, type[Message]] = {
    ENTRY: Entry,
    RECEIPT: Receipt,
    records.PRIOR: StoredPrior,
    records.STATED_PRIOR: Prior,
}


@retrying
async def restore_poll(context: Context, request: pb.RestorePollRequest) -> pb.RestorePollResponse:
    limits.check_id("poll_id", request.poll_id)
    limits.check_id("request_id", request.request_id)
    page, entries = _parse(request)
    transaction, name = (
        Transaction(context, records.poll_space(request.poll_id)),
        records.digest(request.request_id),
    )
    await transaction.read(records.HEAD, RESTORE)
    restore = transaction.get(Restore, RESTORE)
    if restore and restore.request == name and page.number < restore.pages:
        return pb.RestorePollResponse(done=restore.done)
    if transaction.raw(records.HEAD):
        raise already_exists(request.poll_id)
    if not page.number:
        if restore:
            await clear_unfinished_restore(transaction)
        restore = Restore(request=name, head=page.head)
        restore.head.incarnation = secrets.token_bytes(16)
        restore.head.changes_at_fit = restore.head.fitted_on
        page.definition.poll.id = request.poll_id
        transaction.put(records.DEFINITION, page.definition)
    elif not restore or (restore.request, restore.pages) != (name, page.number):
        raise AbortedError("RESTORE_OUT_OF_ORDER", "page: the one before is missing. Start again.")
    for record in page.records:
        transaction.put(record.key, records.decode(_KINDS[record.key[:1]], record.value))
        if record.key.startswith((ENTRY, RECEIPT)):
            transaction.append(record.key)
    await _recount(transaction, entries)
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


def _parse(request: pb.RestorePollRequest) -> tuple[BackupPage, dict[bytes, Entry]]:
    try:
        page = records.decode(BackupPage, request.data or records.FORMAT)
        raws = {record.key: record.value for record in page.records if record.key[:1] == ENTRY}
        entries = dict(zip(raws, decoded(Entry, list(raws.values())), strict=True))
        if (
            page.HasField("definition") == (page.number == 0)
            and all(
                record.key[:1] in _KINDS and decoded(_KINDS[record.key[:1]], [record.value])
                for record in page.records
            )
            and all(map(_stays_in_bounds, entries.values()))
        ):
            if page.number != request.page:
                raise InvalidError("page", f"the data is that of page {page.number}")
            return page, entries
    except DecodeError:
        pass
    raise InvalidError("data", "is not a page from ExportPoll")


def _stays_in_bounds(entry: Entry) -> bool:
    """The engine's kernels do not check their indices."""
    for ballot in entry.ballots:
        size, session = len(members_of(ballot)) + len(ballot.extras), entry.session
        for token in {
            *ballot.statements,
            *ballot.reviewed,
            *session.result,
            *session.previous_ballot,
        }:
            if token >> LINK_BITS >= size + (token & LINK_MASK == REST):
                return False
    return bool(entry.ballots) or not entry.HasField("session")


async def _recount(transaction: Transaction, entries: dict[bytes, Entry]) -> None:
    """Rebuilds the counters and the voters' records."""
    named: dict[str, dict[bytes, Entry]] = {}
    for key, entry in entries.items():
        if entry.ballots and entry.ballots[0].voter_id:
            named.setdefault(entry.ballots[0].voter_id, {})[key] = entry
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
        if any(cast_ballots(entry)):
            voter.cast.append(len(voter.entries))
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
