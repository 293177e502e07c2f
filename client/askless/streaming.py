"""Many sessions' answers over one StreamAnswers call."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import grpc

from askless.errors import CODES, AsklessError
from askless.v1 import elicitation_pb2 as pb
from askless.v1.elicitation_pb2_grpc import ElicitationServiceStub

_WORTH_RETRYING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)
# Answers that are waiting travel in one message. Half the service's window keeps two under way.
_MORE = 31
# A stream stays on its connection, even one that the service has asked its clients to leave.
STREAM_SECONDS = 60


class AnswerStream:
    """Replies come in the order of the requests. Once it is not `usable`, open another."""

    def __init__(self, channel: Any, metadata: tuple[tuple[str, str], ...]) -> None:
        self.usable = True
        # None ends them.
        self._requests = asyncio.Queue[pb.AnswerRequest | None]()
        self._waiting = deque[asyncio.Future[pb.StreamAnswersResponse | None]]()
        self._group_sizes = deque[int]()
        stub: Any = ElicitationServiceStub(channel)
        self._call = stub.StreamAnswers(self._outgoing(), metadata=metadata)
        self._reader = asyncio.create_task(self._read())
        self._expiry = asyncio.get_running_loop().call_later(STREAM_SECONDS, self._retire)

    async def send(self, request: pb.AnswerRequest, seconds: float) -> pb.AnswerResponse | None:
        """None means that the answer should be sent again by itself, which is always safe."""
        loop = asyncio.get_running_loop()
        self._waiting.append(pending := loop.create_future())
        self._requests.put_nowait(request)
        # A stream that stalls is given up early enough for the answer to go another way.
        timer = loop.call_later(seconds / 3, self.end)
        try:
            reply = await pending
        finally:
            timer.cancel()
        if reply is None or CODES[reply.refusal.code] in _WORTH_RETRYING:
            return None
        if (refusal := reply.refusal).code:
            raise AsklessError(CODES[refusal.code], refusal.message, refusal.reason, refusal.field)
        return pb.AnswerResponse(session=reply.session)

    def end(self) -> None:
        self._call.cancel()
        self._expiry.cancel()
        while not self._requests.empty():
            self._requests.get_nowait()
        # gRPC leaves `_outgoing` waiting if the service ended the call first.
        self._retire()
        while self._waiting:
            self._deliver(None)

    def _retire(self) -> None:
        """Takes no more answers. The service ends the call once it has replied to those sent."""
        self.usable = False
        self._requests.put_nowait(None)

    async def _outgoing(self) -> AsyncIterator[pb.StreamAnswersRequest]:
        while (first := await self._requests.get()) is not None:
            # The None of a retired stream stays in the queue.
            waiting = self._requests.qsize() - (not self.usable)
            more: list[Any] = [self._requests.get_nowait() for _ in range(min(waiting, _MORE))]
            self._group_sizes.append(1 + len(more))
            yield pb.StreamAnswersRequest(answer=first, more=more)

    async def _read(self) -> None:
        try:
            with suppress(grpc.RpcError):
                async for reply in self._call:
                    size, replies = self._group_sizes.popleft(), [reply, *reply.more]
                    # A request that was refused whole leaves its answers to go one by one.
                    for one in replies if len(replies) == size else [None] * size:
                        self._deliver(one)
        finally:
            self.end()

    def _deliver(self, reply: pb.StreamAnswersResponse | None) -> None:
        if self._waiting and not (pending := self._waiting.popleft()).done():
            pending.set_result(reply)
