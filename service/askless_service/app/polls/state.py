"""A poll as one call sees it, and the changes that the call makes to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from google.protobuf.message import Message

from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE, Poll
from askless_service.app import records
from askless_service.app.polls.roster import Roster
from askless_service.app.records import Record
from askless_service.app.records.records_pb2 import Definition, Head, StoredPrior
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, NotFoundError, PreconditionError, quote
from askless_service.store.base import Batch, ConflictError


@dataclass(frozen=True)
class PollState:
    space: str
    head: Head
    definition: Definition
    roster: Roster

    @property
    def config(self) -> Poll:
        return self.definition.poll

    @property
    def accumulates(self) -> bool:
        return self.config.ballot_mode == BALLOT_MODE_ACCUMULATE

    @property
    def kept_priors(self) -> range:
        """The versions that are stored."""
        return range(max(self.head.oldest_prior, 1), self.head.prior_version + 1)

    def usable_prior(self, preferred: int = 0) -> int:
        """The preferred version if the poll still has it, else its newest, else zero."""
        kept = self.kept_priors
        return preferred if preferred in kept else kept[-1] if kept else 0

    def page_token(self, position: int, detail: int) -> str:
        """Valid for this poll alone, and not for a later one of the same id."""
        return (
            f"{records.to_text(records.digest(self.head.incarnation, size=6))}.{position}.{detail}"
        )

    def read_page_token(self, token: str) -> tuple[int, int]:
        found = re.fullmatch(r".{8}\.(\d{1,15})\.(\d{1,9})", token, re.ASCII)
        numbers = (int(found[1]), int(found[2])) if found else (0, 0)
        if token and token != self.page_token(*numbers):
            raise InvalidError("page_token", "is not from an earlier page of this poll")
        return numbers

    def check_open(self) -> None:
        if self.head.closed:
            raise PreconditionError("POLL_CLOSED", f"Poll {quote(self.config.id)} is closed.")

    def drop_priors(self, transaction: "Transaction", before: int) -> None:
        """Deletes the priors older than this version. The caller writes the head."""
        for version in range(self.kept_priors.start, before):
            transaction.delete(records.prior_key(version))
        self.head.oldest_prior = max(self.head.oldest_prior, before)


class Transaction:
    """Reads records of one space, then writes only if none that it read has changed.

    Counters are the exception: voters add to them without conflict.
    """

    def __init__(self, context: Context, space: str) -> None:
        self.context, self.space, self.batch = context, space, Batch()
        self.counters: dict[bytes, int] = {}

    async def read(self, *keys: bytes, still: bytes = b"") -> None:
        """Fetches the records that are not in hand yet, all as of one instant.

        Raises ConflictError if by then the record `still`, which is in hand, has changed.
        """
        if wanted := [key for key in keys if key not in self.batch.expected]:
            values = await self.context.store.get(self.space, [*wanted, still] if still else wanted)
            if still and values.pop() != self.batch.expected[still]:
                raise ConflictError
            for key, value in zip(wanted, values, strict=True):
                if key in (records.VOTERS, records.CHANGES):
                    self.counters[key] = int(value or 0)
                else:
                    self.batch.expected[key] = value

    async def read_poll(self, *keys: bytes) -> PollState | None:
        """The space's poll, if it has one, read together with these other records."""
        await self.read(records.HEAD, *keys)
        while head := self.get(Head, records.HEAD):
            key = ("definition", head.incarnation, head.revision)
            if known := self.context.recall(key):
                return PollState(self.space, head, *known)
            self.batch.expected.clear()
            await self.read(records.HEAD, records.DEFINITION, *keys)
            raw, head = self.batch.expected.pop(records.DEFINITION), self.get(Head, records.HEAD)
            if raw and head:
                definition = records.decode(Definition, raw)
                roster = Roster.of(definition)
                key = ("definition", head.incarnation, head.revision)
                self.context.remember(key, (definition, roster), 3 * len(raw) + 400 * len(roster))
        return None

    def get(self, kind: type[Record], key: bytes) -> Record | None:
        """A record that was read, as this transaction has left it."""
        raw = self.batch.writes[key] if key in self.batch.writes else self.batch.expected[key]
        return None if raw is None else records.decode(kind, raw)

    def put(self, key: bytes, record: Message) -> None:
        self.batch.writes[key] = records.encode(record)

    def delete(self, key: bytes) -> None:
        self.batch.writes[key] = None

    def count(self, voters: int, changes: int) -> None:
        """Notes how the number of voters moves, and how many ballots were cast or withdrawn."""
        for key, amount in ((records.VOTERS, voters), (records.CHANGES, changes)):
            self.batch.increments[key] = self.batch.increments.get(key, 0) + amount

    async def commit(self) -> None:
        self.counters |= await self.context.store.commit(self.space, self.batch)


async def open_poll(
    context: Context, poll_id: str, *keys: bytes, field: str = "poll_id"
) -> tuple[PollState, Transaction]:
    """A poll that must exist, and a transaction on it that has read these records."""
    limits.check_id(field, poll_id)
    transaction = Transaction(context, records.poll_space(poll_id))
    if poll := await transaction.read_poll(*keys):
        return poll, transaction
    raise NotFoundError("POLL_NOT_FOUND", f"There is no poll {quote(poll_id)}.")


async def read_prior(context: Context, poll: PollState, version: int) -> StoredPrior:
    """One of the poll's priors. It is uniform for version zero, or if it has just been dropped."""
    key = ("prior", poll.head.incarnation, version)
    stored: StoredPrior | None = context.recall(key)
    if stored is None and version:
        head, raw = await context.store.get(poll.space, [records.HEAD, records.prior_key(version)])
        if head and raw and records.decode(Head, head).incarnation == poll.head.incarnation:
            stored = records.decode(StoredPrior, raw)
            context.remember(key, stored, 2 * len(raw))
    return stored or StoredPrior()


def decoded(kind: type[Record], raws: Sequence[bytes | None]) -> list[Record]:
    """Records, with an empty one for each that is absent."""
    return [records.decode(kind, raw) if raw else kind() for raw in raws]
