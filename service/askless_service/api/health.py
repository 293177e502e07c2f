"""gRPC's health service, which follows the store."""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from askless_service.api.methods import SERVICES
from askless_service.app.runtime import metrics
from askless_service.store.base import Store, StoreError, StoreFullError

_HEALTH_SECONDS = 1
# Anyone may ask, and gRPC would hold a request of the largest size for each of them.
_MOST_READING = 2

_log = logging.getLogger(__name__)


class Health:
    """Says SERVING for as long as the store does its part.

    A full store does: it still serves reads, and the erasures and deletions that make room.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._servicer = store, health.aio.HealthServicer()
        self._serving: bool | None = None
        self._reading, self._full = 0, False

    def add_to(self, server: grpc.aio.Server) -> None:
        write = HealthCheckResponse.SerializeToString
        handlers: dict[str, Any] = {
            "Check": grpc.stream_unary_rpc_method_handler(self._check, None, write),
            "Watch": grpc.stream_stream_rpc_method_handler(self._watch, None, write),
        }
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(health.SERVICE_NAME, handlers)]
        )

    async def update(self) -> None:
        problem, full, states = "", False, HealthCheckResponse
        try:
            await self._store.check()
        except StoreError as error:
            problem, full = str(error), isinstance(error, StoreFullError)
        serving = full or not problem
        if (self._serving, self._full) == (serving, full):
            return
        if problem or self._serving is not None:
            _log.warning("%s", problem or "The store is back.")
        self._serving, self._full = serving, full
        metrics.STORE_FULL.set(full)
        for name in ("", *(service.full_name for service in SERVICES)):
            await self._servicer.set(name, states.SERVING if serving else states.NOT_SERVING)

    def is_serving(self) -> bool:
        return bool(self._serving)

    async def stop(self) -> None:
        self._serving = False
        await self._servicer.enter_graceful_shutdown()

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_HEALTH_SECONDS)
            await self.update()

    async def _check(self, requests: AsyncIterator[bytes], call: Any) -> Any:
        return await self._servicer.Check(await self._read(requests, call), call)

    async def _watch(self, requests: AsyncIterator[bytes], call: Any) -> None:
        await self._servicer.Watch(await self._read(requests, call), call)

    async def _read(self, requests: AsyncIterator[bytes], call: Any) -> Any:
        """The request. Past the bound it is taken to be for all services, which fare alike."""
        if self._reading >= _MOST_READING:
            return HealthCheckRequest()
        self._reading += 1
        try:
            return HealthCheckRequest.FromString(await anext(requests, b""))
        except DecodeError:
            await call.abort(grpc.StatusCode.INVALID_ARGUMENT, "This is no HealthCheckRequest.")
        finally:
            self._reading -= 1
