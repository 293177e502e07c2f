"""The whole service inside the caller's process, behind the usual client."""

import asyncio
import threading
import weakref
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from google.protobuf.message import Message
from grpc import StatusCode

from askless import AsklessError, Client
from askless_service.api.config import Config
from askless_service.api.dispatch import Dispatcher
from askless_service.api.errors import Failure
from askless_service.api.methods import METHODS
from askless_service.app.priors.refits import run_refits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.workers import ThreadWorkers
from askless_service.store.base import StoreError
from askless_service.store.location import Location

_METHODS = {method.request_type: method for method in METHODS.values()}
# As often as a server checks its store, which is when the store does its upkeep.
_UPKEEP_SECONDS = 1


class _Service:
    """Has a thread and an event loop of its own, so that the caller may be running another."""

    def __init__(self, data_dir: Path | None) -> None:
        started = Future[None]()
        self.thread = threading.Thread(
            target=self._run, args=(data_dir, started), name="askless", daemon=True
        )
        self.thread.start()
        started.result()

    def _run(self, data_dir: Path | None, started: Future[None]) -> None:
        try:
            with nullcontext(data_dir) if data_dir else TemporaryDirectory("-askless") as folder:
                asyncio.run(self._serve(Location(Path(folder).absolute()), started))
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    async def _serve(self, location: Location, started: Future[None]) -> None:
        context = Context(location, workers=ThreadWorkers())
        self._dispatcher = Dispatcher(context, Config(location))
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        refits = asyncio.create_task(run_refits(context))
        started.set_result(None)
        while not self._stopping.is_set():
            with suppress(StoreError):
                await context.store.check()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _UPKEEP_SECONDS)
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        refits.cancel()
        context.watches.drain()
        await asyncio.wait(unfinished)
        await context.close()

    def call(self, request: Message) -> Message:
        method = _METHODS[type(request)]
        caller = self._dispatcher.identify(method, "")
        serving = self._dispatcher.call(method, request.SerializeToString(), caller)
        pending = asyncio.run_coroutine_threadsafe(serving, self._loop)
        try:
            response: Message = pending.result()
        finally:
            # As when the caller presses Ctrl-C.
            pending.cancel()
        return response

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)


class LocalClient(Client):
    """A client whose calls are served in this process. Threads can share it."""

    def __init__(self, data_dir: Path | None = None) -> None:
        self._service = _Service(data_dir)
        # It waits for nothing, as the garbage collector may run it on one of the service's threads.
        self._stop = weakref.finalize(self, self._service.stop)
        self._stop.atexit = False

    def call(self, request: Message) -> Any:
        if not self._stop.alive:
            raise ValueError("The client is closed.")
        try:
            return self._service.call(request)
        except Failure as failure:
            field = failure.violation.field if failure.violation else ""
            error = AsklessError(failure.code, failure.message, failure.reason, field)
            # What a server would only log is the caller's own to see.
            raise error from (failure.__context__ if failure.code == StatusCode.INTERNAL else None)

    def close(self) -> None:
        self._stop()
        self._service.thread.join()
