"""Connect and gRPC-Web calls. connectrpc does the framing, and the dispatcher all the rest."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from protobuf import wkt

from askless_service.api.codecs import BINARY, JSON
from askless_service.api.dispatch import Dispatcher
from askless_service.api.errors import Failure
from askless_service.api.methods import METHODS, Rpc
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, RefusalError

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

# So much is copied in a fraction of a millisecond.
_PART_BYTES = 2**19


class _Body(NamedTuple):
    data: bytes
    is_json: bool


class _Codec(NamedTuple):
    """Passes bytes through, so that a bad message is refused and counted as it is over gRPC."""

    subtype: str

    def name(self) -> str:
        return self.subtype

    def decode(self, data: bytes | bytearray, message_class: type[_Body]) -> _Body:
        return _Body(bytes(data), self.subtype == "json")

    def encode(self, message: bytes) -> bytes:
        return message


def _to_connect(failure: Failure) -> ConnectError:
    details = [
        wkt.Any(
            type_url=f"type.googleapis.com/{detail.DESCRIPTOR.full_name}",
            value=detail.SerializeToString(),
        )
        for detail in failure.details()
    ]
    return ConnectError(Code[failure.code.name], failure.message, details)


class _Call:
    """One request, from its headers to its reply."""

    def __init__(self, dispatcher: Dispatcher, receive: Receive, send: Send) -> None:
        self._dispatcher, self._receive, self._send = dispatcher, receive, send

    def admit(self, context: RequestContext[Any, Any]) -> None:
        """Refuses whatever the headers alone decide, before any of the body is read."""
        headers, self._method = context.request_headers, METHODS[context.method.name]
        try:
            self._caller = self._dispatcher.identify(self._method, headers.get("authorization", ""))
            self._caller.check(self._method.name, self._caller.session_id)
        except (Failure, RefusalError) as error:
            raise self._refusal(error) from None
        self._check_size(int(headers.get("content-length", "0")))

    async def receive(self) -> dict[str, Any]:
        """The whole body as one event. One of unstated length is cut off at the caller's limit."""
        parts, size, event = [], 0, dict[str, Any](more_body=True)
        while event.get("more_body"):
            event = await self._receive()
            parts.append(event.get("body", b""))
            self._check_size(size := size + len(parts[-1]))
        body = await asyncio.to_thread(b"".join, parts) if size > _PART_BYTES else b"".join(parts)
        return event | {"body": body}

    async def send(self, event: dict[str, Any]) -> None:
        """A long body goes in parts, as uvicorn copies each on the event loop."""
        body, sent = event.get("body", b""), 0
        while len(body) - sent > _PART_BYTES:
            await self._send(event | {"body": body[sent : sent + _PART_BYTES], "more_body": True})
            await asyncio.sleep(0)
            sent += _PART_BYTES
        await self._send(event | {"body": body[sent:]} if sent else event)

    async def run(self, body: _Body) -> bytes:
        codec = JSON if body.is_json else BINARY
        try:
            return await self._dispatcher.reply(self._method, body.data, self._caller, codec)
        except Exception as error:
            raise self._refusal(error) from None

    def _check_size(self, size: int) -> None:
        try:
            limits.check_size("request", size, self._caller.request_bytes, "bytes")
        except InvalidError as error:
            raise self._refusal(error) from None

    def _refusal(self, error: Exception) -> ConnectError:
        if not isinstance(error, Failure):
            error = self._dispatcher.failure(self._method, error)
        return _to_connect(error)


# connectrpc gives its hooks no way to the ASGI request that they are serving.
_current = ContextVar[_Call]("call")


class _Admission:
    """A metadata interceptor, which connectrpc runs before it reads the body."""

    async def on_start(self, ctx: RequestContext[Any, Any]) -> None:
        _current.get().admit(ctx)

    async def on_end(
        self, token: None, ctx: RequestContext[Any, Any], error: Exception | None
    ) -> None:
        pass


def _endpoint(method: Rpc) -> tuple[str, Any]:
    service = method.descriptor.containing_service.full_name
    info = MethodInfo(
        name=method.name,
        service_name=service,
        input=_Body,
        output=bytes,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.UNARY,
    )
    endpoint = Endpoint.unary(info, lambda body, _: _current.get().run(body))
    return f"/{service}/{method.name}", endpoint


class Calls(ConnectASGIApplication[None]):
    """Every unary RPC of every service."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(
            service=None,
            endpoints=lambda _: dict(map(_endpoint, METHODS.values())),
            interceptors=[_Admission()],
            codecs=[_Codec("proto"), _Codec("json")],
            # Uncompressed, a request is no larger than what `_Call.receive` lets through.
            compressions=(),
            read_max_bytes=None,
        )
        self._dispatcher = dispatcher

    @property
    def path(self) -> str:
        return "/"

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        # connectrpc fails on a header that is not UTF-8. None that matters is more than ASCII.
        scope["headers"] = [header for header in scope["headers"] if header[1].isascii()]
        _current.set(call := _Call(self._dispatcher, receive, send))
        await self(scope, call.receive, call.send)
