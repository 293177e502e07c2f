"""Sends concurrent operations together, so that they share one round trip or one disk flush."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

_Operation = TypeVar("_Operation")
_Result = TypeVar("_Result")


class Batcher(Generic[_Operation, _Result]):
    """Whatever is submitted while one group is under way forms the next group.

    `run` returns a result or an exception for each operation. If it raises, they all fail.
    """

    def __init__(
        self, run: Callable[[list[_Operation]], Awaitable[Sequence[_Result | Exception]]]
    ) -> None:
        self._run = run
        self._waiting: list[tuple[_Operation, asyncio.Future[_Result]]] = []
        self._task: asyncio.Task[None] | None = None

    @property
    def idle(self) -> bool:
        return self._task is None

    def submit(self, operation: _Operation) -> asyncio.Future[_Result]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[_Result] = loop.create_future()
        self._waiting.append((operation, future))
        if self._task is None:
            self._task = loop.create_task(self._work())
        return future

    async def drain(self) -> None:
        if self._task:
            await asyncio.shield(self._task)

    async def _work(self) -> None:
        try:
            while group := [pair for pair in self._waiting if not pair[1].cancelled()]:
                self._waiting = []
                try:
                    results = await self._run([operation for operation, _ in group])
                except Exception as error:
                    results = [error] * len(group)
                for (_, future), result in zip(group, results, strict=True):
                    if future.cancelled():
                        continue
                    if isinstance(result, Exception):
                        future.set_exception(result)
                    else:
                        future.set_result(result)
        finally:
            self._waiting, self._task = [], None
