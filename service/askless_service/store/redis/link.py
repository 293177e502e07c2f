"""A connection to one server, which is made again when it breaks."""

import asyncio
import os
import ssl
from collections.abc import Callable
from typing import Any, cast

import hiredis

from askless_service.store.base import StoreError
from askless_service.store.redis.errors import Refusal, raise_refusals
from askless_service.store.redis.url import Address, Login

CONNECT_SECONDS = 2.0
# A server that neither takes nor sends a byte for this long is given up.
SILENCE_SECONDS = 5.0
# Once a server has failed, callers wait only this long for the attempt to reach it again.
_PATIENCE_SECONDS = 0.1

pack = cast(Callable[[tuple[str | bytes | int, ...]], bytes], hiredis.pack_command)


class _Connection(asyncio.Protocol):
    """Carries one pipeline at a time. Failures are OSErrors."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self._reader = hiredis.Reader(replyError=cast(Any, Refusal))
        self._replies: list[Any] = []
        self._wanted = self._reads = 0
        self._done: asyncio.Future[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail(exc if isinstance(exc, OSError) else ConnectionError("the connection closed"))

    def data_received(self, data: bytes) -> None:
        self._reads += 1
        self._reader.feed(data)
        try:
            while (reply := self._reader.gets()) is not False:
                self._replies.append(reply)
        except hiredis.ProtocolError:
            self._fail(ConnectionError("it does not speak Redis's protocol"))
        if len(self._replies) >= self._wanted and self._done and not self._done.done():
            self._done.set_result(None)

    async def exchange(self, commands: list[bytes]) -> list[Any]:
        self._replies, self._wanted = [], len(commands)
        self._done = asyncio.get_running_loop().create_future()
        self.transport.write(b"".join(commands))
        self._watch(None)
        try:
            await self._done
        except BaseException:
            # Replies that came later would be taken for those of the next pipeline.
            self.transport.abort()
            raise
        finally:
            self._timer.cancel()
        return self._replies

    def _watch(self, before: tuple[int, int] | None) -> None:
        progress = self._reads, self.transport.get_write_buffer_size()
        if progress == before:
            self._fail(TimeoutError())
        self._timer = asyncio.get_running_loop().call_later(SILENCE_SECONDS, self._watch, progress)

    def _fail(self, error: OSError) -> None:
        if self._done and not self._done.done():
            self._done.set_exception(error)


class Link:
    """For one caller at a time. Nothing is ever sent twice."""

    def __init__(self, address: Address, login: Login) -> None:
        self.address, self._login = address, login
        self._connection: _Connection | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._failure = ""

    @property
    def connected(self) -> bool:
        return self._connection is not None and not self._connection.transport.is_closing()

    async def exchange(self, commands: list[bytes]) -> list[Any]:
        """The reply to each packed command, which may be a Refusal."""
        if not self.connected:
            if not self._connecting or self._connecting.done():
                self._connecting = asyncio.create_task(self._connect())
            patience = _PATIENCE_SECONDS if self._failure else None
            await asyncio.wait([self._connecting], timeout=patience)
        if not (self._connection and self.connected):
            raise StoreError(self._failure or self._describe(ConnectionError("it hung up")))
        try:
            return await self._connection.exchange(commands)
        except OSError as error:
            # A connection that merely broke says little of the server, which gets a full try.
            self._failure = self._describe(error) if isinstance(error, TimeoutError) else ""
            raise StoreError(self._describe(error)) from None

    def disconnect(self) -> None:
        if self._connecting:
            self._connecting.cancel()
        if self._connection:
            self._connection.transport.abort()

    async def _connect(self) -> None:
        loop, login, (host, port) = asyncio.get_running_loop(), self._login, self.address
        greeting = [pack(("SELECT", login.database) if login.database else ("PING",))]
        if login.user or login.password:
            user = (login.user,) if login.user else ()
            greeting.insert(0, pack(("AUTH", *user, login.password)))
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                _, connection = await (
                    loop.create_connection(_Connection, host, port, ssl=login.tls)
                    if port
                    else loop.create_unix_connection(_Connection, host)
                )
                replies = await connection.exchange(greeting)
            raise_refusals(replies)
            self._connection, self._failure = connection, ""
        except StoreError as error:
            connection.transport.abort()
            self._failure = str(error)
        except (OSError, UnicodeError) as error:
            self._failure = self._describe(error)

    def _describe(self, error: Exception) -> str:
        host, port = self.address
        reason = str(error) or "it does not answer"
        if isinstance(error, ConnectionError) and error.errno:
            reason = os.strerror(error.errno)
        elif isinstance(error, ssl.SSLError):
            reason = f"TLS failed with {getattr(error, 'verify_message', error.reason)}"
        return f"Cannot reach Redis at {host}{f':{port}' if port else ''}: {reason}."
