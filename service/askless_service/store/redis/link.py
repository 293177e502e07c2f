"""A connection to one server, which is made again when it breaks."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import hiredis
from redis import exceptions
from redis.asyncio.connection import AbstractConnection

from askless_service.store.base import StoreError
from askless_service.store.redis.errors import store_error
from askless_service.store.redis.url import Address, Login

CONNECT_SECONDS = 2.0
# A server that takes this long over a pipeline is given up. It must exceed primary.WAIT_SECONDS.
REPLY_SECONDS = 5.0
# Once a server has failed, callers wait only this long for the attempt to reach it again.
_PATIENCE_SECONDS = 0.1
# After packing this much of a pipeline, it sends that and leaves the event loop a turn.
_PART_BYTES = 2**19

Command = tuple[str | bytes | int, ...]
# Its stub has a tuple of one where it means any length.
_pack: Callable[[Any], bytes] = hiredis.pack_command


class Link:
    """For one caller at a time. Nothing is ever sent twice."""

    def __init__(self, address: Address, login: Login) -> None:
        self._address, self._login = address, login
        self._connection: AbstractConnection | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._failure = ""

    async def is_open(self) -> bool:
        """False also if the server has hung up since the last exchange."""
        if self._connection:
            with suppress(exceptions.ConnectionError):
                if not await self._connection.can_read():
                    return True
            await self.close()
        return False

    async def open(self) -> None:
        if not self._connecting or self._connecting.done():
            self._connecting = asyncio.create_task(self._connect())
        await asyncio.wait([self._connecting], timeout=_PATIENCE_SECONDS if self._failure else None)
        if not self._connection:
            raise StoreError(self._failure)

    async def exchange(self, commands: Sequence[Command]) -> list[Any]:
        """The reply to each command, which may be a ResponseError. The link must be open."""
        assert self._connection
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                return await _pipeline(self._connection, commands)
        except (exceptions.RedisError, TimeoutError) as error:
            await self.close()
            failure = store_error(error, self._address)
            # A connection that merely broke says little of the server, which gets a full try.
            self._failure = str(failure) if isinstance(error, TimeoutError) else ""
            raise failure from None

    async def close(self) -> None:
        if self._connecting:
            self._connecting.cancel()
        connection, self._connection = self._connection, None
        if connection:
            await connection.disconnect(nowait=True)

    async def _connect(self) -> None:
        connection = self._login.connection(self._address)
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                # The system accepts connections for a server that hangs.
                await connection.send_command("PING")
                await connection.read_response()
            self._connection, self._failure = connection, ""
        except (exceptions.RedisError, TimeoutError) as error:
            await connection.disconnect(nowait=True)
            self._failure = str(store_error(error, self._address))


async def _pipeline(connection: AbstractConnection, commands: Sequence[Command]) -> list[Any]:
    # redis-py would first pass each argument through Python.
    packed, size = list[bytes](), 0
    for command in commands:
        if size > _PART_BYTES:
            await connection.send_packed_command(b"".join(packed), check_health=False)
            await asyncio.sleep(0)
            packed, size = [], 0
        packed.append(_pack(command))
        size += len(packed[-1])
    await connection.send_packed_command(b"".join(packed), check_health=False)
    replies = []
    for _ in commands:
        try:
            replies.append(await connection.read_response())
        except exceptions.ResponseError as refusal:
            replies.append(refusal)
    return replies
