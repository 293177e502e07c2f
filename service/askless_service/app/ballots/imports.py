"""Ballots that were collected elsewhere."""

import asyncio
import secrets
from collections.abc import Iterator, Sequence

from askless.v1 import poll_pb2 as pb
from askless.v1.ballot_pb2 import Ballot
from askless_service.app import records
from askless_service.app.ballots import casting, staging, tags
from askless_service.app.ballots.checking import to_stored
from askless_service.app.polls import events, refit_schedule
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import (
    CHANGES,
    ENTRY,
    RECEIPT,
    VOTERS,
    Transaction,
    digest,
    retrying,
)
from askless_service.app.records.records_pb2 import (
    Entry,
    Receipt,
    StagedBatch,
    StoredBallot,
    TagIndex,
)
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, PreconditionError

# Anonymous ballots share an entry, which costs far less than one each.
_BALLOTS_IN_AN_ENTRY, _ENTRY_BYTES = 500, 128 * 2**10
_TAGS_FIELD = "ballots.tags"
# So many ballots are prepared in the time that one record takes.
_BALLOTS_TO_A_RECORD = 10


async def add_ballots(context: Context, request: pb.AddBallotsRequest) -> pb.AddBallotsResponse:
    limits.check_id("request_id", request.request_id, optional=True)
    name = digest("add", request.request_id or secrets.token_bytes(16))
    return pb.AddBallotsResponse(ballot_count=await _add(context, request, name))


@retrying
async def _add(context: Context, request: pb.AddBallotsRequest, name: bytes) -> int:
    poll, transaction = await open_poll(context, request.poll_id, RECEIPT + name, VOTERS, CHANGES)
    receipt = Receipt(request=digest(request) if request.request_id else b"")
    if earlier := transaction.get(Receipt, RECEIPT + name):
        if earlier.request and earlier != receipt:
            raise InvalidError("request_id", "was used before, with other ballots")
        return await _repeat(poll, transaction)
    poll.check_open()
    transaction.put(RECEIPT + name, receipt)
    return await _admit(
        poll, transaction, name, [await _prepare(poll, transaction, name, request.ballots)]
    )


@retrying
async def stage_ballots(
    context: Context, request: pb.StageBallotsRequest
) -> pb.StageBallotsResponse:
    name = _import_name(request.import_id)
    if not 0 <= request.batch < limits.BATCHES_IN_AN_IMPORT:
        raise InvalidError("batch", f"must be from 0 to {limits.BATCHES_IN_AN_IMPORT - 1:,}")
    key = staging.batch_key(name, request.batch)
    poll, transaction = await open_poll(context, request.poll_id, RECEIPT + name, key)
    if transaction.get(Receipt, RECEIPT + name):
        return pb.StageBallotsResponse(committed=True)
    poll.check_open()
    staging.discard(transaction, key)
    transaction.put(key, await _prepare(poll, transaction, key, request.ballots))
    await staging.keep(transaction, key)
    await transaction.commit()
    return pb.StageBallotsResponse()


@retrying
async def commit_import(
    context: Context, request: pb.CommitImportRequest
) -> pb.CommitImportResponse:
    name = _import_name(request.import_id)
    if not 0 < request.batches <= limits.BATCHES_IN_AN_IMPORT:
        raise InvalidError("batches", f"must be from 1 to {limits.BATCHES_IN_AN_IMPORT:,}")
    *keys, beyond = (staging.batch_key(name, batch) for batch in range(request.batches + 1))
    wanted = (RECEIPT + name, VOTERS, CHANGES, beyond, *keys)
    poll, transaction = await open_poll(context, request.poll_id, *wanted)
    if transaction.get(Receipt, RECEIPT + name):
        return pb.CommitImportResponse(ballot_count=await _repeat(poll, transaction))
    poll.check_open()
    if transaction.get(StagedBatch, beyond):
        raise InvalidError("batches", f"more than {request.batches} were staged")
    batches = []
    for number, key in enumerate(keys):
        if (batch := transaction.get(StagedBatch, key)) is None:
            message = f"Batch {number} has not been staged, or has expired."
            raise PreconditionError("BATCH_MISSING", message)
        batches.append(batch)
        staging.release(transaction, key)
    named, unit = sum(len(batch.named) for batch in batches), "ballots with a voter_id"
    limits.check_size("import_id", named, limits.NAMED_VOTERS_IN_AN_IMPORT, unit)
    transaction.put(RECEIPT + name, Receipt())
    return pb.CommitImportResponse(ballot_count=await _admit(poll, transaction, name, batches))


def _import_name(import_id: str) -> bytes:
    limits.check_id("import_id", import_id)
    return digest("import", import_id)


async def _repeat(poll: PollState, transaction: Transaction) -> int:
    await refit_schedule.remind(transaction.context, poll, transaction.counters[CHANGES])
    return transaction.counters[VOTERS]


async def _prepare(
    poll: PollState, transaction: Transaction, name: bytes, ballots: Sequence[Ballot]
) -> StagedBatch:
    """Checks ballots, and writes the anonymous ones as entries that the log does not list yet."""
    limits.check_size("ballots", len(ballots), limits.BALLOTS_IN_A_BATCH, "ballots")
    if not ballots:
        raise InvalidError("ballots", "needs at least one")
    heavy.check(records=len(ballots) // _BALLOTS_TO_A_RECORD)
    stored = await asyncio.to_thread(to_stored, "ballots", ballots, poll.roster)
    anonymous = [ballot for ballot in stored if not ballot.voter_id]
    batch = StagedBatch(
        named=[ballot for ballot in stored if ballot.voter_id],
        anonymous_voters=sum(ballot.count or 1 for ballot in anonymous if not ballot.unfinished),
    )
    batch.tags.CopyFrom(await asyncio.to_thread(tags.index_of, anonymous, _TAGS_FIELD))
    for start, end in _runs(anonymous):
        batch.entries.append(ENTRY + digest(name, f"anonymous {start}"))
        transaction.put(batch.entries[-1], Entry(ballots=anonymous[start:end]))
    return batch


def _runs(ballots: Sequence[StoredBallot]) -> Iterator[tuple[int, int]]:
    """Where each entry's ballots start and end."""
    start = size = 0
    for end, ballot in enumerate(ballots, 1):
        size += ballot.ByteSize()
        if end in (start + _BALLOTS_IN_AN_ENTRY, len(ballots)) or size >= _ENTRY_BYTES:
            yield start, end
            start, size = end, 0


async def _admit(
    poll: PollState, transaction: Transaction, name: bytes, batches: list[StagedBatch]
) -> int:
    """Makes prepared ballots count, by one write."""
    named = [ballot for batch in batches for ballot in batch.named]
    await transaction.read(*{records.voter_key(ballot.voter_id) for ballot in named})

    def survey() -> tuple[list[bytes], TagIndex]:
        voters = (casting.voter_of(transaction, id_) for id_ in {one.voter_id for one in named})
        index = tags.index_of(named, _TAGS_FIELD)
        for batch in batches:
            tags.merge(index, batch.tags)
            tags.check_index(index, _TAGS_FIELD)
        return [key for voter in voters for key in casting.last_cast_keys(voter)], index

    earlier, index = await asyncio.to_thread(survey)
    await transaction.read(*earlier)
    await tags.register(transaction, index, _TAGS_FIELD)
    transaction.append(RECEIPT + name)
    for batch in batches:
        transaction.append(*batch.entries)
        transaction.count(batch.anonymous_voters, batch.anonymous_voters)
    if anonymous := sum(batch.anonymous_voters for batch in batches):
        events.record(transaction, pb.EVENT_TYPE_BALLOTS_ADDED, anonymous)

    # A digest of ballots would confirm a guess at one, so an erasure must be able to find it.
    receipt = name if (transaction.get(Receipt, RECEIPT + name) or Receipt()).request else b""

    def cast_named() -> None:
        for batch in batches:
            for key in batch.entries:
                events.note_change(transaction, key)
        by_voter: dict[str, dict[bytes, StoredBallot]] = {}
        for at, ballot in enumerate(named):
            key = ENTRY + digest(name, f"named {at}")
            by_voter.setdefault(ballot.voter_id, {})[key] = ballot
            transaction.append(key)
        for voter_id, ballots in by_voter.items():
            casting.cast_new(transaction, voter_id, ballots, receipt)

    await asyncio.to_thread(cast_named)
    await refit_schedule.commit(transaction, poll)
    return transaction.counters[VOTERS]
