"""What comes before a call over HTTP: which web pages may make it, and the health path."""

import ipaddress
import re
from collections.abc import Callable, Sequence
from typing import Any

from askless_service.api.config import Config, StartError
from askless_service.api.dispatch import Dispatcher
from askless_service.api.web_calls import Calls, Receive, Scope, Send

_Headers = Sequence[tuple[bytes, bytes]]

_ORIGIN = re.compile(r"\*|[a-z][a-z\d+.-]*://([\w.-]+|\[[\da-f:]+\])(:\d+)?", re.ASCII)
_GRPC = re.compile(rb"application/grpc(?!-web)", re.IGNORECASE)
_VARY = (b"vary", b"origin")
_EXPOSE = (b"access-control-expose-headers", b"grpc-status, grpc-message, grpc-status-details-bin")
_PREFLIGHT = [
    (b"access-control-allow-methods", b"POST"),
    # The wildcard leaves out this one header.
    (b"access-control-allow-headers", b"authorization, *"),
    (b"access-control-max-age", b"7200"),
]


def _origins(config: Config) -> set[bytes]:
    """As a browser would send them."""
    origins = {origin.lower().removesuffix("/") for origin in config.cors_origins}
    for origin in origins:
        if not _ORIGIN.fullmatch(origin):
            raise StartError(f"--cors-origin {origin!r} should look like https://app.example.org.")
    if "*" in origins and not config.api_keys:
        raise StartError("--cors-origin '*' needs an --api-key, or any web page could do anything.")
    return {re.sub(r"^(http:.*):80$|^(https:.*):443$", r"\1\2", one).encode() for one in origins}


async def _reply(send: Send, status: int, text: str, headers: _Headers = ()) -> None:
    headers = [(b"content-type", b"text/plain"), *headers]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": text.encode()})


def _adding(send: Send, headers: _Headers) -> Send:
    async def send_with_headers(event: dict[str, Any]) -> None:
        if event["type"] == "http.response.start":
            event["headers"] = [*event["headers"], *headers]
        await send(event)

    return send_with_headers


class Front:
    """An ASGI application.

    Where there are keys, a page gains nothing by reaching the service, as it has none. Where there
    are none, whoever reaches the service may do anything, so the browser's headers must decide.
    """

    def __init__(
        self, dispatcher: Dispatcher, config: Config, is_serving: Callable[[], bool]
    ) -> None:
        self._calls, self._is_serving = Calls(dispatcher), is_serving
        self._origins, self._keyless = _origins(config), not config.api_keys
        self._names = {"localhost", config.host.lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        origin = headers.get(b"origin", b"")
        named = origin and not self._origins.isdisjoint((origin, b"*"))
        if named:
            send = _adding(send, [(b"access-control-allow-origin", origin), _VARY, _EXPOSE])
        preflight = scope["method"] == "OPTIONS"
        if self._keyless and not self._is_own(headers.get(b"host", b"")):
            await _reply(send, 403, "A service without an --api-key answers only to localhost.\n")
        elif origin and not named and (self._keyless or preflight):
            await _reply(send, 403, "This origin is not one that --cors-origin names.\n")
        elif preflight:
            await _reply(send, 200, "", _PREFLIGHT)
        elif scope["path"] == "/health":
            healthy = self._is_serving()
            await _reply(send, *((200, "SERVING\n") if healthy else (503, "NOT_SERVING\n")))
        elif any(name == b"content-type" and _GRPC.match(kind) for name, kind in scope["headers"]):
            await _reply(send, 415, "gRPC has a port of its own. Use Connect or gRPC-Web here.\n")
        else:
            await self._calls.serve(scope, receive, send)

    def _is_own(self, host: bytes) -> bool:
        """Someone else's DNS can point a name at this machine, but it cannot so move an address."""
        name = re.sub(r":\d*$", "", host.decode("latin-1").lower()).strip("[]")
        try:
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
