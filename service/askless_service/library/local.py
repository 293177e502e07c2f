"""The whole service inside the caller's process, behind the usual client."""

import asyncio
import tempfile
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from google.protobuf.message import Message
from grpc import StatusCode

from askless import AsklessError, Client
from askless_service.api.config import Config
from askless_service.api.dispatch import Dispatcher
from askless_service.api.errors import Failure
from askless_service.api.methods import METHODS
from askless_service.app.priors.refits import run_refits
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.workers import Workers
from askless_service.store.base import StoreError
from askless_service.store.location import Location

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")

_METHODS = {method.request_type: method for method in METHODS.values()}
# As often as a server checks its store, which is when the store does its upkeep.
_UPKEEP_SECONDS = 1


class _ThreadWorkers(Workers):
    async def run(self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        return await asyncio.to_thread(job, *arguments)


class _Service:
    """Has a thread and an event loop of its own, so that the caller may be running another."""

    def __init__(self, location: Location) -> None:
        started = Future[None]()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(location, started)), name="askless", daemon=True
        )
        self._thread.start()
        started.result()

    async def _serve(self, location: Location, started: Future[None]) -> None:
        try:
            context = Context(location, workers=_ThreadWorkers())
        except Exception as error:
            started.set_exception(error)
            return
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
        await asyncio.wait(unfinished)
        await context.close()

    def call(self, request: Message) -> Message:
        method = _METHODS[type(request)]
        serving = self._dispatcher.call(method, request.SerializeToString(), "")
        pending = asyncio.run_coroutine_threadsafe(serving, self._loop)
        try:
            response: Message = pending.result()
        finally:
            # As when the caller presses Ctrl-C.
            pending.cancel()
        return response

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        if threading.current_thread() is not self._thread:
            self._thread.join()


class LocalClient(Client):
    """A client whose calls are served in this process. Threads can share it."""

    def __init__(self, data_dir: Path | None = None) -> None:
        with ExitStack() as stack:
            folder = data_dir or stack.enter_context(tempfile.TemporaryDirectory(prefix="askless-"))
            self._service = _Service(Location(Path(folder).absolute()))
            stack.callback(self._service.stop)
            self._close = weakref.finalize(self, stack.pop_all().close)

    def call(self, request: Message) -> Any:
        if not self._close.alive:
            raise ValueError("The client is closed.")
        try:
            return self._service.call(request)
        except Failure as failure:
            field = failure.violation.field if failure.violation else ""
            error = AsklessError(failure.code, failure.message, failure.reason, field)
            # What a server would only log is the caller's own to see.
            raise error from (failure.__context__ if failure.code == StatusCode.INTERNAL else None)

    def close(self) -> None:
        self._close()
