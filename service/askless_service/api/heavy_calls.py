"""Serves a call here while it is light, and in a worker process if it is not. See runtime/heavy."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from google.protobuf.message import Message

from askless_service.api.access import Caller
from askless_service.api.codecs import BINARY, Codec
from askless_service.api.methods import METHODS, SERVICES, Rpc
from askless_service.api.prefixes import confined
from askless_service.app.records import slices
from askless_service.app.runtime import heavy
from askless_service.app.runtime.context import Context, in_context
from askless_service.app.runtime.roles import Role
from askless_service.store.location import Location

# These lose nothing in a worker. The others are voters' calls, or gain by this process's caches.
_MOVABLE = {
    *(method.name for one in SERVICES if one.name == "PollService" for method in one.methods),
    "FitPrior",
    "ListDecisions",
} - {"ListEvents"}
# A ranking of so many alternatives is serialised in about a millisecond, whatever they carry.
_SHORT_RANKING = 12


class Unread(NamedTuple):
    """A request as it came."""

    raw: bytes
    codec: Codec


async def read(kind: type[Message], request: Unread) -> Any:
    raw, codec = request
    if len(raw) > codec.inline_bytes:
        return await asyncio.to_thread(codec.read, kind, raw)
    return codec.read(kind, raw)


def is_long(response: Any) -> bool:
    """Whether it has a session whose ranking is better serialised in slices, in a thread.

    Other large replies come from a worker. To measure one would take as long as to write it.
    """
    return hasattr(response, "session") and len(response.session.alternatives) > _SHORT_RANKING


async def written(context: Context, method: Rpc, response: Message | bytes, codec: Codec) -> bytes:
    if not isinstance(raw := response, bytes):
        long = is_long(raw)
        raw = await asyncio.to_thread(slices.serialised, raw) if long else raw.SerializeToString()
    if codec is BINARY or len(raw) <= codec.inline_bytes:
        return codec.write(method.response_type, raw)
    if len(raw) > heavy.MOST_BYTES:
        return await context.aside(_converted, method.name, raw, codec)
    return await asyncio.to_thread(_converted, method.name, raw, codec)


def _converted(name: str, raw: bytes, codec: Codec) -> bytes:
    return codec.write(METHODS[name].response_type, raw)


def handled(context: Context, method: Rpc, request: Any, role: Role) -> Awaitable[Message | bytes]:
    if role is Role.API_KEY:
        return method.handler(context, request)
    return method.handler(context, request, role)


async def serve(context: Context, method: Rpc, request: Unread, caller: Caller) -> bytes:
    """The reply to a call with a key."""
    earlier = heavy.MOVABLE.set(method.name in _MOVABLE)
    try:
        with suppress(heavy.TooHeavyError):
            heavy.check(size=len(request.raw))
            slowness = BINARY.inline_bytes // request.codec.inline_bytes
            heavy.check_for_thread(context, slowness * len(request.raw))
            return await _reply(context, method, request, caller)
    finally:
        heavy.MOVABLE.reset(earlier)
    run = context.workers.run if method.name == "FitPrior" else context.aside
    reply = await run(_reply_in_worker, context.location, method.name, request, caller)
    # The worker may have listed a refit, and has no way to say so.
    context.refit_due.set()
    return reply


async def _reply(context: Context, method: Rpc, unread: Unread, caller: Caller) -> bytes:
    request = await read(method.request_type, unread)
    if caller.prefix:
        request = await confined(context, request, caller.prefix)
    response = await handled(context, method, request, caller.role)
    return await written(context, method, response, unread.codec)


def _reply_in_worker(location: Location, name: str, request: Unread, caller: Caller) -> bytes:
    return in_context(
        location, partial(_reply, method=METHODS[name], unread=request, caller=caller)
    )
