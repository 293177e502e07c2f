"""The blocking and the asyncio client."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from types import MethodType
from typing import Any, Generic, ParamSpec, Self, TypeVar, get_args, overload

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from askless import operations
from askless.channels import Options, open_channel
from askless.errors import AsklessError, error_of_call
from askless.events import PAUSE_SECONDS, EventFeed
from askless.names import Id, id_text
from askless.operations import Steps
from askless.streaming import AnswerStream
from askless.v1 import decision_pb2, elicitation_pb2, poll_pb2
from askless.v1.ballot_pb2 import Ballot

DEFAULT_ADDRESS = "127.0.0.1:50051"

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_METHODS = {
    method.input_type.full_name: method
    for module in (elicitation_pb2, poll_pb2, decision_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
    if not method.client_streaming
}
# These may read every ballot of a poll, so they get this many times the usual deadline.
_SLOWER_BY = 20
_SLOW = {
    "FitPrior",
    "GetPrior",
    "Tally",
    "Decide",
    "GetDecision",
    "CommitImport",
    "DeletePoll",
    "DeleteVoter",
}
# A call's wait is added to its deadline, up to this. The service refuses far shorter ones.
_LONGEST_WAIT = 3600


class _Operation(Generic[_Parameters, _Result]):
    """Makes an operation a plain method of Client, and a coroutine method of AsyncClient."""

    def __init__(self, steps: Callable[_Parameters, Steps[_Result]]) -> None:
        def blocking(client: "Client", /, *args: Any, **kwargs: Any) -> _Result:
            return client._run(steps(*args, **kwargs))

        async def awaited(client: "AsyncClient", /, *args: Any, **kwargs: Any) -> _Result:
            return await client._run(steps(*args, **kwargs))

        self._steps = steps
        self._blocking, self._awaited = self._described(blocking), self._described(awaited)

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[_Parameters, _Result]: ...

    @overload
    def __get__(
        self, client: "AsyncClient", owner: type
    ) -> Callable[_Parameters, Coroutine[Any, Any, _Result]]: ...

    def __get__(self, client: "Client | AsyncClient | None", owner: type) -> Callable[..., Any]:
        method = self._awaited if issubclass(owner, AsyncClient) else self._blocking
        return method if client is None else MethodType(method, client)

    def _described(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """The method with the operation's name, docstring and signature, for `help`."""
        signature = inspect.signature(self._steps)
        own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        *_, result = get_args(signature.return_annotation)
        method.__name__ = method.__qualname__ = self._steps.__name__
        method.__doc__ = self._steps.__doc__
        method.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [own, *signature.parameters.values()], return_annotation=result
        )
        return method


class _Base:
    _grpc: Any

    create_poll = _Operation(operations.create_poll)
    get_poll = _Operation(operations.get_poll)
    list_polls = _Operation(operations.list_polls)
    update_poll = _Operation(operations.update_poll)
    add_alternatives = _Operation(operations.add_alternatives)
    close_poll = _Operation(operations.close_poll)
    delete_poll = _Operation(operations.delete_poll)
    add_ballots = _Operation(operations.add_ballots)
    list_ballots = _Operation(operations.list_ballots)
    list_sessions = _Operation(operations.list_sessions)
    list_events = _Operation(operations.list_events)
    get_prior = _Operation(operations.get_prior)
    fit_prior = _Operation(operations.fit_prior)
    get_voter = _Operation(operations.get_voter)
    list_voters = _Operation(operations.list_voters)
    set_voter_model = _Operation(operations.set_voter_model)
    delete_voter = _Operation(operations.delete_voter)
    rank = _Operation(operations.rank)
    start_session = _Operation(operations.start_session)
    next_query = _Operation(operations.next_query)
    answer = _Operation(operations.answer)
    undo = _Operation(operations.undo)
    finish_session = _Operation(operations.finish_session)
    delete_session = _Operation(operations.delete_session)
    tally = _Operation(operations.tally)
    decide = _Operation(operations.decide)
    get_decision = _Operation(operations.get_decision)
    list_decisions = _Operation(operations.list_decisions)

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        key: str = "",
        credentials: grpc.ChannelCredentials | None = None,
        timeout: float = 30.0,
        options: Options = (),
    ) -> None:
        """`key` is an API key or a session token, and `credentials` turn TLS on.

        `timeout` is each call's deadline in seconds, retries included. `options` are gRPC's
        channel arguments, which replace the client's own of the same name.
        """
        self._channel = open_channel(self._grpc, address, credentials, options)
        self._metadata = (("authorization", f"Bearer {key}"),) if key else ()
        self._timeout = timeout
        self._stubs = {
            name: self._channel.unary_unary(
                f"/{method.containing_service.full_name}/{method.name}",
                GetMessageClass(method.input_type).SerializeToString,
                GetMessageClass(method.output_type).FromString,
            )
            for name, method in _METHODS.items()
        }

    def _send(self, request: Message) -> Any:
        name = request.DESCRIPTOR.full_name
        timeout = self._timeout * (_SLOWER_BY if _METHODS[name].name in _SLOW else 1)
        if (
            isinstance(request, poll_pb2.ListEventsRequest)
            and 0 < request.wait_seconds < _LONGEST_WAIT
        ):
            timeout += request.wait_seconds
        return self._stubs[name](request, timeout=timeout, metadata=self._metadata)


class Client(_Base):
    """A connection to the service, which threads can share. Failures raise AsklessError."""

    _grpc = grpc

    def call(self, request: Message) -> Any:
        """Sends any request of askless.v1 to its RPC, and returns the response."""
        try:
            return self._send(request)
        except grpc.RpcError as error:
            raise error_of_call(error) from None

    def each_ballot(
        self, poll_id: Id, *, include_unfinished: bool = False, include_answers: bool = False
    ) -> Iterator[Ballot]:
        """The ballots of `list_ballots`, fetched a page at a time."""
        request = poll_pb2.ListBallotsRequest(
            poll_id=id_text(poll_id),
            page_size=2000,
            include_unfinished=include_unfinished,
            include_answers=include_answers,
        )
        return self._each(request, "ballots")

    def each_voter(self, poll_id: Id) -> Iterator[poll_pb2.VoterSummary]:
        """The voters of `list_voters`, fetched a page at a time."""
        request = poll_pb2.ListVotersRequest(poll_id=id_text(poll_id), page_size=1000)
        return self._each(request, "voters")

    def _each(self, request: Any, field: str) -> Iterator[Any]:
        while True:
            page = self.call(request)
            yield from getattr(page, field)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def each_event(
        self, poll_id: Id, cursor: str = "", *, follow: bool = False
    ) -> Iterator[poll_pb2.Event]:
        """A poll's events in order: from its first, from "now", or after an event's `cursor`.

        With `follow` it goes on to wait for new ones, through any outage, for ever.
        """
        feed = EventFeed(poll_id, cursor, follow)
        while not feed.ended:
            try:
                page = self.call(feed.request)
            except AsklessError as error:
                feed.outlast(error)
                time.sleep(PAUSE_SECONDS)
            else:
                yield from feed.take(page)

    def _run(self, steps: Steps[_Result]) -> _Result:
        reply = None
        while True:
            try:
                step = steps.send(reply)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            reply = step() if callable(step) else self.call(step)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Base):
    """Client for asyncio: the same methods, awaited. `rank` takes a coroutine function too.

    The answers of all its sessions share one stream, which costs the service less.
    """

    _grpc = grpc.aio
    _answers: AnswerStream | None = None

    async def call(self, request: Message) -> Any:
        """Sends any request of askless.v1 to its RPC, and returns the response."""
        if isinstance(request, elicitation_pb2.AnswerRequest):
            if self._answers is None or not self._answers.usable:
                self._answers = AnswerStream(self._channel, self._metadata)
            if response := await self._answers.send(request, self._timeout):
                return response
        try:
            return await self._send(request)
        except grpc.RpcError as error:
            raise error_of_call(error) from None

    async def each_event(
        self, poll_id: Id, cursor: str = "", *, follow: bool = False
    ) -> AsyncIterator[poll_pb2.Event]:
        """`Client.each_event`, for `async for`."""
        feed = EventFeed(poll_id, cursor, follow)
        while not feed.ended:
            try:
                page = await self.call(feed.request)
            except AsklessError as error:
                feed.outlast(error)
                await asyncio.sleep(PAUSE_SECONDS)
            else:
                for event in feed.take(page):
                    yield event

    async def _run(self, steps: Steps[_Result]) -> _Result:
        reply = None
        while True:
            try:
                step = steps.send(reply)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            reply = step() if callable(step) else self.call(step)
            if inspect.isawaitable(reply):
                reply = await reply

    async def close(self) -> None:
        if self._answers:
            self._answers.end()
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
