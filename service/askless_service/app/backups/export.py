"""A poll as pages."""

import re

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.backups import event_log
from askless_service.app.polls.state import open_poll
from askless_service.app.records import ENTRY
from askless_service.app.records.keys import KEPT
from askless_service.app.records.records_pb2 import BackupPage, KeyedRecord
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import AbortedError, InvalidError
from askless_service.app.voter_models import kept

# A page stays well within the 4 MiB that gRPC clients accept by default, and is quick to restore.
_PAGE_BYTES, _PAGE_RECORDS, _AT_ONCE = 2**20, 1000, 50


async def export_poll(context: Context, request: pb.ExportPollRequest) -> pb.ExportPollResponse:
    poll, _ = await open_poll(context, request.poll_id)
    # A token ends with how many alternatives the pages so far have defined.
    # Past the log, that is followed by the key of the last record of kept decisions so far.
    # It starts with how many events they have held.
    events, _, token = request.page_token.rpartition(":")
    if not re.fullmatch(r"\d{0,12}", events, re.ASCII):
        raise InvalidError("page_token", "is not from an earlier page of this poll")
    token, past_log, after = token.partition("~")
    token, _, known = (token or f"-{len(poll.roster)}").rpartition("-")
    position, number = poll.read_page_token(token or request.page_token)
    page = BackupPage(number=number)
    if not number:
        page.head.CopyFrom(poll.head)
        page.definition.CopyFrom(poll.definition)
        keys = [records.prior_key(version) for version in poll.kept_priors]
        page.records.extend((await _fetch(context, poll.space, keys)).values())
        if len(page.records) < len(keys):
            raise AbortedError("POLL_CHANGED", "The poll's prior changed meanwhile. Ask again.")
    if not past_log:
        position = await _fill(context, poll.space, page, position)
    if past_log or page.last:
        past_log, after = "~", await _fill_decisions(context, poll.space, page, after)
    copied = await event_log.fill(context, poll, page, int(events or 0))
    now, _ = await open_poll(context, request.poll_id)
    if now.head.incarnation != poll.head.incarnation:
        raise AbortedError("POLL_CHANGED", "The poll was deleted and made again. Start again.")
    if str(len(now.roster)) != known:
        page.definition.CopyFrom(now.definition)
    token = f"{copied}:{poll.page_token(position, number + 1)}-{len(now.roster)}{past_log}{after}"
    return pb.ExportPollResponse(
        data=records.encode(page), next_page_token="" if page.last else token
    )


async def _fill(context: Context, space: str, page: BackupPage, position: int) -> int:
    """Copies the log from a position until the page is full, and returns the next position."""
    size = page.ByteSize()
    while not page.last:
        keys = await context.store.log(space, position, _AT_ONCE)
        stated = {key: records.stated_prior_key(key) for key in keys if key.startswith(ENTRY)}
        found = await _fetch(context, space, [*keys, *stated.values()])
        for key in keys:
            own = [found[one] for one in (key, stated.get(key)) if one in found]
            more = sum(record.ByteSize() for record in own)
            full = size + more > _PAGE_BYTES or len(page.records) >= _PAGE_RECORDS
            if full and (page.records or not page.number):
                return position
            page.records.extend(own)
            position, size = position + 1, size + more
        page.last = len(keys) < _AT_ONCE
    return position


async def _fill_decisions(context: Context, space: str, page: BackupPage, after: str) -> str:
    """Copies the records of kept decisions until the page is full, and returns the last's name."""
    try:
        last, size = records.from_text(after), page.ByteSize()
    except ValueError:
        raise InvalidError("page_token", "is not from an earlier page of this poll") from None
    async for found in kept.each_record(context, space, KEPT, last):
        for key, value in found.items():
            size += len(key) + len(value)
            full = size > _PAGE_BYTES or len(page.records) >= _PAGE_RECORDS
            if full and (page.records or not page.number):
                page.last = False
                return records.to_text(last)
            page.records.add(key=key, value=value)
            last = key.removeprefix(KEPT)
    page.last = True
    return ""


async def _fetch(context: Context, space: str, keys: list[bytes]) -> dict[bytes, KeyedRecord]:
    found = zip(keys, await context.store.get(space, keys), strict=True)
    return {key: KeyedRecord(key=key, value=value) for key, value in found if value is not None}
