"""The gRPC server, from warming up to draining."""

import asyncio
import ipaddress
import logging
import signal
import socket
from collections.abc import Callable
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from askless_service.api import access
from askless_service.api.errors import failure_of
from askless_service.api.methods import METHODS, SERVICES, Method
from askless_service.app import limits
from askless_service.app.context import Context
from askless_service.app.refits import run_refits
from askless_service.engine.warm_up import warm_up
from askless_service.store.base import StoreError
from askless_service.store.location import Location

_DRAIN_SECONDS = 10
_HEALTH_SECONDS = 1
_OPTIONS = [
    # Otherwise a second server on a used port would silently take some of its calls.
    ("grpc.so_reuseport", 0),
    # Above the service's own limit, so that a request past that gets a message that names it.
    ("grpc.max_receive_message_length", 2 * limits.REQUEST_BYTES),
]

_log = logging.getLogger(__name__)


class StartError(Exception):
    """The server cannot start as configured."""


def _handler(context: Context, method: Method) -> "grpc.RpcMethodHandler[bytes, bytes]":
    async def handle(raw: bytes, call: grpc.aio.ServicerContext[bytes, bytes]) -> bytes:
        try:
            header = next(
                (v for k, v in call.invocation_metadata() or () if k == "authorization"), ""
            )
            response = await access.call(context, method, method.parse(raw), str(header))
            return response.SerializeToString()
        except Exception as error:
            code, status = failure_of(error)
        details = (("grpc-status-details-bin", status.SerializeToString()),)
        await call.abort(code, status.message, details)

    return grpc.unary_unary_rpc_method_handler(handle)


def _check_loopback(host: str) -> None:
    try:
        addresses = [found[4][0] for found in socket.getaddrinfo(host, None)]
    except socket.gaierror:
        raise StartError(f"Cannot find the host {host!r}.") from None
    if not all(ipaddress.ip_address(address).is_loopback for address in addresses):
        raise StartError(f"The service has no authentication, so it will not listen on {host}.")


async def _follow_store(context: Context, status: Any) -> None:
    """Health says SERVING for as long as the store does its part."""
    names, last = ["", *(service.full_name for service in SERVICES)], None
    while True:
        try:
            await context.store.check()
            now = health_pb2.HealthCheckResponse.SERVING
        except StoreError as error:
            now = health_pb2.HealthCheckResponse.NOT_SERVING
            if now != last:
                _log.error("%s", error)
        for name in names if now != last else ():
            await status.set(name, now)
        last = now
        await asyncio.sleep(_HEALTH_SECONDS)


async def serve(location: Location, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Serves until SIGTERM or SIGINT, then lets calls finish. `ready` is told the address."""
    _check_loopback(host)
    context = Context(location)
    try:
        await context.store.check()
        await _serve(context, f"[{host}]" if ":" in host else host, port, ready)
    finally:
        await context.close()


async def _serve(context: Context, host: str, port: int, ready: Callable[[str], None]) -> None:
    server = grpc.aio.server(options=_OPTIONS)
    for service in SERVICES:
        handlers = {m.name: _handler(context, METHODS[m.name]) for m in service.methods}
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service.full_name, handlers)]
        )
    status = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    names = [service.full_name for service in SERVICES]
    reflection.enable_server_reflection(
        [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    try:
        port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        raise StartError(f"Cannot listen on {host}:{port}. Is it in use?") from None
    warm_up()
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    await server.start()
    async with asyncio.TaskGroup() as tasks:
        chores = [
            tasks.create_task(c) for c in (_follow_store(context, status), run_refits(context))
        ]
        ready(f"{host}:{port}")
        await stop.wait()
        for chore in chores:
            chore.cancel()
    await status.enter_graceful_shutdown()
    await server.stop(_DRAIN_SECONDS)
