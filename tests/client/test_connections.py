"""The clients behind NATs, load balancers and proxies."""

import asyncio
import subprocess
import sys

import grpc
import pytest

from askless import AsklessError, AsyncClient, Client, channels, streaming
from askless.errors import error_of_call
from askless.testing import local_service
from askless.v1.poll_pb2 import ListPollsRequest
from askless.v1.poll_pb2_grpc import PollServiceStub
from tests.client.relay import Relay
from tests.servers import eventually
from tests.service.voters import prefers, spelt


@pytest.fixture(scope="module")
def address():
    with local_service() as address:
        yield address


@pytest.fixture
def relay(address):
    with Relay(address) as relay:
        yield relay


def test_a_call_outlives_a_connection_that_a_nat_forgot(relay, monkeypatch):
    monkeypatch.setattr(channels, "PING_SECONDS", 0.2)
    monkeypatch.setattr(channels, "PONG_SECONDS", 1)
    with Client(relay.address) as client:
        assert client.list_polls() == []
        relay.forget()
        assert client.list_polls() == []


async def test_so_does_an_answer_on_the_asyncio_clients_stream(relay, monkeypatch):
    monkeypatch.setattr(channels, "PING_SECONDS", 0.2)
    monkeypatch.setattr(channels, "PONG_SECONDS", 1)
    async with AsyncClient(relay.address) as client:
        session = (await client.start_session(alternatives=list("abcd"))).session
        session = await client.answer(session, prefers("dbca")(session.query))
        relay.forget()
        session = await client.answer(session, prefers("dbca")(session.query))
        assert (session.questions_answered, len(relay.sent)) == (2, 2)


def test_an_idle_client_may_ping_as_often_as_it_likes(relay):
    """gRPC sends one ping a second at most, and by default a server hangs up at the third."""
    ping_bytes = 17
    options = {"grpc.keepalive_time_ms": 20}
    with channels.open_channel(grpc, relay.address, None, options) as channel:
        # Old releases of grpcio read no reply to a ping unless something waits on the channel.
        channel.subscribe(lambda _: None)
        PollServiceStub(channel).ListPolls(ListPollsRequest())
        ((connection, before),) = relay.sent.items()
        eventually(lambda: relay.sent[connection] >= before + 4 * ping_bytes, 30)
        PollServiceStub(channel).ListPolls(ListPollsRequest())
        assert list(relay.sent) == [connection]


def test_options_replace_the_clients_own(address):
    with (
        Client(address, options=[("grpc.max_receive_message_length", 1)], timeout=1) as client,
        pytest.raises(AsklessError, match=r"larger than max|DEADLINE"),
    ):
        client.start_session(alternatives=list("ab"))


async def test_the_asyncio_client_takes_options_too(address):
    async with AsyncClient(address, options={"grpc.max_send_message_length": 1}, timeout=1) as one:
        with pytest.raises(AsklessError, match=r"larger than max|DEADLINE"):
            await one.start_session(alternatives=list("ab"))


async def test_calls_and_answers_move_to_new_connections_and_none_fails(monkeypatch):
    monkeypatch.setattr(streaming, "STREAM_SECONDS", 0.1)
    with local_service("--connection-age", "1") as address, Relay(address) as relay:
        async with AsyncClient(relay.address) as client, asyncio.timeout(60):

            async def vote_until(connections):
                while len(relay.sent) < connections:
                    done = await client.rank(prefers("dbca"), alternatives=list("abcd"))
                    assert spelt(done.ranking) == "dbca"
                    await asyncio.sleep(0.02)

            await asyncio.gather(vote_until(3), vote_until(3))
            session = (await client.start_session(alternatives=list("ab"))).session
            first, before = next(iter(relay.sent.items()))
            await client.answer(session, "a")
            assert relay.sent[first] == before


@pytest.mark.parametrize("variable", ["grpc_proxy", "https_proxy", "http_proxy"])
def test_a_proxy_is_not_asked_for_this_machine(address, relay, variable, monkeypatch):
    monkeypatch.setenv(variable, f"http://{relay.address}")
    for name in ("no_proxy", "no_grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    port = address.rpartition(":")[2]
    for target in (address, f"localhost:{port}", f"dns:///LocalHost:{port}", f"ipv4:{address}"):
        with Client(target, timeout=10) as client:
            assert client.list_polls() == []
    if variable == "https_proxy":
        health = [sys.executable, "-m", "askless_service", "health", "--server", address]
        assert subprocess.check_output(health, text=True) == "SERVING\n"
    assert not relay.sent


@pytest.mark.parametrize(
    ("target", "direct"),
    [
        ("[::1]:1", True),
        ("::1", True),
        ("0.0.0.0:1", True),
        ("[::]:1", True),
        ("127.9.9.9", True),
        ("ipv6:[::1]:1", True),
        ("dns:localhost:1", True),
        ("askless.example:1", False),
        ("localhost.example:1", False),
        ("dns://127.0.0.1/askless.example:1", False),
        ("192.0.2.1:1", False),
    ],
)
def test_other_machines_are_left_to_the_proxy(target, direct):
    assert dict(channels.channel_options(target))["grpc.enable_http_proxy"] == (not direct)


def test_thousands_of_calls_at_once_are_served_or_told_to_retry(address):
    with grpc.insecure_channel(address) as channel:
        stub = PollServiceStub(channel)
        stub.ListPolls(ListPollsRequest())
        calls = [stub.ListPolls.future(ListPollsRequest()) for _ in range(4000)]
        errors = [error_of_call(call) for call in calls if call.exception()]
    assert {error.reason or error.code for error in errors} <= {"OVERLOADED"}
