"""A cluster with replicas, while its slots move."""

import asyncio
import shutil
from itertools import count
from pathlib import Path

import pytest
from redis.crc import key_slot

from askless_service.store.base import Batch
from askless_service.store.redis.names import key_name, space_in
from tests.servers import Cluster

COUNT = Batch(increments={b"n": 1})


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), replicas=True) as cluster:
        yield cluster


def redis_cli():
    return Path(shutil.which("redis-server")).resolve().with_name("redis-cli")


def test_a_space_is_found_for_every_slot():
    assert all(key_slot(key_name(space_in(slot))) == slot for slot in range(16384))


@pytest.mark.parametrize("slot", [0, 16383])
async def test_health_and_reads_hold_at_every_step_of_a_move(cluster, open_store, slot):
    store, space = open_store(cluster.url), space_in(slot)
    await store.commit(space, Batch(writes={b"/k": b"v"}, appends=[b"x"]))
    for _ in cluster.move(space):
        for one in (store, open_store(cluster.url)):
            await one.check()
            assert await one.get(space, [b"/k"]) == [b"v"]
            assert await one.range(space, b"/", b"0", 9) == [b"/k"]
            assert await one.log(space, 0, 9) == [b"x"]
    cluster.settle()


async def test_no_call_fails_while_redis_cli_reshards(cluster, open_store):
    source, target = cluster.nodes[1:3]
    first = 16384 // 3
    store, spaces = open_store(cluster.url), [space_in(first + at) for at in (0, 9, 40)]
    words = f"--cluster reshard {source.address} --cluster-from {source.id} --cluster-to"
    words += f" {target.id} --cluster-slots 100 --cluster-yes"
    reshard = await asyncio.create_subprocess_exec(
        redis_cli(), *words.split(), stdout=asyncio.subprocess.DEVNULL
    )
    for turn in count(1):
        await asyncio.gather(store.check(), open_store(cluster.url).check())
        for space in spaces:
            assert await store.commit(space, COUNT) == {b"n": turn}
        if reshard.returncode is not None:
            break
    assert reshard.returncode == 0
    cluster.settle()
    assert {cluster.owner(space) for space in spaces} == {target}
