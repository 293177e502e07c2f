"""The HTTP listener, for Connect and gRPC-Web, on the loop that serves gRPC."""

import asyncio
import os
import socket
import ssl
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import ClassVar

import httptools
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from askless_service.api.config import DRAIN_SECONDS, Config
from askless_service.api.dispatch import Dispatcher
from askless_service.api.web_front import Front

# Far more than any browser or proxy sends.
_HEADER_BYTES = 64 * 2**10
# Longer than the minute for which load balancers commonly keep a connection, so they close first.
_SILENT_SECONDS = 75
# Connections may take this share of the files that a process can open, which leaves the rest to
# gRPC and the store, and no more than this many, which bounds the memory for their headers.
_SHARE_OF_FILES, _MOST_CONNECTIONS = 0.75, 10_000


class _Connection(HttpToolsProtocol):
    """Left alone, uvicorn takes any number, with headers of any size, and waits for ever."""

    _header_bytes = 0
    # The process's open connections, the longest silent first.
    _open: ClassVar[OrderedDict["_Connection", None]] = OrderedDict()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_more()
        self._open[self] = None
        files = os.sysconf("SC_OPEN_MAX")
        if len(self._open) > min(_SHARE_OF_FILES * files, _MOST_CONNECTIONS):
            self._open.popitem(last=False)[0].transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._open.pop(self, None)
        super().connection_lost(exc)
        self._unset_keepalive_if_required()

    def data_received(self, data: bytes) -> None:
        if self in self._open:
            self._open.move_to_end(self)
        self._header_bytes += len(data)
        self._unset_keepalive_if_required()
        self._parse(data)
        if self._header_bytes > _HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The headers are too large.")
        elif not self.cycle or self.cycle.more_body or self.cycle.response_complete:
            self._await_more()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def _parse(self, data: bytes) -> None:
        """Ignores an offer to change protocols, such as `Upgrade: h2c`, as RFC 9110 allows.

        The parser would skip the body of such a request, so a new one reads it without the offer.
        """
        while True:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                if self.parser.get_method() == b"CONNECT":
                    break
                data = self._head_without_upgrade() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            except httptools.HttpParserError:
                break
        self.send_400_response("This is no HTTP/1.1 request. gRPC has a port of its own.")

    def _head_without_upgrade(self) -> bytes:
        version = self.parser.get_http_version().encode()
        start = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)
        fields = (b"%s: %s" % field for field in self.headers if field[0] != b"upgrade")
        return b"\r\n".join([start, *fields, b"", b""])

    def _await_more(self) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(_SILENT_SECONDS, self.transport.close)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.accepting = asyncio.get_running_loop().create_future()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are left to the process, which has gRPC to drain as well."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.accepting.set_result(None)


@asynccontextmanager
async def listening(
    dispatcher: Dispatcher, config: Config, bound: socket.socket, is_serving: Callable[[], bool]
) -> AsyncIterator[None]:
    """Accepts calls on the socket while the block runs, and then lets those under way finish."""
    settings = uvicorn.Config(
        Front(dispatcher, config, is_serving),
        http=_Connection,
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        log_config=None,
        # It warns of each malformed request, with which anyone could fill the log.
        log_level="error",
        access_log=False,
        timeout_keep_alive=_SILENT_SECONDS,
        limit_connection_max_age=config.connection_age,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        ssl_certfile=config.tls_cert,
        ssl_keyfile=config.tls_key,
        ssl_ca_certs=config.tls_client_ca,
        ssl_cert_reqs=ssl.CERT_REQUIRED if config.tls_client_ca else ssl.CERT_NONE,
    )
    server = _Server(settings)
    serving = asyncio.create_task(server.serve([bound]))
    try:
        await asyncio.wait([server.accepting, serving], return_when=asyncio.FIRST_COMPLETED)
        if serving.done():
            serving.result()
        yield
    finally:
        server.should_exit = True
        await serving
