"""When an entry was made, answered and changed, in Unix milliseconds. Zero means unknown.

Only the first is stored whole. The rest count from it, which takes a byte or two for each.
"""

from itertools import accumulate

from google.protobuf.timestamp_pb2 import Timestamp

from askless_service.app.records.records_pb2 import Entry, StoredBallot

# Tenths of a second, so that an answer within 12 s takes one byte.
TICK = 100
# The start of the year 9999, as a Timestamp can hold no later year.
LATEST = 253_370_764_800_000
# Stored times and ages are below this, so that their sums are below that.
LONGEST = LATEST // 2


def set_time(field: Timestamp, milliseconds: int) -> None:
    """Sets a field, unless the time is unknown. Several times faster than FromMilliseconds."""
    if milliseconds:
        field.seconds, field.nanos = milliseconds // 1000, milliseconds % 1000 * 1_000_000


def touch(entry: Entry, now: int) -> int:
    """A session's age, once it is marked as changed now. That never falls, though clocks differ."""
    session = entry.session
    if not entry.create_time:
        entry.create_time, session.began_earlier = now, session.revision > 0
    session.age = age = max(now - entry.create_time, session.age)
    return age


def note_answer(entry: Entry, now: int) -> None:
    ticks = entry.session.answer_ticks
    ticks.append(max(touch(entry, now) // TICK - sum(ticks), 0))


def answer_times(entry: Entry) -> list[int]:
    """The time of each of a session's answers, rounded down to a tenth of a second."""
    session = entry.session
    unknown = len(session.query_nonces) - bool(session.pending) - len(session.answer_ticks)
    known = [entry.create_time + TICK * ticks for ticks in accumulate(session.answer_ticks)]
    return [0] * unknown + known


def update_time(entry: Entry) -> int:
    return entry.create_time + entry.session.age


def cast_time(entry: Entry, ballot: StoredBallot) -> int:
    """A session's last change is the one that cast its ballot. Any other brings its own time."""
    return update_time(entry) if entry.HasField("session") else ballot.cast_time
