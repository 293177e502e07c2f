"""Moving a whole poll between stores.

An export holds the log's records, each as it was when it was read. A restore counts them again,
so the poll is consistent even if voting went on during the export.
"""

import secrets

from google.protobuf.message import DecodeError

from askless.v1 import poll_pb2 as pb
from askless_service.app import agenda, casting, limits, records
from askless_service.app.ballots import cast_ballots, members_of
from askless_service.app.context import Context, retrying
from askless_service.app.errors import AbortedError, InvalidError
from askless_service.app.poll_state import Change, decoded, open_poll
from askless_service.app.polls import already_exists, bring_about, clear_unfinished_restore
from askless_service.app.records import ENTRY, RECEIPT, RESTORE
from askless_service.app.records_pb2 import BackupPage, Entry, Restore
from askless_service.app.session_state import session_in
from askless_service.engine.statements import LINK_BITS, LINK_MASK, REST

_PAGE_BYTES, _PAGE_RECORDS, _AT_ONCE = 2**20, 1000, 50


async def export_poll(context: Context, request: pb.ExportPollRequest) -> pb.ExportPollResponse:
    poll, _ = await open_poll(context, request.poll_id)
    position, number = poll.read_page_token(request.page_token)
    page = BackupPage(number=number)
    if not number:
        page.head.CopyFrom(poll.head)
        page.definition.CopyFrom(poll.definition)
        versions = range(max(poll.head.oldest_prior, 1), poll.head.prior_version + 1)
        await _copy(context, poll.space, [records.prior_key(version) for version in versions], page)
        if len(page.records) < len(versions):
            raise AbortedError("POLL_CHANGED", "The poll's prior changed meanwhile. Ask again.")
    while page.ByteSize() < _PAGE_BYTES and len(page.records) < _PAGE_RECORDS and not page.last:
        keys = await context.store.log(poll.space, position, _AT_ONCE)
        stated = [records.STATED_PRIOR + key[1:] for key in keys if key.startswith(ENTRY)]
        await _copy(context, poll.space, keys + stated, page)
        position, page.last = position + len(keys), len(keys) < _AT_ONCE
    token = "" if page.last else poll.page_token(position, number + 1)
    return pb.ExportPollResponse(data=records.encode(page), next_page_token=token)


async def _copy(context: Context, space: str, keys: list[bytes], page: BackupPage) -> None:
    for key, value in zip(keys, await context.store.get(space, keys), strict=True):
        if value is not None:
            page.records.add(key=key, value=value)


@retrying
async def restore_poll(context: Context, request: pb.RestorePollRequest) -> pb.RestorePollResponse:
    limits.check_id("poll_id", request.poll_id)
    limits.check_id("request_id", request.request_id)
    page, entries = _parse(request)
    change, name = (
        Change(context, records.poll_space(request.poll_id)),
        records.digest(request.request_id),
    )
    await change.read(records.HEAD, RESTORE)
    restore = change.get(Restore, RESTORE)
    if restore and restore.request == name and page.number < restore.pages:
        return pb.RestorePollResponse(done=restore.done)
    if change.batch.expected[records.HEAD]:
        raise already_exists(request.poll_id)
    if not page.number:
        if restore:
            await clear_unfinished_restore(change)
        restore = Restore(request=name, head=page.head)
        restore.head.incarnation = secrets.token_bytes(16)
        restore.head.changes_at_fit = restore.head.fitted_on
        page.definition.poll.id = request.poll_id
        change.put(records.DEFINITION, page.definition)
    elif not restore or (restore.request, restore.pages) != (name, page.number):
        raise AbortedError("RESTORE_OUT_OF_ORDER", "page: the one before is missing. Start again.")
    for record in page.records:
        change.batch.writes[record.key] = record.value
        if record.key.startswith((ENTRY, RECEIPT)):
            change.batch.appends.append(record.key)
    await _recount(change, entries)
    restore.pages, restore.done = page.number + 1, page.last
    if page.last:
        await bring_about(change, request.poll_id, restore.head)
        restore.ClearField("head")
    change.put(RESTORE, restore)
    await change.commit()
    if page.last:
        poll, change = await open_poll(context, request.poll_id, records.CHANGES)
        await agenda.remind(context, poll, change.counters[records.CHANGES])
    return pb.RestorePollResponse(done=page.last)


def _parse(request: pb.RestorePollRequest) -> tuple[BackupPage, dict[bytes, Entry]]:
    known = (ENTRY, RECEIPT, records.PRIOR, records.STATED_PRIOR)
    try:
        page = records.decode(BackupPage, request.data or records.FORMAT)
        raws = {record.key: record.value for record in page.records if record.key[:1] == ENTRY}
        entries = dict(zip(raws, decoded(Entry, list(raws.values())), strict=True))
        if (
            page.HasField("definition") == (page.number == 0)
            and all(record.key.startswith(known) for record in page.records)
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
        for token in {*ballot.statements, *ballot.reviewed, *session.result, *session.guide}:
            if token >> LINK_BITS >= size + (token & LINK_MASK == REST):
                return False
    return bool(entry.ballots) or not entry.HasField("session")


async def _recount(change: Change, entries: dict[bytes, Entry]) -> None:
    """Rebuilds the counters and the voters' records, entry by entry."""
    named = {
        key: e.ballots[0].voter_id
        for key, e in entries.items()
        if e.ballots and e.ballots[0].voter_id
    }
    await change.read(*{records.voter_key(voter_id) for voter_id in named.values()})
    known = (casting.voter_of(change, voter_id).entries for voter_id in set(named.values()))
    await change.read(*{key for keys in known for key in keys})
    for key, entry in entries.items():
        if key in named:
            _enrol(change, key, entry)
            continue
        for ballot, _ in cast_ballots(entry):
            # The ballots of one erased voter are counted by the first of them.
            voters = 0 if ballot.stand_in and ballot.sequence > 1 else ballot.count or 1
            change.count(voters, voters)


def _enrol(change: Change, key: bytes, entry: Entry) -> None:
    ballot = entry.ballots[0]
    voter = casting.voter_of(change, ballot.voter_id)
    if entry.HasField("session") and voter.newest_session:
        earlier = session_in(change, None, voter.entries[voter.newest_session - 1])
        if earlier and earlier.is_open:
            earlier.supersede()
    voter.entries.append(key)
    voter.sequence = max(voter.sequence, ballot.sequence)
    if entry.HasField("session"):
        voter.newest_session = len(voter.entries)
    if any(cast_ballots(entry)):
        change.count(int(not voter.cast), int(not voter.cast))
        sequences = {
            at: (change.get(Entry, voter.entries[at]) or entry).ballots[0].sequence
            for at in [*voter.cast, len(voter.entries) - 1]
        }
        voter.cast[:] = sorted(sequences, key=sequences.__getitem__)
    change.put(records.voter_key(ballot.voter_id), voter)
