"""Replicas, Sentinel and Cluster."""

import asyncio
from itertools import count

import pytest

from askless_service.store.base import Batch, StoreError, StoreFullError
from askless_service.store.redis import link, primary
from tests.servers import Cluster, Sentinels, Tls, eventually, free_port, replicated, valkey
from tests.store.waiting import recovered

COUNT = Batch(increments={b"n": 1})


@pytest.fixture(params=["redis", "valkey"])
def pair(request, tmp_path):
    with replicated(
        tmp_path, program=valkey() if request.param == "valkey" else "redis-server"
    ) as pair:
        yield pair


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), replicas=True) as cluster:
        yield cluster


def spaces_apart(cluster, name):
    """A space on each primary."""
    return list({cluster.owner(f"{name}{at}"): f"{name}{at}" for at in range(30)}.values())


async def test_a_write_that_no_replica_has_is_neither_acknowledged_nor_read(
    pair, open_store, monkeypatch
):
    server, replica = pair
    with replica.frozen(), monkeypatch.context() as patch:
        patch.setattr(primary, "WAIT_SECONDS", 0.05)
        with pytest.raises(StoreError, match="did not acknowledge"):
            await open_store(server.url).commit("s", COUNT)
        assert await open_store(server.url + "?replicas=0").get("s", [b"n"]) == [b"1"]
        with pytest.raises(StoreError, match="did not acknowledge"):
            await open_store(server.url).get("s", [b"n"])
    server.call("CONFIG", "SET", "maxmemory", 1)
    assert await open_store(server.url).get("s", [b"n"]) == [b"1"]
    assert await open_store(server.url).get("absent", [b"n"]) == [None]
    assert replica.admin.hgetall("askless:{s}:records") == {"n": "1"}
    assert server.admin.dbsize() == 1


async def test_a_primary_goes_on_alone_unless_replicas_are_demanded(pair, open_store):
    server, replica = pair
    lenient, strict = open_store(server.url), open_store(server.url + "?replicas=1")
    with pytest.raises(StoreError, match="is a replica"):
        await open_store(replica.url).get("s", [b"n"])
    for store in (lenient, strict):
        await store.commit("s", COUNT)
    replica.kill()
    assert await lenient.commit("s", COUNT) == {b"n": 3}
    with pytest.raises(StoreError, match=r"too few replicas|did not acknowledge"):
        await strict.commit("s", COUNT)
    replica.start()
    await recovered(strict.check)


async def test_sentinel_fails_over_and_is_then_not_needed(tmp_path, open_store):
    with Sentinels(tmp_path) as servers:
        with pytest.raises(StoreError, match="no primary by the name"):
            await open_store(servers.url.replace("/main/", "/other/")).check()
        store = open_store(servers.url)
        await store.commit("s", COUNT)
        servers.primary.kill()
        assert await recovered(lambda: store.get("s", [b"n"])) == [b"1"]
        servers.sentinel.kill()
        await store.check()
        assert await store.commit("s", COUNT) == {b"n": 2}


async def test_sentinel_and_cluster_over_tls(tmp_path, open_store):
    tls, clustered = Tls(tmp_path), ("--cluster-enabled", "yes", "--cluster-port", free_port())
    with tls.server() as server, tls.server(*clustered, "--tls-cluster", "yes") as node:
        node.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        config = f"tls-replication yes\nsentinel monitor main 127.0.0.1 {server.tls_port} 1\n"
        with tls.server("--sentinel", config=config) as sentinel:
            for url in (
                f"rediss+sentinel://127.0.0.1:{sentinel.tls_port}/main",
                f"rediss+cluster://127.0.0.1:{node.tls_port}",
            ):
                store = open_store(f"{url}?{tls.query}")
                await recovered(store.check)
                assert await store.commit("s", COUNT) == {b"n": 1}


async def test_every_primary_is_checked(cluster, open_store):
    store = open_store(cluster.url)
    for node in map(cluster.owner, spaces_apart(cluster, "s")):
        node.call("CONFIG", "SET", "maxmemory-policy", "allkeys-lfu")
        with pytest.raises(StoreError, match="allkeys-lfu"):
            await store.check()
        node.call("CONFIG", "SET", "maxmemory-policy", "noeviction", "maxmemory", 1)
        with pytest.raises(StoreFullError):
            await store.check()
        node.call("CONFIG", "SET", "maxmemory", 0)
    await store.check()
    with pytest.raises(StoreError, match=r"must start with redis\+cluster"):
        await asyncio.gather(*(open_store(node.url).commit(s, COUNT) for s in "abc"))


async def test_a_space_is_served_at_every_step_of_a_move(cluster, open_store):
    store, source = open_store(cluster.url), cluster.owner("moving")
    still = next(f"s{at}" for at in count() if cluster.owner(f"s{at}") is source)
    await store.commit("moving", Batch(writes={b"/k": b""}, appends=[b"x"]))
    for step, _ in enumerate(cluster.move("moving"), 1):
        counted = await asyncio.gather(store.commit(still, COUNT), store.commit("moving", COUNT))
        assert counted == [{b"n": step}] * 2
        assert await store.get("moving", [b"n"]) == [b"%d" % step]
    await store.commit("moving", Batch(appends=[b"y"]))
    assert await store.log("moving", 0, 9) == [b"x", b"y"]
    assert cluster.owner("moving") is not source
    cluster.settle()


async def test_a_hung_shard_holds_up_no_other(cluster, open_store, monkeypatch):
    monkeypatch.setattr(link, "REPLY_SECONDS", 3600)
    store, (hung, *others) = open_store(cluster.url), spaces_apart(cluster, "hung")
    await store.check()
    node = cluster.owner(hung)
    node.call("CLIENT", "PAUSE", 3_600_000, "WRITE")
    try:
        waiting = asyncio.create_task(store.commit(hung, COUNT))
        for space in others:
            assert await store.commit(space, COUNT) == {b"n": 1}
        assert not waiting.done()
    finally:
        node.call("CLIENT", "UNPAUSE")
    assert await waiting == {b"n": 1}


async def test_a_cluster_fails_over(cluster, open_store):
    store = open_store(cluster.url)
    await store.commit("failing", COUNT)
    dead = cluster.fail_over("failing")
    assert await recovered(lambda: store.get("failing", [b"n"])) == [b"1"]
    dead.start()
    cluster.settle()
    await recovered(store.check)
    dead.call("CLUSTER", "FAILOVER")
    eventually(lambda: cluster.owner("failing") is dead)
    cluster.settle()
    assert await recovered(lambda: store.commit("failing", COUNT)) == {b"n": 2}
