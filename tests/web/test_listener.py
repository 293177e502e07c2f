"""Which pages may call, TLS, health, draining and the log."""

import socket
import ssl
import subprocess
from contextlib import suppress
from urllib.request import urlopen

import pytest
import trustme

from tests.servers import Server, eventually, free_port
from tests.web.harness import KEY, ORIGIN, path_of, reply_of, running, web_service

ALLOWED = "access-control-allow-origin"


@pytest.fixture(scope="module")
def keyless():
    with web_service("--cors-origin", "HTTPS://App.example.org:443/") as service:
        yield service


def preflight(service, origin):
    asked = {"origin": origin, "access_control_request_method": "POST"}
    return service.request("OPTIONS", path_of("Answer"), **asked)


def test_only_named_origins_may_read_replies(service, keyless):
    for one in (service, keyless):
        reply = preflight(one, ORIGIN)
        assert (reply.status, reply.headers[ALLOWED]) == (200, ORIGIN)
        assert "authorization" in reply.headers["access-control-allow-headers"]
        refused = one.call("GetPoll", {}, origin=ORIGIN)
        assert (refused.status, refused.headers[ALLOWED]) == (400, ORIGIN)
        for other in ("null", f"{ORIGIN}.example.com", f"{ORIGIN}:8443", "http://app.example.org"):
            assert preflight(one, other).status == 403
            assert ALLOWED not in one.call("ListPolls", {}, origin=other).headers


def test_a_page_elsewhere_cannot_reach_a_keyless_service(keyless):
    create = {"poll": {"id": "planted", "alternatives": [{"id": "a"}]}}
    rebound = f"elsewhere.example:{keyless.port}"
    for headers in [
        {"origin": "https://elsewhere.example"},
        {"origin": "null"},
        {"host": rebound},
        {"host": rebound, "origin": f"http://{rebound}"},
        {"host": "localhost.elsewhere.example"},
        {"host": "127.0.0.1.elsewhere.example"},
    ]:
        assert keyless.call("CreatePoll", create, **headers).status == 403
    for form in ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data"):
        assert keyless.call("CreatePoll", create, content_type=form).status == 415
    for host in ("localhost", f"LOCALHOST:{keyless.port}", f"[::1]:{keyless.port}"):
        assert keyless.call("ListPolls", {}, host=host).json == {}


def test_a_keyed_service_works_behind_a_proxy_of_any_name(service):
    named = {"host": "vote.example.org", "origin": "https://vote.example.org"}
    assert service.call("ListPolls", {}, **named).status == 200


@pytest.mark.parametrize(
    ("origin", "problem"), [("*", "needs an --api-key"), ("app.example.org", "should look like")]
)
def test_an_unsafe_or_malformed_origin_stops_the_start(tmp_path, origin, problem):
    flags = ["--port", 0, "--http-port", 0, "--data-dir", tmp_path, "--cors-origin", origin]
    with running("serve", *flags, stderr=subprocess.PIPE) as process:
        assert not process.stdout.readline()
        assert problem in process.stderr.read()
        assert process.wait() == 1


def test_headers_are_bounded(service):
    assert service.call("ListPolls", {}, cookie="x" * 30_000).status == 200
    with service.connect() as connection, suppress(ConnectionError):
        connection.request("GET", "/health", headers={"cookie": "x" * 2**20})
        assert reply_of(connection).status == 400


def test_mutual_tls(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        own := tmp_path / "own"
    )
    known, nameless, stranger = (ssl.create_default_context(cafile=ca) for _ in range(3))
    authority.issue_cert("backend.example.org").configure_cert(known)
    trustme.CA().issue_cert("backend.example.org").configure_cert(stranger)
    with web_service("--tls-cert", own, "--tls-key", own, "--tls-client-ca", ca) as service:
        assert service.call("ListPolls", {}, tls=known).status == 200
        for context in (nameless, stranger, None):
            with pytest.raises(OSError):
                service.call("ListPolls", {}, tls=context)


def test_health_follows_the_store(tmp_path):
    with Server(tmp_path) as redis, web_service("--redis-url", redis.url) as service:
        assert service.request("GET", "/health").body == b"SERVING\n"
        redis.kill()
        eventually(lambda: service.request("GET", "/health").status == 503)
        redis.start()
        eventually(lambda: service.request("GET", "/health").status == 200)


def test_calls_are_counted_drained_and_never_logged():
    port = free_port()
    flags = ["--api-key", KEY, "--metrics-port", port, "--cors-origin", "*"]

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", service.port))

    with web_service(*flags, stderr=subprocess.PIPE) as service:
        assert service.call("GetPoll", b"secret", origin=ORIGIN).headers[ALLOWED] == ORIGIN
        assert service.call("GetPoll", {}, "secret").status == 401
        assert service.call("GetPoll", {}, "secret\xff").status == 401
        with urlopen(f"http://127.0.0.1:{port}/metrics") as metrics:
            counted = [line for line in metrics.read().decode().splitlines() if "GetPoll" in line]
        for code in ("INVALID_ARGUMENT", "UNAUTHENTICATED"):
            assert any(code in line for line in counted)
        with service.begun("ListPolls", 2, expect="100-continue") as connection:
            assert connection.sock.recv(1, socket.MSG_PEEK)
            service.process.terminate()
            eventually(is_closed)
            connection.send(b"{}")
            assert reply_of(connection).status == 200
        log = service.process.stderr.read()
        assert service.process.wait() == 0
    assert not any(word in log for word in ("secret", KEY, "ERROR"))
