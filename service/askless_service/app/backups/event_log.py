"""A poll's events in a backup. Each page holds the next stretch of them, beside its records."""

from askless.v1.poll_pb2 import EVENT_TYPE_POLL_RESTORED
from askless_service.app.backups.entries import require
from askless_service.app.polls import events
from askless_service.app.polls.state import PollState
from askless_service.app.records import Transaction, times
from askless_service.app.records.records_pb2 import BackupPage
from askless_service.app.runtime.context import Context

# About 100 KB, and several times as many as a page's records have.
_IN_A_PAGE = 5000


async def fill(context: Context, poll: PollState, page: BackupPage, position: int) -> int:
    """Copies events from a position, and returns the next. While more remain, no page is last."""
    found = await events.read(context, poll, position, position + _IN_A_PAGE)
    page.events = b"".join(event.raw for event in found)
    page.last &= len(found) < _IN_A_PAGE
    return position + len(found)


def check(page: BackupPage) -> None:
    whole, odd = divmod(len(page.events), events.EVENT_BYTES)
    require(whole <= _IN_A_PAGE and not odd, "events")
    for event in events.unpack(page.events):
        require(event.time < times.LONGEST and (event.key or event.number < 2**63), "events")


def restore(transaction: Transaction, page: BackupPage) -> None:
    # The checksum that counts is that of the last page's own event.
    transaction.add_to_journal(page.events, 0)
    if page.last:
        events.record(transaction, EVENT_TYPE_POLL_RESTORED)
