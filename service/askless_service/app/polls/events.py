"""A poll's events: recorded in the commit that they tell of, and read from a cursor.

They are records of one size in the store's journal, which voters add to without conflict. An event
of a ballot holds only its entry's key and the time since that entry was made. Who and when are
looked up in the entry, so erasing the entry erases them from the events too.
"""

import asyncio
import zlib
from typing import NamedTuple

from askless.v1 import poll_pb2 as pb
from askless_service.app.polls.state import PollState
from askless_service.app.records import ANSWERS, ENTRY, LAST_EVENT, Transaction
from askless_service.app.runtime.context import Context
from askless_service.store.base import JOURNAL

# After a byte of type: an entry's key without its prefix, or a number. Then milliseconds.
_SUBJECT_BYTES, _TIME_BYTES = 12, 6
EVENT_BYTES = 1 + _SUBJECT_BYTES + _TIME_BYTES
# An entry changed in a way that callers are not told of, or are told of by another event.
UNLISTED = pb.EVENT_TYPE_UNSPECIFIED
_OF_ENTRIES = (UNLISTED, pb.EVENT_TYPE_BALLOT_CAST, pb.EVENT_TYPE_BALLOT_WITHDRAWN)
_OF_ONE_CHANGE = (*_OF_ENTRIES[1:], pb.EVENT_TYPE_VOTER_ERASED)
# Takes about 2 ms to unpack.
_EVENTS_AT_ONCE = 2000

# What a transaction must read for `newest`. None of it makes a commit conditional.
CURSOR_KEYS = (JOURNAL, LAST_EVENT, ANSWERS)


class StoredEvent(NamedTuple):
    raw: bytes

    @property
    def type(self) -> int:
        return self.raw[0]

    @property
    def key(self) -> bytes:
        """That of its entry. Empty for an event of the whole poll."""
        return ENTRY + self.raw[1:-_TIME_BYTES] if self.type in _OF_ENTRIES else b""

    @property
    def number(self) -> int:
        return int.from_bytes(self.raw[1:-_TIME_BYTES])

    @property
    def time(self) -> int:
        """Milliseconds since its entry was made or, without one, since 1970."""
        return int.from_bytes(self.raw[-_TIME_BYTES:])


class Cursor(NamedTuple):
    """An instant of one poll: how many events it had, and a checksum of the last.

    `answers` moves with each change to a session that counts unfinished, which has no event.
    """

    position: int
    last: int
    answers: int


def record(transaction: Transaction, event_type: pb.EventType, number: int = 0) -> None:
    """Adds an event of the whole poll to a transaction."""
    _append(transaction, event_type, number.to_bytes(_SUBJECT_BYTES), transaction.now)


def record_of(transaction: Transaction, event_type: pb.EventType, key: bytes, age: int = 0) -> None:
    """Adds an event of an entry that was made `age` milliseconds ago."""
    _append(transaction, event_type, key[1:].ljust(_SUBJECT_BYTES)[:_SUBJECT_BYTES], age)


def note_change(transaction: Transaction, key: bytes) -> None:
    """Has `changed_since` find an entry, with no event that callers see."""
    record_of(transaction, UNLISTED, key)


def _append(transaction: Transaction, event_type: int, subject: bytes, time: int) -> None:
    raw = event_type.to_bytes() + subject + time.to_bytes(_TIME_BYTES)
    transaction.add_to_journal(raw, zlib.crc32(raw))


def newest(transaction: Transaction) -> Cursor:
    """The instant at which the transaction read CURSOR_KEYS."""
    length, last, answers = (transaction.counters[key] for key in CURSOR_KEYS)
    return Cursor(length // EVENT_BYTES, last, answers)


def unpack(raw: bytes) -> list[StoredEvent]:
    return [StoredEvent(raw[at : at + EVENT_BYTES]) for at in range(0, len(raw), EVENT_BYTES)]


async def read(context: Context, poll: PollState, start: int, end: int) -> list[StoredEvent]:
    """The events between two positions, or as many of them as the poll has."""
    return unpack(await context.store.journal(poll.space, start * EVENT_BYTES, end * EVENT_BYTES))


async def changes_told(context: Context, poll: PollState, earlier: Cursor, later: Cursor) -> int:
    """How far the events in between can have moved the poll's counter of changes, at most."""
    told = 0
    for start in range(earlier.position, later.position, _EVENTS_AT_ONCE):
        for event in await read(context, poll, start, min(start + _EVENTS_AT_ONCE, later.position)):
            added = event.type == pb.EVENT_TYPE_BALLOTS_ADDED
            told += event.number if added else event.type in _OF_ONE_CHANGE
    return told


async def changed_since(
    context: Context, poll: PollState, earlier: Cursor, later: Cursor
) -> set[bytes] | None:
    """The keys of the entries that were cast, withdrawn, added, deleted or erased in between.

    None if the poll's history does not pass through both, as when the store has lost writes.
    """
    if earlier.position > later.position:
        return None
    keys: set[bytes] = set()
    checksums = {0: 0}
    for start in range(max(earlier.position - 1, 0), later.position, _EVENTS_AT_ONCE):
        found = await read(context, poll, start, min(start + _EVENTS_AT_ONCE, later.position))
        for position, event in enumerate(found, start + 1):
            if position in (earlier.position, later.position):
                checksums[position] = zlib.crc32(event.raw)
            if position > earlier.position:
                keys.add(event.key)
        await asyncio.sleep(0)
    intact = all(checksums.get(cursor.position) == cursor.last for cursor in (earlier, later))
    return keys - {b""} if intact else None
