"""Runs the service in this process, or in several that share its ports."""

import logging
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import uvloop
from prometheus_client import REGISTRY, CollectorRegistry, multiprocess, start_http_server

from askless_service.api.config import Config, StartError
from askless_service.api.logs import start_logging
from askless_service.app.runtime.worker_process import SPAWN, depend_on_parent
from askless_service.store.base import StoreError

_log = logging.getLogger(__name__)


def run(config: Config, ready: Callable[[Config], None]) -> None:
    """Serves until SIGTERM or SIGINT. `ready` is told the ports once calls can be made."""
    config.check()
    start_logging(config.json_logs)
    with ExitStack() as stack:
        if config.metrics_port is not None:
            config = replace(
                config, metrics_port=_serve_all_metrics(config, config.metrics_port, stack)
            )
        if config.workers == 1:
            _serve(config, ready)
            return
        config = replace(config, port=_reserve(config, config.port, stack))
        if config.http_port is not None:
            config = replace(config, http_port=_reserve(config, config.http_port, stack))
        _supervise(config, ready)


def _serve(config: Config, ready: Callable[[Config], None]) -> None:
    # A process that only supervises does without gRPC and the engine's kernels.
    from askless_service.api.server import serve

    uvloop.run(serve(config, ready))


def _serve_all_metrics(config: Config, port: int, stack: ExitStack) -> int:
    """The port that serves the metrics of all serving processes together."""
    registry = REGISTRY
    if config.workers > 1:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="askless-metrics-"))
        os.environ["PROMETHEUS_MULTIPROC_DIR"], registry = folder, CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return serve_metrics(config, port, registry)


def serve_metrics(config: Config, port: int, registry: CollectorRegistry = REGISTRY) -> int:
    """The port on which a thread now serves Prometheus's metrics. Raises StartError."""
    try:
        return start_http_server(port, config.host, registry)[0].server_port
    except OSError as error:
        raise StartError(f"Cannot listen on {config.address(port)}: {error.strerror}.") from None


def _reserve(config: Config, port: int, stack: ExitStack) -> int:
    """Fails if anything has the port, and otherwise holds it for the workers to share."""
    held = stack.enter_context(config.bind(port))
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return int(held.getsockname()[1])


def _work(config: Config, report: Connection) -> None:
    """Reports None once it serves, or why it cannot."""
    depend_on_parent()
    start_logging(config.json_logs)
    try:
        _serve(config, lambda _: report.send(None))
    except (StartError, StoreError) as error:
        report.send(str(error))


def _start(config: Config, workers: list[BaseProcess]) -> Connection:
    reading, writing = SPAWN.Pipe(duplex=False)
    workers.append(SPAWN.Process(target=_work, args=(config, writing)))
    workers[-1].start()
    writing.close()
    return reading


def _await_start(report: Connection) -> None:
    with report:
        try:
            problem = report.recv()
        except EOFError:
            problem = "A worker ended as it started."
    if problem:
        raise StartError(problem)


def _supervise(config: Config, ready: Callable[[Config], None]) -> None:
    """Replaces any worker that dies. If one cannot start, the whole service ends."""
    workers: list[BaseProcess] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())
    try:
        for report in [_start(config, workers) for _ in range(config.workers)]:
            _await_start(report)
        ready(config)
        while True:
            wait([worker.sentinel for worker in workers])
            for dead in [worker for worker in workers if not worker.is_alive()]:
                _log.error("A worker ended with code %s. Starting another.", dead.exitcode)
                workers.remove(dead)
                _await_start(_start(config, workers))
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()
