"""One voter's sessions: which may still change, and casting their ballots.

A new session supersedes the voter's open ones, unless it is to run in parallel with them. But a
session key can name any voter, so what it starts leaves alone the session that an API key started.
"""

import secrets

from askless.v1.elicitation_pb2 import SESSION_STATE_DONE, SESSION_STATE_SUPERSEDED
from askless_service.app import records
from askless_service.app.ballots import casting
from askless_service.app.ballots.conversion import compares_any
from askless_service.app.polls import events
from askless_service.app.records import Transaction
from askless_service.app.records.records_pb2 import DeletedTurn, Entry, Voter
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import AbortedError
from askless_service.app.sessions.state import SessionState, session_in

# Too many bits to try, and no more, as every session stores them.
SALT_BYTES = 8


def newest_keys(voter: Voter) -> list[bytes]:
    """The entries of the voter's sessions that may still change."""
    places = voter.newest_session, voter.newest_by_session_key
    positions = dict.fromkeys([*(place - 1 for place in places if place), *voter.parallel])
    return [voter.entries[at] for at in positions]


async def salt_of(transaction: Transaction, voter_id: str) -> bytes:
    """The salt of the voter's sessions, or a new one. Their record must have been read."""
    if not (keys := newest_keys(casting.voter_of(transaction, voter_id))):
        return secrets.token_bytes(SALT_BYTES)
    await transaction.read(*keys)
    return (transaction.get(Entry, keys[0]) or Entry()).salt


def displaced_by(session: SessionState, voter: Voter) -> list[SessionState]:
    """The open sessions that a new one would supersede. `newest_keys` must have been read."""
    newest = (session_in(session.transaction, session.poll, key) for key in newest_keys(voter))
    return [
        earlier
        for earlier in newest
        if earlier and earlier.is_open and (earlier.by_session_key or not session.by_session_key)
    ]


def take_turn(session: SessionState, voter: Voter) -> None:
    """Lists a session as the voter's newest. The caller writes the voter's record."""
    displaced = displaced_by(session, voter)
    beside = [
        one
        for one in displaced
        if session.stored.parallel and one.stored.aimed and not one.by_session_key
    ]
    limits.check_size("parallel", len(beside) + 1, limits.PARALLEL_SESSIONS, "open sessions")
    for earlier in displaced:
        if earlier not in beside:
            earlier.supersede()
        elif not earlier.stored.parallel:
            entry = session.transaction.get(Entry, earlier.key) or Entry()
            entry.session.parallel = True
            session.transaction.put(earlier.key, entry)
    if not session.by_session_key:
        positions = [list(voter.entries).index(one.key) for one in beside]
        voter.parallel[:] = (
            sorted([*positions, len(voter.entries)]) if session.stored.parallel else []
        )
    if not session.stored.revision:
        # Until it is cast, this places it among the voter's ballots.
        session.ballot.sequence = voter.sequence
    list_as_newest(voter, session.key, by_session_key=session.by_session_key)


def list_as_newest(voter: Voter, key: bytes, *, by_session_key: bool) -> None:
    voter.entries.append(key)
    if by_session_key:
        voter.newest_by_session_key = len(voter.entries)
    else:
        voter.newest_session, voter.newest_by_session_key = len(voter.entries), 0


def deleted_entry(session: SessionState) -> Entry:
    """What stays of a poll's session once it is deleted, until its voter is erased."""
    ballot = session.ballot
    turn = DeletedTurn(
        voter_id=ballot.voter_id, sequence=ballot.sequence, by_session_key=session.by_session_key
    )
    return Entry(
        deleted_session=True,
        salt=session.entry.salt,
        deleted_turn=turn if ballot.voter_id else None,
    )


async def cast_if_done(session: SessionState) -> None:
    """Casts a done session's ballot. One that says nothing is no ballot, and replaces none."""
    if session.poll and session.stored.state == SESSION_STATE_DONE:
        ballot = session.ballot
        # Where there is only one alternative, there is nothing to say.
        unopposed = len(session.roster.offered) == 1 == session.size
        session.stored.blank = not (compares_any(ballot) or len(ballot.reviewed) > 1 or unopposed)
        if not session.stored.blank:
            await _read_voter(session)
            await casting.cast(session.transaction, session.poll, session.key, session.entry)


async def withdraw_if_cast(session: SessionState) -> None:
    if session.poll and session.stored.state == SESSION_STATE_DONE and not session.stored.blank:
        await _read_voter(session)
        casting.withdraw(session.transaction, session.key, session.entry)
    session.stored.blank = False


async def reopen(session: SessionState) -> None:
    """Makes way for a change by withdrawing a cast ballot, if it is the voter's last word."""
    check_writable(session)
    if session.poll and session.ballot.voter_id and session.stored.state == SESSION_STATE_DONE:
        await _read_voter(session)
        voter = casting.voter_of(session.transaction, session.ballot.voter_id)
        counts = session.stored.blank or session.key in casting.counted_keys(session.poll, voter)
        if session.key not in newest_keys(voter) or not counts:
            raise superseded()
    if session.poll and session.stored.blank:
        # No ballot is withdrawn, yet a ledger must learn that answers may come again.
        events.note_change(session.transaction, session.key)
    await withdraw_if_cast(session)


def check_writable(session: SessionState) -> None:
    if session.poll:
        session.poll.check_open()
    if session.stored.state == SESSION_STATE_SUPERSEDED:
        raise superseded()


def superseded() -> AbortedError:
    return AbortedError("SESSION_SUPERSEDED", "The voter has since started or cast another ballot.")


async def _read_voter(session: SessionState) -> None:
    """Reads the voter's record as of an instant at which the session is as it was read."""
    if voter_id := session.ballot.voter_id:
        await session.transaction.read(records.voter_key(voter_id), still=session.key)
