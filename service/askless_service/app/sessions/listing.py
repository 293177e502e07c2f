"""ListSessions."""

import asyncio

from askless.v1 import poll_pb2 as pb
from askless.v1.elicitation_pb2 import SessionState as State
from askless_service.app.ballots import reading
from askless_service.app.polls.state import open_poll
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.sessions.state import SessionState
from askless_service.app.sessions.view import view

# Few entries are read at once, as each may be a long run of imported ballots.
_MOST_IN_A_PAGE, _ENTRIES_AT_ONCE = 1000, 50


async def list_sessions(
    context: Context, request: pb.ListSessionsRequest
) -> pb.ListSessionsResponse:
    size = limits.page_size(request.page_size, _MOST_IN_A_PAGE)
    if request.state not in State.values():
        raise InvalidError("state", "is not a known state")
    poll, transaction = await open_poll(context, request.poll_id)
    start, _ = poll.read_page_token(request.page_token)
    response, position, room = pb.ListSessionsResponse(), start, reading.PAGE_BYTES
    async for page in reading.entries(context, poll, start, _ENTRIES_AT_ONCE):
        for key, entry in page:
            if entry.HasField("session") and request.state in (0, entry.session.state):
                session = view(SessionState(transaction, poll, key, entry))
                room -= session.ByteSize()
                heavy.check(size=reading.PAGE_BYTES - room)
                if len(response.sessions) == size or (room < 0 and response.sessions):
                    response.next_page_token = poll.page_token(position, 0)
                    return response
                response.sessions.append(session)
                await asyncio.sleep(0)
            position += 1
        if position - start >= reading.MOST_SCANNED:
            response.next_page_token = poll.page_token(position, 0)
            break
        await asyncio.sleep(0)
    return response
