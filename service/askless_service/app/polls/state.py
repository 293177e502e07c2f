"""A poll as one call sees it."""

import asyncio
import re
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE, Poll
from askless_service.app import records
from askless_service.app.polls.roster import Roster
from askless_service.app.records import DEFINITION, HEAD, Transaction
from askless_service.app.records.records_pb2 import Definition, Head, StoredPrior
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, NotFoundError, PreconditionError, quote
from askless_service.store.base import ConflictError

# A parsed definition takes about so many times its stored bytes, and so many more for each id,
# attribute value and item of metadata.
_BYTES_IN_MEMORY, _CELL_BYTES = 3, 150
# A definition of this size is ready in about 2 ms.
_INLINE_BYTES = 16 * 2**10


class _Defined(NamedTuple):
    definition: Definition
    roster: Roster
    nbytes: int


# By the poll's incarnation, and its revision or the prior's version.
_DEFINITIONS = CacheSpec[tuple[bytes, int], _Defined](mebibytes=64)
_STORED_PRIORS = CacheSpec[tuple[bytes, int], StoredPrior](mebibytes=32)


@dataclass(frozen=True)
class PollState:
    """`nbytes` is about the memory of the definition and the roster, if they were read."""

    space: str
    head: Head
    definition: Definition
    roster: Roster
    nbytes: int = 0

    @property
    def config(self) -> Poll:
        return self.definition.poll

    @property
    def accumulates(self) -> bool:
        return self.config.ballot_mode == BALLOT_MODE_ACCUMULATE

    @property
    def etag(self) -> str:
        """Changes with the definition, and differs from any of an earlier poll of the same id."""
        return records.to_text(records.digest(self.head.incarnation, str(self.head.revision)))

    @property
    def kept_priors(self) -> range:
        """The versions that are stored."""
        return range(max(self.head.oldest_prior, 1), self.head.prior_version + 1)

    def usable_prior(self, preferred: int = 0) -> int:
        """The preferred version if the poll still has it, else its newest, else zero."""
        kept = self.kept_priors
        return preferred if preferred in kept else kept[-1] if kept else 0

    def page_token(self, position: int, detail: int) -> str:
        """A token that is valid for this poll alone, and not for a later one of the same id."""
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

    def drop_priors(self, transaction: Transaction, before: int) -> None:
        """Deletes the priors older than this version. The caller writes the head."""
        for version in range(self.kept_priors.start, before):
            transaction.delete(records.prior_key(version))
        self.head.oldest_prior = max(self.head.oldest_prior, before)


async def read_poll(transaction: Transaction, *keys: bytes) -> PollState | None:
    """The space's poll, if it has one, read at the same instant as these other records."""
    context, space = transaction.context, transaction.space
    definitions = context.cache(_DEFINITIONS)
    while True:
        await transaction.read(HEAD, *keys)
        if not (head := transaction.get(Head, HEAD)):
            return None
        key = head.incarnation, head.revision
        try:
            known = definitions.get(key) or await definitions.get_or_make(
                key, partial(_read_definition, context, space, key)
            )
        except ConflictError:
            transaction.forget(HEAD, *keys)
        else:
            heavy.check(size=known.nbytes // _BYTES_IN_MEMORY)
            return PollState(space, head, *known)


async def _read_definition(
    context: Context, space: str, key: tuple[bytes, int]
) -> tuple[_Defined, int]:
    """Raises ConflictError unless the poll still has this incarnation and revision.

    The revision stands for the definition, which is too large to compare at each commit.
    """
    raw_head, raw = await context.store.get(space, [HEAD, DEFINITION])
    (head,) = records.decoded(Head, [raw_head])
    if not raw or (head.incarnation, head.revision) != key:
        raise ConflictError
    context.cache(_DEFINITIONS).pop((head.incarnation, head.revision - 1))
    defined = await asyncio.to_thread(_defined, raw) if len(raw) > _INLINE_BYTES else _defined(raw)
    return defined, defined.nbytes


def _defined(raw: bytes) -> _Defined:
    definition = records.decode_large(Definition, raw)
    roster = Roster.of(definition)
    # Worked out now, while that may be off the event loop.
    cells = roster.values.size + len(roster.offered) + len(roster.offered_ids)
    cells += sum(len(alternative.metadata) for alternative in roster.alternatives)
    return _Defined(definition, roster, _BYTES_IN_MEMORY * len(raw) + _CELL_BYTES * cells)


async def open_poll(
    context: Context, poll_id: str, *keys: bytes, field: str = "poll_id"
) -> tuple[PollState, Transaction]:
    """A poll that must exist, and a transaction on it that has read these records."""
    limits.check_id(field, poll_id)
    transaction = Transaction(context, records.poll_space(poll_id))
    if poll := await read_poll(transaction, *keys):
        return poll, transaction
    raise NotFoundError("POLL_NOT_FOUND", f"There is no poll {quote(poll_id)}.")


async def read_prior(context: Context, poll: PollState, version: int) -> StoredPrior:
    """One of the poll's priors. It is uniform for version zero, or if it has just been dropped."""
    priors, key = context.cache(_STORED_PRIORS), (poll.head.incarnation, version)
    stored = priors.get(key)
    if stored is None and version:
        head, raw = await context.store.get(poll.space, [HEAD, records.prior_key(version)])
        if head and raw and records.decode(Head, head).incarnation == poll.head.incarnation:
            (stored,) = await records.decoded_aside(StoredPrior, [raw])
            priors.put(key, stored, 2 * len(raw))
    return stored or StoredPrior()
