"""When an entry was made, answered and changed, in Unix milliseconds. Zero means unknown.

Only the first is stored whole. The rest count from it, which takes a byte or two for each.
"""

from itertools import accumulate

from google.protobuf.timestamp_pb2 import Timestamp

from askless_service.app.records.records_pb2 import Entry, StoredBallot, StoredSession

# Tenths of a second, so that an answer within 12 s takes one byte.
TICK = 100
# The start of the year 9999, as a Timestamp can hold no later year.
LATEST = 253_370_764_800_000
# Stored times and ages are below this, so that their sums are below that.
LONGEST = LATEST // 2
# A done session saves room by forgetting its nonces, but for the last. Position and question then
# identify a query, which is enough to recognise a repeated answer. After an undo they no longer do.
FORGOTTEN = 0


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
    ticks.append(max(touch(entry, now) // TICK - sum(ticks[:]), 0))


def fold(session: StoredSession) -> None:
    """Forgets a done session's query nonces but for the last, and keeps its ticks in their room."""
    nonces, ticks = session.query_nonces, session.answer_ticks
    if ticks and len(ticks) == len(nonces):
        nonces[:-1], session.last_answer_ticks = ticks[:-1], ticks[-1]
        del ticks[:]
    else:
        nonces[:-1] = [FORGOTTEN] * (len(nonces) - 1)


def unfold(session: StoredSession) -> None:
    """Gives a folded session its ticks back. Its nonces stay forgotten."""
    if session.HasField("last_answer_ticks"):
        session.answer_ticks[:] = answer_ticks(session)
        session.query_nonces[:-1] = [FORGOTTEN] * (len(session.query_nonces) - 1)
        session.ClearField("last_answer_ticks")


def answer_ticks(session: StoredSession) -> list[int]:
    if session.HasField("last_answer_ticks"):
        return [*session.query_nonces[:-1], session.last_answer_ticks]
    return session.answer_ticks[:]


def answer_times(entry: Entry) -> list[int]:
    """The time of each of a session's answers, rounded down to a tenth of a second."""
    session = entry.session
    known = [entry.create_time + TICK * ticks for ticks in accumulate(answer_ticks(session))]
    return [0] * (len(session.query_nonces) - bool(session.pending) - len(known)) + known


def update_time(entry: Entry) -> int:
    return entry.create_time + entry.session.age


def cast_time(entry: Entry, ballot: StoredBallot) -> int:
    """A session's last change is the one that cast its ballot. Any other brings its own time."""
    return update_time(entry) if entry.HasField("session") else ballot.cast_time
