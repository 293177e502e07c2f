"""The way from any transport to a handler: access, limits, load shedding, metrics and errors."""

import asyncio
import time
from typing import Any

from cachetools import LRUCache

from askless_service.api import heavy_calls
from askless_service.api.access import Access, Caller
from askless_service.api.codecs import BINARY, Codec
from askless_service.api.config import Config
from askless_service.api.errors import Failure
from askless_service.api.heavy_calls import Unread
from askless_service.api.methods import METHODS, Rpc
from askless_service.api.prefixes import confined
from askless_service.app.runtime import limits, metrics
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.errors import BusyError, InvalidError
from askless_service.app.sessions.state import open_session

# Bounds the memory of requests under way. Small ones are let in past it, so that voting goes on.
_MOST_BYTES_IN_FLIGHT = 8 * limits.REQUEST_BYTES
# While other answers are under way, one waits up to this long for more to join it.
_GATHER_SECONDS = 0.002
# About 10 MiB. A token that is forgotten costs one more read of its session.
_MOST_REAL_TOKENS = 40_000


def _overloaded() -> BusyError:
    return BusyError("OVERLOADED", "The service has too many calls under way.")


class Dispatcher:
    def __init__(self, context: Context, config: Config) -> None:
        self._context, self._access, self._most_calls = context, Access(config), config.max_calls
        # Calls with keys and calls with session tokens are counted apart, so that a flood from
        # the public cannot shut out the backends.
        self._calls, self._bytes, self._answers = [0, 0], 0, 0
        self._real_tokens = LRUCache[str, bool](_MOST_REAL_TOKENS)
        self._loop, self._gathered = asyncio.get_running_loop(), list[asyncio.Future[None]]()
        self._latencies = {name: metrics.LATENCY.labels(name) for name in METHODS}

    async def call(self, method: Rpc, raw: bytes, caller: Caller) -> Any:
        """The response to a serialised request, from this process. Raises Failure."""
        try:
            limits.check_size("request", len(raw), caller.request_bytes, "bytes")
            request = BINARY.read(method.request_type, raw)
        except InvalidError as error:
            raise self.failure(method, error) from None
        response = await self.run(method, request, caller, len(raw))
        return method.response_type.FromString(response) if type(response) is bytes else response

    async def reply(self, method: Rpc, raw: bytes, caller: Caller, codec: Codec = BINARY) -> bytes:
        """The same, serialised, and from a worker process if it is heavy. Raises Failure."""
        try:
            if method.name == "Answer" and len(raw) <= codec.inline_bytes:
                request = codec.read(method.request_type, raw)
            else:
                limits.check_size("request", len(raw), caller.request_bytes, "bytes")
                request = Unread(raw, codec)
                if caller.session_id:
                    request = await heavy_calls.read(method.request_type, request)
        except InvalidError as error:
            raise self.failure(method, error) from None
        reply: bytes = await self.run(method, request, caller, len(raw), codec)
        return reply

    def identify(self, method: Rpc, authorization: str) -> Caller:
        try:
            return self._access.identify(authorization)
        except Exception as error:
            raise self.failure(method, error) from None

    async def admit(self, method: Rpc, authorization: str) -> Caller:
        """The caller, if their headers give them the right to send a request. Raises Failure."""
        caller = self.identify(method, authorization)
        try:
            caller.check(method.name, caller.session_id)
            if caller.session_id and not self._real_tokens.get(caller.session_id):
                await self._check_token(caller)
        except Exception as error:
            raise self.failure(method, error) from None
        return caller

    async def _check_token(self, caller: Caller) -> None:
        """Anyone can make up a well-formed token. Only a real one has a session."""
        if self._calls[True] >= self._most_calls:
            raise _overloaded()
        self._calls[True] += 1
        try:
            await open_session(self._context, caller.session_id, caller.role)
        finally:
            self._calls[True] -= 1
        self._real_tokens[caller.session_id] = True

    async def run(
        self, method: Rpc, request: Any, caller: Caller, size: int, codec: Codec | None = None
    ) -> Any:
        """The response to `size` bytes of request, written by any `codec`. Raises Failure."""
        began, by_token = time.perf_counter(), bool(caller.session_id)
        is_answer = method.name == "Answer"
        self._calls[by_token] += 1
        self._bytes += size
        self._answers += is_answer
        try:
            caller.check(method.name, getattr(request, "session_id", "") or caller.session_id)
            too_large = size > limits.TOKEN_REQUEST_BYTES and self._bytes > _MOST_BYTES_IN_FLIGHT
            # Waiting calls have a limit of their own, so that they cannot shut out the rest.
            waiting = 0 if by_token else self._context.watches.calls
            if self._calls[by_token] - waiting > self._most_calls or too_large:
                raise _overloaded()
            if isinstance(request, Unread):
                return await heavy_calls.serve(self._context, method, request, caller)
            if caller.prefix:
                request = await confined(self._context, request, caller.prefix)
            if is_answer and self._answers > 1:
                await self._gather()
            if by_token:
                self._access.charge(caller.session_id)
                request.session_id = caller.session_id
            response: Any = await heavy_calls.handled(self._context, method, request, caller.role)
            if codec is BINARY and not heavy_calls.is_long(response):
                return response.SerializeToString()
            if codec:
                return await heavy_calls.written(self._context, method, response, codec)
            return response
        except Exception as error:
            raise self.failure(method, error) from None
        finally:
            self._calls[by_token] -= 1
            self._bytes -= size
            self._answers -= is_answer
            self._latencies[method.name].observe(time.perf_counter() - began)

    def _gather(self) -> asyncio.Future[None]:
        """Answers that run back to back share one store write, and take far less CPU each."""
        if not self._gathered:
            self._loop.call_later(_GATHER_SECONDS, self._release)
        self._gathered.append(turn := self._loop.create_future())
        return turn

    def _release(self) -> None:
        for turn in self._gathered:
            if not turn.cancelled():
                turn.set_result(None)
        self._gathered.clear()

    def failure(self, method: Rpc, error: Exception) -> Failure:
        failure = Failure(error)
        metrics.ERRORS.labels(method.name, failure.code.name).inc()
        return failure
