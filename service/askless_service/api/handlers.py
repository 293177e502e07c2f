"""The gRPC handlers."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial
from typing import Any, NoReturn

import grpc
from google.rpc import status_pb2
from grpc_health.v1 import health
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from askless.v1 import elicitation_pb2 as pb
from askless_service.api import heavy_calls
from askless_service.api.access import Caller
from askless_service.api.codecs import BINARY
from askless_service.api.dispatch import Dispatcher
from askless_service.api.errors import Failure, UnauthenticatedError
from askless_service.api.methods import METHODS, SERVICES, Rpc
from askless_service.app.records import slices
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import BusyError, InvalidError

_Call = grpc.aio.ServicerContext[bytes, bytes]
# A session's id, and what came of an answer in it.
_Answered = tuple[str, pb.AnswerResponse | Failure]
_Reply = asyncio.Task[_Answered]
_Work = Callable[[], Coroutine[Any, Any, _Answered]]
_ANSWER, _NEXT_QUERY = METHODS["Answer"], METHODS["NextQuery"]

# The answers of one stream that are served at once. Flow control holds back the rest.
_STREAM_WINDOW = 64


def _authorization(call: _Call) -> str:
    for key, value in call.invocation_metadata() or ():
        if key == "authorization":
            return str(value)
    return ""


async def _abort(call: _Call, failure: Failure) -> NoReturn:
    status = status_pb2.Status(code=failure.code.value[0], message=failure.message)
    for detail in failure.details():
        status.details.add().Pack(detail)
    trailer = (("grpc-status-details-bin", status.SerializeToString()),)
    await call.abort(failure.code, failure.message, trailer)


def _unary(dispatcher: Dispatcher, method: Rpc) -> Any:
    """gRPC would read a unary request before any handler ran, so it is read as a stream of one."""

    async def handle(_: AsyncIterator[bytes], call: _Call) -> bytes:
        try:
            caller = await dispatcher.admit(method, _authorization(call))
            if not isinstance(raw := await call.read(), bytes):
                raise Failure(InvalidError("request", "is missing"))
            return await dispatcher.reply(method, raw, caller)
        except Failure as failure:
            await _abort(call, failure)

    return grpc.stream_unary_rpc_method_handler(handle)


class AnswerStreams:
    """Serves each stream's answers side by side, and replies in the order of the requests."""

    def __init__(self, dispatcher: Dispatcher, most: int) -> None:
        self._dispatcher, self._most, self._draining = dispatcher, most, False
        # Each open stream's reader: those with keys, and those with session tokens.
        self._readers: tuple[set[asyncio.Task[None]], ...] = (set(), set())

    def drain(self) -> None:
        """Ends every stream with UNAVAILABLE, once the answers that it has read are replied to."""
        self._draining = True
        for reader in set().union(*self._readers):
            reader.cancel()

    async def handle(self, requests: AsyncIterator[bytes], call: _Call) -> None:
        try:
            caller = await self._dispatcher.admit(_ANSWER, _authorization(call))
        except Failure as failure:
            await _abort(call, failure)
        readers = self._readers[bool(caller.session_id)]
        if len(readers) >= self._most:
            error = BusyError("OVERLOADED", "The service has too many streams open.")
            await _abort(call, self._dispatcher.failure(_ANSWER, error))
        # One session has one pending question, so its token gains nothing from a wider window.
        width = 1 if caller.session_id else _STREAM_WINDOW
        window, replies = asyncio.Semaphore(width), asyncio.Queue[list[_Reply] | None]()

        async def read() -> None:
            async for raw in requests:
                group = []
                for work in await self._unpack(raw, caller, width):
                    await window.acquire()
                    group.append(asyncio.create_task(work()))
                replies.put_nowait(group)

        readers.add(reader := asyncio.create_task(read()))
        reader.add_done_callback(lambda _: replies.put_nowait(None))
        try:
            while group := await replies.get():
                await call.write(await _together([await reply for reply in group]))
                for _ in group:
                    window.release()
        finally:
            readers.discard(reader)
            reader.cancel()
        if self._draining:
            await call.abort(grpc.StatusCode.UNAVAILABLE, "The service is shutting down.")

    async def _unpack(self, raw: bytes, caller: Caller, most: int) -> list[_Work]:
        """What makes each of a request's replies."""
        try:
            limits.check_size("request", len(raw), limits.TOKEN_REQUEST_BYTES, "bytes")
            request = await heavy_calls.read(
                pb.StreamAnswersRequest, heavy_calls.Unread(raw, BINARY)
            )
            limits.check_size("more", len(request.more), most - 1, "further answers")
        except InvalidError as error:
            return [partial(_refused_whole, self._dispatcher.failure(_ANSWER, error))]
        answers = [request.answer, *request.more]
        return [partial(self._answer, one, caller, len(raw) // len(answers)) for one in answers]

    async def _answer(self, request: pb.AnswerRequest, caller: Caller, size: int) -> _Answered:
        try:
            response = await self._dispatcher.run(_ANSWER, request, caller, size)
        except Failure as failure:
            return request.session_id, failure
        return request.session_id, response


async def _refused_whole(failure: Failure) -> _Answered:
    return "", failure


async def _together(answered: list[_Answered]) -> bytes:
    """The one message that replies to these answers."""
    if any(heavy_calls.is_long(outcome) for _, outcome in answered):
        return await asyncio.to_thread(lambda: slices.serialised(_joined(answered)))
    return _joined(answered).SerializeToString()


def _joined(answered: list[_Answered]) -> pb.StreamAnswersResponse:
    first = pb.StreamAnswersResponse()
    for at, (session_id, outcome) in enumerate(answered):
        reply = first.more.add() if at else first
        reply.session_id = session_id
        if isinstance(outcome, Failure):
            field = outcome.violation.field if outcome.violation else ""
            said = {"message": outcome.message, "reason": outcome.reason, "field": field}
            reply.refusal.CopyFrom(pb.Refusal(code=outcome.code.value[0], **said))
        else:
            reply.session.CopyFrom(outcome.session)
    return first


def add_handlers(server: grpc.aio.Server, dispatcher: Dispatcher, streams: AnswerStreams) -> None:
    streaming: Any = grpc.stream_stream_rpc_method_handler(streams.handle)
    for service in SERVICES:
        handlers = {
            method.name: _unary(dispatcher, METHODS[method.name])
            if method.name in METHODS
            else streaming
            for method in service.methods
        }
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service.full_name, handlers)]
        )
    names = [
        *(service.full_name for service in SERVICES),
        health.SERVICE_NAME,
        reflection.SERVICE_NAME,
    ]
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(
        _Reflection(dispatcher, names), server
    )


class _Reflection:
    """Reflection for those who have credentials, where the service has keys."""

    def __init__(self, dispatcher: Dispatcher, names: list[str]) -> None:
        self._dispatcher, self._servicer = dispatcher, reflection.aio.ReflectionServicer(names)

    async def ServerReflectionInfo(self, requests: Any, call: _Call) -> AsyncIterator[Any]:
        try:
            caller = await self._dispatcher.admit(_NEXT_QUERY, _authorization(call))
            if caller.session_id:
                # Its session may have ended since it was first admitted.
                request = pb.NextQueryRequest(session_id=caller.session_id)
                await self._dispatcher.run(_NEXT_QUERY, request, caller, 0)
        except Failure as failure:
            unknown = UnauthenticatedError("BAD_CREDENTIALS", "The session token is not known.")
            made_up = failure.code == grpc.StatusCode.NOT_FOUND
            await _abort(call, Failure(unknown) if made_up else failure)
        async for response in self._servicer.ServerReflectionInfo(requests, call):
            yield response
