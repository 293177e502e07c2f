"""Redis as hosts provide it: with limits, without some commands, and with odd certificates."""

import ssl
import subprocess

import hiredis
import pytest

from askless_service.store.base import Batch, ConflictError, StoreError
from tests.faults.proxy import Proxy
from tests.servers import LOGIN, Server, free_port, replicated
from tests.store.waiting import recovered

COUNT = Batch(increments={b"n": 1})
MOST_ARGUMENTS = 3999


async def test_no_command_has_more_arguments_than_a_host_allows(tmp_path, open_store):
    records = {b"/%05d" % at: b"\0%d" % at * (at % 3) for at in range(MOST_ARGUMENTS + 1)}
    with Server(tmp_path) as server, Proxy(server) as proxy:
        sent = hiredis.Reader()
        proxy.on_request = sent.feed
        store = open_store(proxy.url)
        batch = Batch(dict.fromkeys(records), records, {b"n": 2}, list(records))
        assert await store.commit("s", batch) == {b"n": 2}
        with pytest.raises(ConflictError):
            await store.commit("s", Batch(records | {b"n": b"1"}, dict.fromkeys(records)))
        wanted = [b"absent", *records, b"", b"n"]
        assert await store.get("s", wanted) == [None, *records.values(), None, b"2"]
        assert await store.log("s", 0, 10**6) == list(records)
        assert await store.range("s", b"/", b"0", 10**6) == list(records)
    assert max(map(len, iter(sent.gets, False))) <= MOST_ARGUMENTS


async def test_a_redis_without_wait_names_the_option(tmp_path, open_store):
    with replicated(tmp_path) as (server, _):
        server.call("ACL", "SETUSER", "askless", "-wait")
        with pytest.raises(StoreError, match=r"WAIT.*replicas=0"):
            await open_store(server.url).check()
        store = open_store(server.url + "?replicas=0")
        await store.check()
        assert await store.commit("s", COUNT) == {b"n": 1}


async def test_a_redis_without_info_names_both_options(tmp_path, open_store):
    with Server(tmp_path, "--rename-command", "INFO", "HIDDEN", config='save ""\n') as server:
        url = f"redis://{server.address}?"
        options = {"INFO replication": "replicas=0", "INFO memory": "check_eviction=false"}
        for hint, option in options.items():
            with pytest.raises(StoreError, match=f"{hint}.*{option}"):
                await open_store(url).check()
            url += f"{option}&"
        await open_store(url).check()
        assert await open_store(url).commit("s", COUNT) == {b"n": 1}


async def test_without_info_a_replaced_primary_is_still_left(tmp_path, open_store):
    """A host moves its name to the new primary, and only a new connection goes there."""
    with Server(tmp_path) as old, Server(tmp_path) as new, Proxy(old) as name:
        store = open_store(name.url + "?replicas=0")
        await store.commit("s", COUNT)
        old.call("REPLICAOF", "127.0.0.1", new.port)
        name.redis = new
        await recovered(lambda: store.commit("moved", COUNT))
        assert new.admin.hgetall("askless:{moved}:records") == {"n": "1"}


@pytest.fixture
def carelessly_certified(tmp_path):
    """A URL, and its private authority. As at Google, the certificates lack key identifiers."""

    def openssl(words):
        subprocess.run(["openssl", *words.split()], cwd=tmp_path, check=True, capture_output=True)

    new = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    openssl(f"req -x509 {new} -subj /CN=authority -keyout ca.key -out ca.pem")
    openssl(f"req {new} -subj /CN=redis -keyout key.pem -out request.pem")
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1\nauthorityKeyIdentifier=none\n")
    openssl("x509 -req -in request.pem -CA ca.pem -CAkey ca.key -extfile names -out own.pem")
    options = ["--tls-port", port := free_port(), "--tls-auth-clients", "no"]
    for option, name in (("cert", "own"), ("key", "key"), ("ca-cert", "ca")):
        options += [f"--tls-{option}-file", tmp_path / f"{name}.pem"]
    with Server(tmp_path, *options):
        yield f"rediss://{LOGIN}127.0.0.1:{port}", tmp_path / "ca.pem"


async def test_a_hosts_own_authority_is_trusted_on_any_python(carelessly_certified, open_store):
    url, authority = carelessly_certified
    await open_store(f"{url}?ssl_ca_certs={authority}").check()
    strict = f"ssl_include_verify_flags={ssl.VERIFY_X509_STRICT.name}"
    with pytest.raises(StoreError, match="TLS failed"):
        await open_store(f"{url}?ssl_ca_certs={authority}&{strict}").check()


async def test_an_unknown_authority_names_the_options(carelessly_certified, open_store):
    url, _ = carelessly_certified
    with pytest.raises(StoreError, match=r"ssl_ca_certs.*ssl_cert_reqs=none"):
        await open_store(url).check()
    await open_store(f"{url}?ssl_cert_reqs=none").check()
