"""Keys, tokens, TLS and what reaches the log."""

import json
import subprocess
import sys

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from askless import AsklessError, AsyncClient, Client, Ranking
from askless.errors import error_of_call
from askless.testing import local_service
from askless.v1 import elicitation_pb2 as pb
from askless.v1.elicitation_pb2_grpc import ElicitationServiceStub
from askless_service.api.access import TOKEN_BURST
from askless_service.api.logs import start_logging
from askless_service.api.methods import METHODS
from tests.service.voters import complete, ids, prefers, refused


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = tmp_path_factory.mktemp("keys") / "keys"
    keys.write_bytes(b"\xef\xbb\xbffrom-file\r\n\r\n")
    flags = ["--api-key", "old,new", "--api-key-file", str(keys), "--session-key", "web"]
    with local_service(*flags) as address, Client(address, key="new") as admin:
        admin.create_poll("poll", list("abcd"))
        yield address


def allowed(address, key):
    """The RPCs that get past the access check. Empty requests then fail in other ways."""
    passed = set()
    with Client(address, key=key) as client:
        for name, method in METHODS.items():
            try:
                client.call(method.request_type())
            except AsklessError as error:
                if error.code.name in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
                    continue
            passed.add(name)
    return passed


def test_each_key_may_call_what_it_should_and_no_more(keyed):
    for key in ("old", "new", "from-file"):
        assert allowed(keyed, key) == set(METHODS)
    sessions = {"StartSession", "NextQuery", "Answer", "Undo", "FinishSession", "DeleteSession"}
    assert allowed(keyed, "web") == sessions
    for key in ("", "wrong", "old,new", "st.malformed"):
        assert allowed(keyed, key) == set()


async def test_a_token_continues_one_session_over_either_transport(keyed):
    with Client(keyed, key="web") as web:
        mine, theirs = web.start_session("poll"), web.start_session("poll")
    assert allowed(keyed, theirs.session_token) == {"NextQuery", "Answer", "Undo", "FinishSession"}
    async with AsyncClient(keyed, key=mine.session_token) as app:
        with refused("PERMISSION_DENIED", "NOT_THIS_SESSION"):
            await app.answer(theirs.session, ids(theirs.session.query)[0])
        session = await app.answer(mine.session, ids(mine.session.query)[0])
        with refused("PERMISSION_DENIED", "NOT_THIS_SESSION"):
            await app.delete_session(session.id)
        with refused("INVALID_ARGUMENT", "request"):
            await app.finish_session(session, Ranking(alternative_ids=["x" * 600_000]))
    async with AsyncClient(keyed) as nobody:
        with refused("UNAUTHENTICATED", "BAD_CREDENTIALS"):
            await nobody.answer(session, ids(session.query)[0])
    with Client(keyed, key=mine.session_token) as app:
        assert complete(app, session, prefers("abcd")).exact


def test_a_token_alone_names_its_session(keyed):
    with Client(keyed, key="web") as web:
        started = web.start_session("poll")
    with Client(keyed, key=started.session_token) as app:
        session = app.next_query("")
        assert session == started.session
        answered = app.call(pb.AnswerRequest(query_id=session.query.id, tie=True)).session
        assert (answered.id, answered.questions_answered) == (session.id, 1)
        with refused("PERMISSION_DENIED", "NOT_THIS_SESSION"):
            app.delete_session("")


def test_a_session_id_is_not_its_token(keyed):
    with Client(keyed, key="web") as web:
        session = web.start_session("poll").session
    for guess in (session.id, f"st.{session.id}", f"st.{session.id}AAAA"):
        with Client(keyed, key=guess) as app, pytest.raises(AsklessError) as failure:
            app.next_query(session.id)
        assert failure.value.code.name in ("UNAUTHENTICATED", "NOT_FOUND")


def test_a_tokens_rate_is_bounded_and_others_go_on(keyed):
    with Client(keyed, key="web") as web, grpc.insecure_channel(keyed) as channel:
        greedy, calm = web.start_session("poll"), web.start_session("poll")

        def ask(started):
            request = pb.NextQueryRequest(session_id=started.session.id)
            header = [("authorization", f"Bearer {started.session_token}")]
            return ElicitationServiceStub(channel).NextQuery.future(request, metadata=header)

        calls = [ask(greedy) for _ in range(3 * TOKEN_BURST)]
        codes = [call.code().name for call in calls]
        assert {error_of_call(call).reason for call in calls if call.exception()} == {
            "RATE_LIMITED"
        }
        assert set(codes) == {"OK", "RESOURCE_EXHAUSTED"}
        assert codes.count("OK") >= TOKEN_BURST
        assert ask(calm).result().session.query == calm.session.query


def test_health_needs_no_key_but_reflection_does(keyed):
    with grpc.insecure_channel(keyed) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert reply.status == reply.SERVING
        with pytest.raises(grpc.RpcError) as failure:
            ProtoReflectionDescriptorDatabase(channel).get_services()
        assert failure.value.code().name == "UNAUTHENTICATED"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--host", "0.0.0.0"], "needs an --api-key"),
        (["--host", "0.0.0.0", "--api-key", " "], "is empty"),
        (["--session-key", "web"], "without an --api-key"),
        (["--tls-cert", __file__], "both --tls-cert and --tls-key"),
        (["--tls-cert", __file__, "--tls-key", __file__], "must be PEM"),
    ],
)
def test_an_unsafe_or_broken_setting_stops_the_start(tmp_path, flags, message):
    command = [sys.executable, "-m", "askless_service", "serve", "--port", "0"]
    run = subprocess.run(
        [*command, "--data-dir", tmp_path, *flags], capture_output=True, text=True, timeout=90
    )
    assert run.returncode
    assert message in run.stderr


def test_mutual_tls_admits_only_the_authoritys_clients(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "own.pem"
    )
    own, ca = str(tmp_path / "own.pem"), str(tmp_path / "ca.pem")

    def credentials(issuer):
        leaf = issuer and issuer.issue_cert("backend.example")
        pair = (leaf.private_key_pem.bytes(), leaf.cert_chain_pems[0].bytes()) if leaf else ()
        return grpc.ssl_channel_credentials(authority.cert_pem.bytes(), *pair)

    with local_service("--tls-cert", own, "--tls-key", own, "--tls-client-ca", ca) as address:
        with Client(address, credentials=credentials(authority)) as client:
            assert client.list_polls() == []
        for wrong in (None, credentials(None), credentials(trustme.CA())):
            with (
                Client(address, credentials=wrong, timeout=0.5) as client,
                pytest.raises(AsklessError) as failure,
            ):
                client.list_polls()
            assert failure.value.code.name in ("UNAVAILABLE", "DEADLINE_EXCEEDED")


def test_a_logged_failure_has_its_place_but_not_its_text():
    script = f"""
from {start_logging.__module__} import start_logging
from askless_service.api.errors import Failure
start_logging(as_json=True)
try:
    {{}}[input()]
except KeyError as error:
    print(Failure(error).message)
"""
    run = subprocess.run(
        [sys.executable, "-c", script], input="my-vote", capture_output=True, text=True
    )
    line = json.loads(run.stderr)
    assert (line["level"], line["exception"].split()[0]) == ("ERROR", "KeyError")
    assert "line 6" in line["exception"]
    assert "my-vote" not in run.stdout + run.stderr


def test_a_session_key_cannot_ask_about_a_decision(keyed):
    with Client(keyed, key="web") as web, refused("PERMISSION_DENIED", "DECISIONS_NOT_ALLOWED"):
        web.start_session("poll", "ann", decision_id="any")
