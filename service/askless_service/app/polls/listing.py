"""ListPolls."""

import asyncio

from askless.v1 import poll_pb2 as pb
from askless_service.app import records
from askless_service.app.polls.lifecycle import LISTED, id_in, listing_key, view_of
from askless_service.app.polls.roster import Roster
from askless_service.app.polls.state import PollState, read_poll
from askless_service.app.records import CHANGES, DIRECTORY, HEAD, VOTERS, Transaction
from askless_service.app.records.records_pb2 import Definition, Head
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError

_MOST_IN_A_PAGE = 1000
# Each may have a definition of 32 MiB to read.
_AT_ONCE = 4

# By the poll's incarnation and revision: its definition without the alternatives.
_OUTLINES = CacheSpec[tuple[bytes, int], Definition](mebibytes=8)
_NO_ROSTER = Roster(())


async def list_polls(context: Context, request: pb.ListPollsRequest) -> pb.ListPollsResponse:
    size = limits.page_size(request.page_size, _MOST_IN_A_PAGE)
    limits.check_id("id_prefix", request.id_prefix, optional=True)
    limits.check_size("page_token", len(request.page_token), 2 * limits.ID_BYTES, "bytes")
    first = LISTED + request.id_prefix.encode()
    try:
        after = records.from_text(request.page_token) or first
        if not after.startswith(first):
            raise ValueError
    except ValueError:
        raise InvalidError("page_token", "is not from ListPolls with this id_prefix") from None
    keys = await context.store.range(DIRECTORY, after, first + b"\xff", size + 1)
    heavy.check(records=len(keys))
    transactions = [Transaction(context, records.poll_space(id_in(key))) for key in keys[:size]]
    await asyncio.gather(*(transaction.read(HEAD, VOTERS, CHANGES) for transaction in transactions))
    response, listed, filled = pb.ListPollsResponse(), 0, 0
    while listed < len(transactions) and filled < limits.PAGE_BYTES:
        some = transactions[listed : listed + _AT_ONCE]
        for transaction, poll in zip(some, await asyncio.gather(*map(_outline, some)), strict=True):
            current = poll and keys[listed] == listing_key(poll.config.id, poll.head)
            if poll and current and poll.config.id.startswith(request.id_prefix):
                response.polls.append(view_of(poll, transaction))
                filled += response.polls[-1].ByteSize()
            listed += 1
        heavy.check(size=filled)
    if listed < len(keys):
        response.next_page_token = records.to_text(keys[listed - 1])
    return response


async def _outline(transaction: Transaction) -> PollState | None:
    """The space's poll as though it had no alternatives."""
    outlines = transaction.context.cache(_OUTLINES)
    if not (head := transaction.get(Head, HEAD)):
        return None
    if not (outline := outlines.get((head.incarnation, head.revision))):
        if not (poll := await read_poll(transaction, VOTERS, CHANGES)):
            return None
        fields = {field.name: value for field, value in poll.config.ListFields()}
        fields.pop("alternatives", None)
        head, outline = poll.head, Definition(poll=pb.Poll(**fields))
        outlines.put((head.incarnation, head.revision), outline, 1000 + 3 * outline.ByteSize())
    return PollState(transaction.space, head, outline, _NO_ROSTER)
