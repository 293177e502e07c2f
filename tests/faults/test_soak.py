"""Voters go on through two replicas while one thing after another breaks."""

import asyncio
import random
from collections import Counter
from contextlib import AsyncExitStack
from itertools import count

import grpc

from askless import AsklessError, AsyncClient, Client
from askless.errors import error_of_call
from askless.v1 import elicitation_pb2 as pb
from askless.v1.elicitation_pb2_grpc import ElicitationServiceStub
from askless.v1.poll_pb2 import EVENT_TYPE_BALLOT_CAST, EVENT_TYPE_POLL_CLOSED, EVENT_TYPE_REFIT
from askless_service.app.records import poll_space
from tests.faults.proxy import Proxy
from tests.faults.services import RECONNECTING, answer_to
from tests.servers import DURABLE, Cluster, eventually
from tests.service.voters import prefers, spelt

ALTERNATIVES = "abcdefg"
AT_ONCE, MOST_SECONDS = 24, 600
RETRYABLE = {"UNAVAILABLE", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED"}


class Crowd:
    """Each call goes to either replica, alone or on a stream, and is repeated until it succeeds."""

    def __init__(self, services):
        self.services, self.finished, self.failures = services, [], Counter()
        self._numbers, self._random, self._routes = count(), random.Random(0), []
        self._calls, self.followed = 0, [[] for _ in services]
        with Client(services[0].address) as client:
            client.create_poll("poll", list(ALTERNATIVES))

    async def vote_during(self, faults):
        """`faults` is a generator, run in a thread. Some voters finish after each of its steps."""

        def break_things():
            self._await_progress()
            for _ in faults:
                self._await_progress()

        async with AsyncExitStack() as stack, asyncio.timeout(MOST_SECONDS):
            for service in self.services:
                client = AsyncClient(service.address, timeout=2)
                channel = grpc.aio.insecure_channel(service.address, RECONNECTING)
                self._routes.append((await stack.enter_async_context(client)).call)
                self._routes.append(_unary(await stack.enter_async_context(channel)))
            followers = [
                asyncio.create_task(_follow(service, found))
                for service, found in zip(self.services, self.followed, strict=True)
            ]
            async with asyncio.TaskGroup() as tasks:
                breaking = tasks.create_task(asyncio.to_thread(break_things))
                for _ in range(AT_ONCE):
                    tasks.create_task(self._vote_until(breaking))
            await asyncio.to_thread(self._close)
            await asyncio.gather(*followers)

    def _close(self):
        for service in self.services:
            eventually(service.is_serving)
        with Client(self.services[0].address) as client:
            client.close_poll("poll")

    def check_ballots(self):
        with Client(self.services[0].address) as client:
            cast = [(one.voter_id, spelt(one.rankings[0])) for one in client.list_ballots("poll")]
            assert Counter(cast) == Counter(self.finished)
            assert client.get_poll("poll").ballot_count == len(self.finished)
            sessions = [(one.id, one.voter_id) for one in client.list_sessions("poll")]
            logged = list(client.each_event("poll"))
        casts = [one for one in logged if one.type == EVENT_TYPE_BALLOT_CAST]
        assert sorted((one.session_id, one.voter_id) for one in casts) == sorted(sessions)
        refits = [one.prior_version for one in logged if one.type == EVENT_TYPE_REFIT]
        assert refits == list(range(1, len(refits) + 1))
        for found in self.followed:
            assert found == logged[: len(found)] and len(found) > len(casts)
        assert self.failures["cancelled"] and self.failures["UNAVAILABLE"]

    def await_calls(self):
        enough = self._calls + AT_ONCE
        eventually(lambda: self._calls >= enough)

    def _await_progress(self):
        enough = len(self.finished) + AT_ONCE
        eventually(lambda: len(self.finished) >= enough)

    async def _vote_until(self, breaking):
        while not breaking.done():
            number = next(self._numbers)
            # Anonymous voters too, since a named one's second ballot would hide their first.
            voter_id = f"voter {number}" if number % 2 else ""
            order = "".join(self._random.sample(ALTERNATIVES, len(ALTERNATIVES)))
            start = pb.StartSessionRequest(
                poll_id="poll", voter_id=voter_id, request_id=str(number)
            )
            session = (await self._call(start)).session
            while session.HasField("query"):
                answered = session.questions_answered
                session = (await self._call(answer_to(session, prefers(order)))).session
                assert session.questions_answered == answered + 1
            assert spelt(session.ranking) == order
            self.finished.append((voter_id, order))

    async def _call(self, request):
        while True:
            await asyncio.sleep(0.01)
            self._calls += 1
            patience = self._random.random() * 0.003 if self._random.random() < 0.1 else None
            try:
                async with asyncio.timeout(patience):
                    return await self._random.choice(self._routes)(request)
            except TimeoutError:
                self.failures["cancelled"] += 1
            except AsklessError as error:
                assert error.code.name in RETRYABLE, error
                self.failures[error.code.name] += 1


async def _follow(service, found):
    """Collects events from one replica until the poll closes, whatever befalls it or the store."""
    async with AsyncClient(service.address, timeout=2) as client:
        async for event in client.each_event("poll", follow=True):
            found.append(event)
            if event.type == EVENT_TYPE_POLL_CLOSED:
                return


def _unary(channel):
    stub = ElicitationServiceStub(channel)

    async def call(request):
        method = getattr(stub, request.DESCRIPTOR.name.removesuffix("Request"))
        try:
            return await method(request, timeout=30)
        except grpc.RpcError as error:
            raise error_of_call(error) from None

    return call


async def test_on_one_redis(redis, serve):
    def faults():
        turns = count()
        proxy.on_commit = lambda: next(turns) % 7
        yield
        for service in services:
            yield service.restart()
            yield redis.admin.script_flush()
            redis.kill()
            yield redis.start()
        proxy.on_commit = lambda: True

    with Proxy(redis) as proxy:
        crowd = Crowd(services := serve(proxy.url, 2))
        await crowd.vote_during(faults())
        crowd.check_ballots()


async def test_on_a_cluster(tmp_path, serve):
    def faults():
        space = poll_space("poll")
        dead = cluster.fail_over(space)
        yield services[0].restart()
        dead.start()
        yield cluster.settle()
        for _ in range(2):
            # No session can start while the poll's keys are on both sides, but calls go on.
            for _ in cluster.move(space):
                crowd.await_calls()
            yield cluster.settle()
        yield [node.admin.script_flush() for node in cluster.nodes]
        owner = cluster.owner(space)
        owner.kill()
        yield owner.start()
        yield services[1].restart()

    with Cluster(tmp_path, *DURABLE, replicas=True) as cluster:
        crowd = Crowd(services := serve(cluster.url, 2))
        await crowd.vote_during(faults())
        crowd.check_ballots()
