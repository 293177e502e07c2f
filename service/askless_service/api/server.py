"""One serving process, from warming up to draining."""

import asyncio
import gc
import logging
import signal
import ssl
import sys
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any

import grpc

from askless_service.api.config import DRAIN_SECONDS, Config, StartError
from askless_service.api.dispatch import Dispatcher
from askless_service.api.handlers import AnswerStreams, add_handlers
from askless_service.api.health import Health
from askless_service.app.priors.refits import run_refits
from askless_service.app.runtime import limits
from askless_service.app.runtime.context import Context
from askless_service.engine.warm_up import warm_up
from askless_service.store.base import StoreFullError

# gRPC's "no limit".
_UNLIMITED = 2**31 - 1
# How long a thread may keep the event loop waiting, which an answer suffers about ten times over.
# Python's default is 5 ms.
_SWITCH_SECONDS = 0.0005

_log = logging.getLogger(__name__)


def stop_signal() -> asyncio.Event:
    """An event that SIGTERM and SIGINT set."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def serve(config: Config, ready: Callable[[Config], None]) -> None:
    """Serves until SIGTERM or SIGINT, then lets calls finish. `ready` is told the ports."""
    async with AsyncExitStack() as stack:
        context = Context(config.location)
        stack.push_async_callback(context.close)
        with suppress(StoreFullError):
            await context.store.check()
        web = await stack.enter_async_context(AsyncExitStack())
        dispatcher = Dispatcher(context, config)
        streams, status = AnswerStreams(dispatcher, config.max_calls), Health(context.store)
        server = grpc.aio.server(options=_options(config))
        add_handlers(server, dispatcher, streams)
        status.add_to(server)
        config = replace(config, port=_listen(server, config))
        if config.http_port is not None:
            http = stack.enter_context(config.bind(config.http_port, shared=config.workers > 1))
            config = replace(config, http_port=http.getsockname()[1])
        _warm_up()
        sys.setswitchinterval(_SWITCH_SECONDS)
        stop = stop_signal()
        await status.update()
        if config.http_port is not None:
            # Its libraries take a while to load, and most servers do without them.
            from askless_service.api.web import listening

            await web.enter_async_context(listening(dispatcher, config, http, status.is_serving))
        # What start-up made lives for good, so collections need not walk through it again.
        gc.freeze()
        await server.start()
        async with asyncio.TaskGroup() as tasks:
            chores = [tasks.create_task(status.follow())]
            chores += [tasks.create_task(run_refits(context))] if config.refits else []
            ready(config)
            await stop.wait()
            for chore in chores:
                chore.cancel()
        await status.stop()
        streams.drain()
        context.watches.drain()
        await asyncio.gather(server.stop(DRAIN_SECONDS), web.aclose())


def _warm_up() -> None:
    notice = "Compiling the engine. This takes up to a minute, the first time only."
    patience = threading.Timer(3, _log.warning, [notice])
    patience.start()
    try:
        warm_up()
    finally:
        patience.cancel()


def _options(config: Config) -> list[tuple[str, Any]]:
    return [
        # Otherwise a second server on a used port would silently take some of its calls.
        ("grpc.so_reuseport", int(config.workers > 1)),
        # Above the service's own limit, so that a request past that gets a message that names it.
        ("grpc.max_receive_message_length", limits.REQUEST_BYTES * 3 // 2),
        # gRPC would cancel calls once 1,000 wait their turn, or one has waited 30 s, and no client
        # repeats a cancelled call. The dispatcher sheds load instead, with a reason.
        ("grpc.server.max_pending_requests", _UNLIMITED),
        ("grpc.server.max_pending_requests_hard_limit", _UNLIMITED),
        ("grpc.server_max_unrequested_time_in_server", _UNLIMITED),
        # NATs remember an idle connection, and one whose peer has vanished is found and closed.
        ("grpc.keepalive_time_ms", 60_000),
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.max_pings_without_data", 0),
        # A ping costs less than a refused call, so a client may send as many as it likes.
        ("grpc.http2.max_ping_strikes", 0),
        # Calls and streams that are under way then go on for as long as they take.
        ("grpc.max_connection_age_ms", config.connection_age * 1000),
    ]


def _listen(server: grpc.aio.Server, config: Config) -> int:
    address = config.address(config.port)
    try:
        if not (config.tls_cert and config.tls_key):
            return server.add_insecure_port(address)
        # gRPC would report a bad certificate as a port that it cannot bind.
        ssl.create_default_context(
            ssl.Purpose.CLIENT_AUTH, cafile=config.tls_client_ca
        ).load_cert_chain(config.tls_cert, config.tls_key, password="")
        roots = config.tls_client_ca.read_bytes() if config.tls_client_ca else None
        pair = (config.tls_key.read_bytes(), config.tls_cert.read_bytes())
        return server.add_secure_port(
            address, grpc.ssl_server_credentials([pair], roots, bool(roots))
        )
    except OSError as error:
        raise StartError(
            f"Cannot use the TLS files, which must be PEM and match: {error}"
        ) from None
    except RuntimeError:
        raise StartError(f"Cannot listen on {address}. Is it in use?") from None
