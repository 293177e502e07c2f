"""Serves a call here while it is light, and in a worker process if it is not. See runtime/heavy."""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple

from google.protobuf.message import Message

from askless_service.api.codecs import BINARY, Codec
from askless_service.api.methods import METHODS, SERVICES, Rpc
from askless_service.api.prefixes import confined
from askless_service.app.runtime import heavy
from askless_service.app.runtime.context import Context, in_context
from askless_service.store.location import Location

# Only API keys may call these. The others are voters' calls, or need this process's caches.
MOVABLE = {
    *(method.name for one in SERVICES if one.name == "PollService" for method in one.methods),
    "FitPrior",
    "ListDecisions",
} - {"ListEvents"}


class Unread(NamedTuple):
    """A request as it came."""

    raw: bytes
    codec: Codec


async def read(method: Rpc, request: Unread) -> Any:
    raw, codec = request
    if len(raw) > codec.inline_bytes:
        return await asyncio.to_thread(codec.read, method.request_type, raw)
    return codec.read(method.request_type, raw)


async def written(response: Message, codec: Codec) -> bytes:
    # Binary takes as long to measure as to write.
    if codec is not BINARY and response.ByteSize() > codec.inline_bytes:
        return await asyncio.to_thread(codec.write, response)
    return codec.write(response)


async def serve(context: Context, method: Rpc, request: Unread, prefix: str) -> bytes:
    """The reply to a call of one of the MOVABLE methods, by a key with this prefix."""
    earlier = heavy.MOVABLE.set(True)
    try:
        with suppress(heavy.TooHeavyError):
            heavy.check(size=len(request.raw))
            return await _reply(context, method, request, prefix)
    finally:
        heavy.MOVABLE.reset(earlier)
    workers = context.workers if method.name == "FitPrior" else context.heavy_calls
    reply = await workers.run(_reply_in_worker, context.location, method.name, request, prefix)
    # The worker may have listed a refit, and has no way to say so.
    context.refit_due.set()
    return reply


async def _reply(context: Context, method: Rpc, unread: Unread, prefix: str) -> bytes:
    request = await read(method, unread)
    if prefix:
        request = await confined(context, request, prefix)
    return await written(await method.handler(context, request), unread.codec)


def _reply_in_worker(location: Location, name: str, request: Unread, prefix: str) -> bytes:
    return in_context(location, lambda context: _reply(context, METHODS[name], request, prefix))
