"""One Redis: its URL, and what happens when it is wrong, down, hung or full."""

import asyncio
import re
import tempfile
import traceback
from pathlib import Path
from urllib.parse import quote

import pytest

from askless_service.store.base import Batch, ConflictError, StoreError, StoreFullError
from askless_service.store.overdraft import even_if_full
from askless_service.store.redis import link
from askless_service.store.redis.url import parse
from tests import servers
from tests.servers import DURABLE, LOGIN, PASSWORD, Server, Tls, free_port
from tests.store.waiting import recovered

COUNT = Batch(increments={b"n": 1})


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, *DURABLE) as server:
        yield server


def shown(failure):
    return "".join(traceback.format_exception(failure.value, limit=0))


def test_a_url_is_read():
    url = parse(
        "rediss+sentinel://me:p%2F@s:[s]@[::1],b:7/my%20name/2?sentinel_password=a+b&replicas=2"
    )
    assert (url.kind, url.addresses) == ("sentinel", [("::1", 26379), ("b", 7)])
    login = url.login.options
    assert (login["username"], login["password"], login["db"]) == ("me", "p/@s:[s]", 2)
    assert (url.name, url.replicas, url.sentinel_login.options["password"]) == ("my name", 2, "a+b")
    assert login["context"].check_hostname
    assert "p/@s" not in repr(url) + repr(url.login)
    assert parse("valkey://localhost").addresses == [("localhost", 6379)]


@pytest.mark.parametrize(
    "url",
    [
        "http://:hunter2@localhost",
        "redis://:hunter2",
        "redis://me:hunter2",
        "redis://me:1/hunter2@localhost",
        "redis://me:1?hunter2@localhost",
        "redis://me:hunter2#@localhost",
        "redis://:hunter2@localhost:99999",
        "redis://:hunter2@localhost,localhost",
        "redis://localhost?replicas=hunter2",
        "redis://localhost?ssl_ca_certs=hunter2",
        "rediss://localhost?ssl_ca_certs=hunter2",
        "rediss://localhost?ssl_cert_reqs=hunter2",
        "rediss://localhost?ssl_min_version=hunter2",
        "rediss://localhost?ssl_min_version=7",
        "rediss://localhost?ssl_ciphers=hunter2",
        "rediss://localhost?ssl_ca_data=hunter2",
        "rediss://localhost?ssl_include_verify_flags=hunter2",
        "redis://localhost?retry_on_timeout=true",
        "redis://localhost?db=-1",
        "redis://localhost?check_eviction=hunter2",
        "redis+sentinel://:hunter2@localhost",
        "redis+cluster://:hunter2@localhost/1",
    ],
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(StoreError, match="Redis URL") as failure:
        parse(url)
    assert "hunter2" not in shown(failure)


def test_the_manual_gives_the_acl_that_is_tested():
    manual = (Path(__file__).parents[2] / "docs/operating.md").read_text()
    for rules in (servers.ACL, servers.CLUSTER_ACL, servers.SENTINEL_ACL):
        assert rules in re.sub(r"[\s\\]+", " ", manual)


async def test_a_unix_socket(open_store):
    with tempfile.TemporaryDirectory() as folder, Server(folder, "--unixsocket", f"{folder}/s"):
        assert await open_store(f"unix://{LOGIN}{folder}/s?db=2").commit("s", COUNT) == {b"n": 1}


async def test_mistakes_are_named_but_no_password_key_or_value_is(server, open_store):
    server.call("ACL", "SETUSER", "reader", "on", f">{PASSWORD}", "~*", "+@read", "+ping", "+info")
    server.admin.set("askless:{taken}:records", "")
    for url, space, problem in [
        (f"redis://{LOGIN}127.0.0.1:{free_port()}", "s", "Cannot reach Redis at 127.0.0.1"),
        (f"redis://askless:{PASSWORD}x@{server.address}", "s", "password is wrong"),
        (f"redis://reader:{PASSWORD}@{server.address}", "s", "ACL lacks"),
        (server.url.replace("redis", "redis+cluster"), "s", "ACL lacks"),
        (f"redis+cluster://{server.address}", "s", "no cluster"),
        (f"redis+sentinel://{server.address}/{PASSWORD}", "s", "refused"),
        (server.url, "taken", "refused"),
    ]:
        with pytest.raises(StoreError, match=problem) as failure:
            await open_store(url).commit(space, Batch(writes={b"hunter2": b"hunter2"}))
        assert PASSWORD not in shown(failure)


async def test_tls_checks_the_certificate_and_its_name(tmp_path, open_store):
    with Tls(tmp_path).server() as server:
        misnamed = server.url.replace("127.0.0.1", "localhost")
        for wrong in (server.url.partition("&ssl_ca_certs")[0], misnamed):
            with pytest.raises(StoreError, match="TLS failed"):
                await open_store(wrong).check()
        await open_store(misnamed + "&ssl_check_hostname=false").check()


async def test_named_authorities_take_the_place_of_the_systems(tmp_path, open_store, monkeypatch):
    (tmp_path / "other").mkdir()
    Tls(tmp_path / "other")
    with Tls(tmp_path).server() as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
        url = server.url.partition("&ssl_ca_certs")[0]
        await open_store(url).check()
        with pytest.raises(StoreError, match="TLS failed"):
            await open_store(f"{url}&ssl_ca_certs={tmp_path}/other/certificate.pem").check()


async def test_the_tls_options_of_redis_py(tmp_path, open_store):
    with Tls(tmp_path).server("--tls-protocols", "TLSv1.2") as server:
        url = server.url.partition("&ssl_ca_certs")[0]
        authority = quote((tmp_path / "certificate.pem").read_text())
        for options in ("ssl_cert_reqs=none", f"ssl_ca_data={authority}&ssl_min_version=771"):
            await open_store(f"{url}&{options}").check()
        for options in ("ssl_min_version=772", "ssl_ciphers=ECDHE-ECDSA-AES128-GCM-SHA256"):
            with pytest.raises(StoreError, match="Cannot reach"):
                await open_store(f"{server.url}&{options}").check()


async def test_a_connection_that_was_closed_while_idle_fails_no_call(server, open_store):
    store = open_store(server.url)
    await store.commit("s", COUNT)
    server.call("CLIENT", "KILL", "USER", "askless")
    # The event loop sees the end of the stream no later than this other store's replies.
    await open_store(server.url).check()
    assert await store.commit("s", COUNT) == {b"n": 2}


async def test_an_evicting_redis_is_refused_even_if_it_is_full(server, open_store):
    server.call("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    server.call("CONFIG", "SET", "maxmemory", 1)
    with pytest.raises(StoreError, match="allkeys-lru"):
        await open_store(server.url).check()


async def test_flushed_scripts_come_back(server, open_store):
    store = open_store(server.url)
    for count in (1, 2):
        assert await store.commit("s", COUNT) == {b"n": count}
        server.admin.script_flush()


async def test_a_full_redis_still_reads_and_drops_and_then_recovers(server, open_store):
    store = open_store(server.url)
    for space in ("kept", "dropped"):
        await store.commit(space, COUNT)
    server.call("CONFIG", "SET", "maxmemory", 1)
    for refused in (store.check(), store.commit("kept", COUNT)):
        with pytest.raises(StoreFullError):
            await refused
    assert await open_store(server.url).get("kept", [b"n"]) == [b"1"]
    await store.commit("dropped", Batch({b"n": b"1"}, drop=True))
    server.call("CONFIG", "SET", "maxmemory", 0)
    await store.check()
    assert server.admin.keys() == ["askless:{kept}:records"]


async def test_a_full_redis_takes_an_overdraft_but_keeps_its_conditions(server, open_store):
    store = open_store(server.url)
    server.call("CONFIG", "SET", "maxmemory", 1)
    batch = Batch({b"/k": None}, {b"/k": b"v"}, {b"n": 1}, [b"logged"])
    assert await even_if_full(store.commit)("s", batch) == {b"n": 1}
    with pytest.raises(ConflictError):
        await even_if_full(store.commit)("s", batch)
    with pytest.raises(StoreFullError):
        await store.commit("s", COUNT)


async def test_a_restart_is_ridden_out(server, open_store):
    store = open_store(server.url)
    await store.commit("s", COUNT)
    server.kill()
    for _ in range(2):
        with pytest.raises(StoreError):
            await store.check()
    server.start()
    await recovered(store.check)
    assert await store.commit("s", COUNT) == {b"n": 2}


async def test_a_hung_redis_is_given_up_and_what_was_queued_is_never_sent(
    server, open_store, monkeypatch
):
    store = open_store(server.url)
    await store.commit("s", COUNT)
    with server.frozen(), monkeypatch.context() as patch:
        patch.setattr(link, "REPLY_SECONDS", 0.2)
        with pytest.raises(StoreError, match="does not answer"):
            await store.get("s", [b"n"])
        # No caller may have to wait for these.
        patch.setattr(link, "CONNECT_SECONDS", 3600)
        patch.setattr(link, "REPLY_SECONDS", 3600)
        calls = asyncio.gather(
            *(store.commit("s", COUNT) for _ in range(999)), return_exceptions=True
        )
        assert {type(error) for error in await asyncio.wait_for(calls, 60)} == {StoreError}
    assert await recovered(lambda: store.get("s", [b"n"])) == [b"1"]
