"""Kept decisions: storing, reading and listing them, and erasing a voter from them.

A decision is several ordered records that share a *stamp*, which is its time and a digest of its
id: a summary, pages of predictions, and its names. Only the last says who anybody is, so erasing a
voter rewrites one small record of each decision and leaves the votes as they are. The sessions
that were started for it are listed under the stamp too.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from askless.v1 import decision_pb2 as pb
from askless_service.app import records
from askless_service.app.polls.state import PollState, open_poll
from askless_service.app.records import Transaction, retrying
from askless_service.app.records.keys import DECISION, KEPT
from askless_service.app.records.records_pb2 import DecisionStamp, StoredDecision
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError, NotFoundError, quote

# Summaries sort first, so an export that has one goes on to find the rest of its decision.
SUMMARY, NAMES, PREDICTIONS, SESSION = (KEPT + part for part in (b"0", b"1", b"2", b"3"))
STAMP_BYTES = 20

# A summary, or the names, must fit a page of a backup or of a list, within gRPC's usual 4 MiB.
_RECORD_BYTES = 3 * 2**20
# Records of this size are parsed in about a millisecond.
_PAGE_BYTES = 2**18
# About this much is read from the store at once, and at most this many records.
_READ_BYTES, _MOST_AT_ONCE = 2**20, 500
_KEPT_BYTES = 64 * 2**20
# Pages are at least half full on average.
MOST_PAGES = 2 * _KEPT_BYTES // _PAGE_BYTES + 1


class Kept(NamedTuple):
    stamp: bytes
    stored: StoredDecision


def id_key(decision_id: str) -> bytes:
    """The key of the record that leads from a decision's id to its stamp."""
    return DECISION + records.digest(decision_id)


def stamp_of(decision: pb.DecideResponse) -> bytes:
    return decision.time.ToMicroseconds().to_bytes(8) + records.digest(decision.decision_id)


def put(transaction: Transaction, decision: pb.DecideResponse, stored: StoredDecision) -> None:
    """Adds a decision's records to a transaction that has read its `id_key`. Fills in `stored`."""
    stamp, summary, names = stamp_of(decision), stored.summary, pb.DecideResponse()
    summary.CopyFrom(decision)
    for line in summary.predictions:
        names.predictions.add(voter_id=line.voter_id, session_id=line.session_id)
        line.voter_id = line.session_id = ""
    size = summary.ByteSize()
    limits.check_size("decision_id", size, _KEPT_BYTES, "bytes to keep")
    for page in _pages(summary, size):
        transaction.put(_page_key(stamp, stored.pages), page)
        stored.pages += 1
    names.absent_voter_ids.extend(summary.absent_voter_ids)
    names.voters_to_ask.extend(summary.voters_to_ask)
    if summary.electorate.weights:
        names.electorate.weights.update(summary.electorate.weights)
        summary.electorate.weights.clear()
        stored.named = True
    del summary.predictions[:], summary.absent_voter_ids[:], summary.voters_to_ask[:]
    limits.check_size("alternatives", stored.ByteSize(), _RECORD_BYTES, "bytes to keep")
    limits.check_size("electorate", names.ByteSize(), _RECORD_BYTES, "bytes of voter ids to keep")
    stored.first_count = stored.first_count or stamp
    transaction.put(SUMMARY + stamp, stored)
    transaction.put(NAMES + stamp, names)
    transaction.put(id_key(decision.decision_id), DecisionStamp(stamp=stamp))


def _pages(decision: pb.DecideResponse, size: int) -> Iterator[pb.DecideResponse]:
    lines = decision.predictions
    step = max(len(lines) * _PAGE_BYTES // size, 1)
    for first in range(0, len(lines), step):
        yield pb.DecideResponse(predictions=lines[first : first + step])


def _page_key(stamp: bytes, number: int) -> bytes:
    return PREDICTIONS + stamp + number.to_bytes(4)


async def find(transaction: Transaction, decision_id: str) -> Kept | None:
    """The decision of this id, if there is one."""
    await transaction.read(key := id_key(decision_id))
    found = transaction.get(DecisionStamp, key)
    return await at(transaction.context, transaction.space, found.stamp) if found else None


async def require(transaction: Transaction, decision_id: str) -> Kept:
    limits.check_id("decision_id", decision_id)
    if found := await find(transaction, decision_id):
        return found
    raise NotFoundError("DECISION_NOT_FOUND", f"The poll has no decision {quote(decision_id)}.")


async def at(context: Context, space: str, stamp: bytes) -> Kept | None:
    (raw,) = await context.store.get(space, [SUMMARY + stamp])
    heavy.check_for_thread(context, len(raw or b""))
    return Kept(stamp, records.decode(StoredDecision, raw)) if raw else None


async def read(
    context: Context, poll: PollState, kept: Kept, *, predictions: bool
) -> pb.DecideResponse:
    """The decision as it was made, less those who have been erased since."""
    heavy.check_for_thread(context, predictions * kept.stored.pages * _PAGE_BYTES)
    decision, names = pb.DecideResponse(), await read_names(context, poll, kept)
    decision.CopyFrom(kept.stored.summary)
    decision.poll_id = poll.config.id
    for number in range(kept.stored.pages if predictions else 0):
        raws = await context.store.get(poll.space, [_page_key(kept.stamp, number)])
        first = len(decision.predictions)
        decision.MergeFrom(*records.decoded(pb.DecideResponse, raws))
        lines = decision.predictions[first:]
        for line, name in zip(lines, names.predictions[first : first + len(lines)], strict=False):
            line.MergeFrom(name)
    del names.predictions[:]
    decision.MergeFrom(names)
    return decision


async def read_names(context: Context, poll: PollState, kept: Kept) -> pb.DecideResponse:
    """The fields of a decision that name voters or their sessions."""
    raws = await context.store.get(poll.space, [NAMES + kept.stamp])
    heavy.check_for_thread(context, len(raws[0] or b""))
    return records.decoded(pb.DecideResponse, raws)[0]


async def list_decisions(
    context: Context, request: pb.ListDecisionsRequest
) -> pb.ListDecisionsResponse:
    size = limits.page_size(request.page_size, 1000)
    poll, _ = await open_poll(context, request.poll_id)
    response, room = pb.ListDecisionsResponse(), _RECORD_BYTES
    after = _read_token(poll, request.page_token)
    async for found in each_record(context, poll.space, SUMMARY, after):
        for key, raw in found.items():
            room -= len(raw)
            heavy.check(size=_RECORD_BYTES - room)
            if len(response.decisions) == size or (room < 0 and response.decisions):
                response.next_page_token = f"{poll.page_token(0, 0)}.{records.to_text(after)}"
                return response
            response.decisions.append(records.decode(StoredDecision, raw).summary)
            response.decisions[-1].poll_id, after = poll.config.id, key.removeprefix(SUMMARY)
    return response


def _read_token(poll: PollState, token: str) -> bytes:
    """The stamp of the last decision that was listed."""
    own, _, stamp = token.rpartition(".")
    poll.read_page_token(own or token)
    try:
        return records.from_text(stamp)
    except ValueError:
        raise InvalidError("page_token", "is not from ListDecisions") from None


async def each_record(
    context: Context, space: str, prefix: bytes, after: bytes = b""
) -> AsyncIterator[dict[bytes, bytes]]:
    """The ordered records with this prefix that follow `prefix + after`, some at a time."""
    key, end, step = prefix + after, prefix + b"\xff", 4
    while keys := await context.store.range(space, key, end, step):
        raws = await context.store.get(space, keys)
        yield {key: raw for key, raw in zip(keys, raws, strict=True) if raw}
        if len(keys) < step:
            return
        largest = max(len(raw or b"-") for raw in raws)
        key, step = keys[-1], min(max(_READ_BYTES // largest, 1), 4 * step, _MOST_AT_ONCE)


async def erase_voter(context: Context, space: str, voter_id: str) -> None:
    """Takes a voter's name, and those of their sessions, out of every kept decision."""

    @retrying
    async def erase(keys: list[bytes]) -> None:
        transaction = Transaction(context, space)
        await transaction.read(*keys)
        if await asyncio.to_thread(lambda: [key for key in keys if _erase(transaction, key)]):
            await transaction.commit()

    def _erase(transaction: Transaction, key: bytes) -> bool:
        names = transaction.get(pb.DecideResponse, key) or pb.DecideResponse()
        size = names.ByteSize()
        for line in names.predictions:
            if line.voter_id == voter_id:
                line.Clear()
        for listed in (names.absent_voter_ids, names.voters_to_ask):
            if voter_id in listed:
                listed.remove(voter_id)
        if voter_id in names.electorate.weights:
            del names.electorate.weights[voter_id]
        if changed := names.ByteSize() < size:
            transaction.put(key, names)
        return changed

    async for found in each_record(context, space, NAMES):
        if keys := [key for key, raw in found.items() if voter_id.encode() in raw]:
            await erase(keys)
