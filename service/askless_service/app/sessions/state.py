"""A session as one call sees it."""

import random
import zlib
from collections.abc import Sequence
from typing import Any

from askless.v1 import elicitation_pb2 as pb
from askless.v1.ballot_pb2 import Alternative
from askless_service.app import records
from askless_service.app.ballots.conversion import alternative_of, counts_unfinished, members_of
from askless_service.app.polls import refit_schedule
from askless_service.app.polls.roster import Roster
from askless_service.app.polls.state import PollState, read_poll
from askless_service.app.records import Transaction, session_ids, times
from askless_service.app.records.records_pb2 import STARTER_API_KEY, STARTER_SESSION_KEY, Entry
from askless_service.app.runtime import heavy, limits, metrics
from askless_service.app.runtime.caches import CacheSpec, Shared
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import ForbiddenError, NotFoundError
from askless_service.app.runtime.roles import Role
from askless_service.engine import statements as say

# A session without a poll is forgotten after this long without a change.
IDLE_SECONDS = 7 * 24 * 3600

# The low bits of a query's nonce pick the order in which it is shown. There are enough for each of
# the 720 orders of six to be about as likely as another.
ORDER_BITS = 14
# They are random for the first query, and then follow a Lehmer generator of full period. That runs
# backwards too, so the one nonce that a done session keeps gives the order of all its questions.
_MODULUS, _MULTIPLIER = (1 << ORDER_BITS) - 3, 572
# A larger session is not cached for its next answer, as the engine takes longer than the read.
_MOST_CACHED_BYTES = 4096
# Nor is one that would keep a poll this large in memory, at the cost of all other sessions.
_MOST_CACHED_POLL_BYTES = 3 * 2**20
_NO_ROSTER = Roster(())


class SessionState:
    """`ballot` holds the alternatives and the answers, and `stored` the rest."""

    def __init__(
        self, transaction: Transaction, poll: PollState | None, key: bytes, entry: Entry
    ) -> None:
        self.transaction, self.poll, self.key, self.entry = transaction, poll, key, entry
        self.ballot, self.stored = entry.ballots[0], entry.session
        # An answer uses these a dozen times, and protobuf would make an object for each use.
        self.pending, self.nonces = self.stored.pending, self.stored.query_nonces
        times.unfold(self.stored)
        self.roster = poll.roster if poll else _NO_ROSTER
        self.members = members_of(self.ballot)[:]
        self.id = session_ids.session_id(transaction.space, key)
        # A prior's version, and a weak reference to the session's Asker under it.
        self.asker: tuple[int, Any] | None = None
        self._query_ids: dict[tuple[int, int], str] = {}
        # The id and position of the query under which it was last cached.
        self._awaited: tuple[str | None, int] = None, 0

    @property
    def size(self) -> int:
        return len(self.members) + len(self.ballot.extras)

    @property
    def answered(self) -> int:
        return len(self.nonces) - bool(self.pending)

    @property
    def by_session_key(self) -> bool:
        """Whoever holds a session key can name any voter, so such a session knows none."""
        return self.stored.starter == STARTER_SESSION_KEY

    def check_access(self, role: Role) -> None:
        if role is Role.SESSION_KEY and self.stored.starter == STARTER_API_KEY:
            message = "An API key started this session, so it needs that or the session's token."
            raise ForbiddenError("NOT_THIS_SESSION", message)

    @property
    def stated_prior_key(self) -> bytes:
        return records.stated_prior_key(self.key)

    def alternative(self, number: int) -> Alternative:
        if number < len(self.members):
            return self.roster.alternatives[self.members[number]]
        return alternative_of(self.ballot, self.roster, number)

    def answer_at(self, position: int) -> list[int]:
        return list(say.split(self.ballot.statements[:]))[position]

    def question_at(self, position: int) -> list[int]:
        """The alternatives of an answered or the pending question, ascending."""
        if position == (answered := self.answered):
            return self.pending[:]
        if position == answered - 1:
            return sorted(say.last_mentions(self.ballot.statements))
        return sorted(token >> say.LINK_BITS for token in self.answer_at(position))

    def query_id(self, position: int) -> str:
        """The query's id. It has a checksum of the question, in case a store loses writes."""
        nonce = self.nonces[position]
        if not (known := self._query_ids.get((position, nonce))):
            question = zlib.crc32(repr(self.question_at(position)).encode())
            known = self._query_ids[position, nonce] = f"{position + 1}-{nonce:x}-{question:08x}"
        return known

    def position_of(self, query_id: str) -> int | None:
        """Where a query stands among the answered ones and the pending one, if it is one."""
        if query_id == self._awaited[0]:
            return self._awaited[1]
        number, _, rest = query_id.partition("-")
        position = int(number) - 1 if number.isdecimal() and len(number) < 9 else -1
        if not 0 <= position < len(self.nonces):
            return None
        if self.nonces[position] == times.FORGOTTEN:
            query_id = f"{number}-{times.FORGOTTEN:x}-{rest.partition('-')[2]}"
        return position if self.query_id(position) == query_id else None

    def pose(self, question: Sequence[int], shown_as: int = times.FORGOTTEN) -> None:
        """Makes a question pending, in the order of the nonce `shown_as` or in the next one."""
        nonces = self.nonces
        nonce = shown_as % 2**ORDER_BITS or (_stepped(nonces[-1], 1) if nonces else 0)
        nonce = nonce or random.randrange(1, _MODULUS)
        if self.stored.undone:
            # Positions now repeat, so the nonce must not.
            nonce |= (self.stored.revision << 16 | random.getrandbits(16)) << ORDER_BITS
        self.pending[:] = sorted(question)
        nonces.append(nonce)
        self.stored.state = pb.SESSION_STATE_ASKING

    @property
    def is_open(self) -> bool:
        return self.stored.state in (pb.SESSION_STATE_ASKING, pb.SESSION_STATE_REVIEW)

    def supersede(self) -> None:
        self.drop_pending()
        self.stored.state = pb.SESSION_STATE_SUPERSEDED
        self.put()

    def end_questions(self) -> None:
        review = self.stored.settings.require_review
        self.stored.state = pb.SESSION_STATE_REVIEW if review else pb.SESSION_STATE_DONE

    def follow_prior(self) -> None:
        """Stays with its prior while the poll has that, and otherwise moves to the newest."""
        version = self.poll.usable_prior(self.stored.prior_version) if self.poll else 0
        if version != self.stored.prior_version:
            self.stored.prior_version = version
            self.stored.ClearField("insertion")

    def drop_pending(self) -> None:
        """Forgets the pending question. The last nonce is then known, as it always is."""
        if self.pending:
            nonces = self.nonces
            del self.pending[:]
            dropped = nonces.pop()
            if nonces and nonces[-1] == times.FORGOTTEN:
                nonces[-1] = _stepped(dropped, -1)

    def put(self) -> None:
        times.touch(self.entry, self.transaction.now)
        self.stored.revision += 1
        self.transaction.put(self.key, self.entry)

    async def save(self) -> None:
        if len(self.transaction.raw(self.key) or b"") <= heavy.MOST_BYTES:
            return await self._save()
        async with self.transaction.context.large_write():
            return await self._save()

    async def _save(self) -> None:
        stored, transaction = self.stored, self.transaction
        done = stored.state == pb.SESSION_STATE_DONE
        if done and not stored.undone:
            times.fold(stored)
        self.put()
        if not self.poll:
            transaction.expire_space(IDLE_SECONDS)
        elif counts_unfinished(self.entry) and (self.ballot.statements or stored.undone):
            transaction.count_answer(self.key)
        await refit_schedule.commit(transaction, self.poll)
        if done:
            metrics.QUESTIONS.observe(self.answered)
        elif self.pending:
            self._keep_for_next_answer()

    def _keep_for_next_answer(self) -> None:
        """That likely comes to this process.

        It can then write without reading, on the condition that the records are as they were left.
        """
        transaction, poll = self.transaction, self.poll
        size = len(transaction.raw(self.key) or b"")
        shared = Shared(id(poll.definition), poll.nbytes) if poll else None
        if size < _MOST_CACHED_BYTES and not (poll and poll.nbytes > _MOST_CACHED_POLL_BYTES):
            self.transaction = transaction.following(self.key, *[records.HEAD] * bool(poll))
            recent = transaction.context.cache(RECENT_SESSIONS)
            position = self.answered
            self._awaited = (query_id := self.query_id(position)), position
            recent.put((self.id, query_id), self, 4000 + 4 * size, shared)


def _stepped(nonce: int, steps: int) -> int:
    """The order bits of the query so many positions later."""
    return nonce % (1 << ORDER_BITS) * pow(_MULTIPLIER, steps, _MODULUS) % _MODULUS


# By the ids of the session and of its pending query. It holds only some 1,750, as each adds 4 to
# 8 µs to a full garbage collection. An answer that misses it costs a tenth more.
RECENT_SESSIONS = CacheSpec[tuple[str, str], SessionState](mebibytes=8)


def session_in(transaction: Transaction, poll: PollState | None, key: bytes) -> SessionState | None:
    """The session in an entry that the transaction has read, unless that is absent or deleted."""
    entry = transaction.get(Entry, key)
    return (
        SessionState(transaction, poll, key, entry) if entry and entry.HasField("session") else None
    )


async def find_session(context: Context, session_id: str) -> SessionState | None:
    limits.check_id("session_id", session_id)
    if not (place := session_ids.locate(session_id)):
        return None
    transaction, key = Transaction(context, place[0]), place[1]
    if transaction.space.startswith("p"):
        # A poll that is being restored has entries before it exists.
        poll = await read_poll(transaction, key)
        return session_in(transaction, poll, key) if poll else None
    await transaction.read(key)
    return session_in(transaction, None, key)


async def open_session(context: Context, session_id: str, role: Role) -> SessionState:
    if session := await find_session(context, session_id):
        session.check_access(role)
        return session
    message = "There is no such session. It may have been deleted, or have expired."
    raise NotFoundError("SESSION_NOT_FOUND", message)
