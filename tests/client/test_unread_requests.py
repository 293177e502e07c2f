"""Whoever may not call cannot make the service take in a large request."""

import threading
from contextlib import ExitStack

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from askless import Client
from askless.errors import error_of_call
from askless.testing import local_service
from tests.client.relay import Relay
from tests.servers import eventually
from tests.service.voters import refused

LARGE = 30 * 2**20
MADE_UP_TOKEN = f"st.p{'A' * 20}.{'A' * 20}"


@pytest.fixture(scope="module")
def address():
    with local_service("--api-key", "backend", "--session-key", "web") as address:
        yield address


@pytest.mark.parametrize(
    ("key", "method", "reason"),
    [
        ("wrong", "PollService/AddBallots", "BAD_CREDENTIALS"),
        ("web", "PollService/AddBallots", "SESSIONS_ONLY"),
        (MADE_UP_TOKEN, "PollService/AddBallots", "NOT_THIS_SESSION"),
        (MADE_UP_TOKEN, "ElicitationService/Answer", "SESSION_NOT_FOUND"),
        (MADE_UP_TOKEN, "ElicitationService/StreamAnswers", "SESSION_NOT_FOUND"),
    ],
)
def test_a_call_is_refused_by_its_headers(address, key, method, reason):
    header, go_on = [("authorization", f"Bearer {key}")], threading.Event()
    with Relay(address) as relay, grpc.insecure_channel(relay.address) as channel:
        path = f"/askless.v1.{method}"
        unsent = channel.stream_unary(path).future(iter(go_on.wait, True), 30, header)
        assert error_of_call(unsent).reason == reason
        go_on.set()
        large = channel.unary_unary(path).future(bytes(LARGE), 30, header)
        assert error_of_call(large).reason == reason
        # Flow control lets some megabytes through before any refusal can arrive.
        assert sum(relay.sent.values()) < LARGE / 2


def test_a_call_without_a_request_is_refused(address):
    with grpc.insecure_channel(address) as channel:
        call = channel.stream_unary("/askless.v1.PollService/ListPolls")
        empty = call.future(iter(()), 30, [("authorization", "Bearer backend")])
        assert error_of_call(empty).field == "request"


def test_a_token_whose_session_was_deleted_is_told_so(address):
    with Client(address, key="web") as web:
        started = web.start_session(alternatives=list("abc"))
        with Client(address, key=started.session_token) as app:
            assert app.next_query(started.session.id).query == started.session.query
            web.delete_session(started.session.id)
            with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
                app.next_query(started.session.id)


def test_few_health_requests_are_read_at_once_and_probes_still_get_their_answer(address):
    go_on = threading.Event()
    with grpc.insecure_channel(address) as channel, ExitStack() as stack:
        stack.callback(go_on.set)
        health, check = HealthStub(channel), channel.stream_unary("/grpc.health.v1.Health/Check")
        assert health.Check.future(HealthCheckRequest(service="other")).code().name == "NOT_FOUND"
        assert next(health.Watch(HealthCheckRequest())).status == HealthCheckResponse.SERVING
        assert check.future(iter([b"\xff"])).code().name == "INVALID_ARGUMENT"
        unsent = [check.future(iter(go_on.wait, True)) for _ in range(10)]
        eventually(lambda: sum(call.done() for call in unsent) == 8)
        assert health.Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
