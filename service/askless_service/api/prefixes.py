"""Keeps a key to the polls whose ids start with its prefix.

The rule goes by a request's fields and not by its method, so it holds for a new RPC too.
"""

from collections.abc import Awaitable, Callable
from copy import copy
from typing import Any

from askless_service.app.polls.state import read_poll
from askless_service.app.records import Transaction, session_ids
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import ForbiddenError, quote

# A poll's id by its space, which is a digest of that id and so never comes to mean another.
_POLL_IDS = CacheSpec[str, str](mebibytes=4)
# No session has this id.
_NO_SESSION = "?"


async def confined(context: Context, request: Any, prefix: str) -> Any:
    """The request to serve for a key with this prefix. Raises ForbiddenError if there is none.

    What the caller gets never depends on whether a poll outside the prefix exists.
    """
    fields = request.DESCRIPTOR.fields_by_name
    if not (rules := [rule for name, rule in RULES.items() if name in fields]):
        raise _outside(prefix)
    for rule in rules:
        request = await rule(context, request, prefix)
    return request


def _outside(prefix: str) -> ForbiddenError:
    message = f"This key is only for polls whose ids start with {quote(prefix)}."
    return ForbiddenError("OUTSIDE_PREFIX", message)


async def _by_poll_id(_context: Context, request: Any, prefix: str) -> Any:
    """A session or a fit without a poll has an empty id, and so is outside."""
    if not request.poll_id.startswith(prefix):
        raise _outside(prefix)
    return request


async def _by_poll(_context: Context, request: Any, prefix: str) -> Any:
    if not request.poll.id.startswith(prefix):
        raise _outside(prefix)
    return request


async def _by_id_prefix(_context: Context, request: Any, prefix: str) -> Any:
    """A listing is narrowed to the longer of the two prefixes."""
    shorter, longer = sorted((request.id_prefix, prefix), key=len)
    if not longer.startswith(shorter):
        raise _outside(prefix)
    request.id_prefix = longer
    return request


async def _by_session_id(context: Context, request: Any, prefix: str) -> Any:
    """Another's session is served as one that does not exist.

    Anyone can work out the start of a poll's session ids, so a refusal would tell of the poll.
    """
    place = session_ids.locate(request.session_id)
    if place and not (await _poll_id(context, place[0])).startswith(prefix):
        request = copy(request)
        request.session_id = _NO_SESSION
    return request


async def _poll_id(context: Context, space: str) -> str:
    """Empty if the space holds no poll."""
    known = context.cache(_POLL_IDS)
    if not (poll_id := known.get(space)) and (poll := await read_poll(Transaction(context, space))):
        poll_id = poll.config.id
        known.put(space, poll_id, 200 + 4 * len(poll_id))
    return poll_id or ""


# By the field with which a request says what it is about. One that has none of them is refused.
RULES: dict[str, Callable[[Context, Any, str], Awaitable[Any]]] = {
    "poll_id": _by_poll_id,
    "poll": _by_poll,
    "id_prefix": _by_id_prefix,
    "session_id": _by_session_id,
}
