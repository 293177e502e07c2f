import pytest
import redis

from askless_service.store.base import Batch, StoreError, StoreFullError
from askless_service.store.location import Location
from tests.servers import free_port, redis_server


async def test_an_evicting_redis_is_refused(tmp_path):
    with redis_server(tmp_path, "--maxmemory-policy", "allkeys-lru") as url:
        store = Location(url).open()
        with pytest.raises(StoreError, match="allkeys-lru"):
            await store.check()
        await store.close()


async def test_flushed_scripts_come_back_and_a_full_redis_says_so(tmp_path):
    with redis_server(tmp_path) as url, redis.Redis.from_url(url) as admin:
        store = Location(url).open()
        for count in (1, 2):
            assert await store.commit("s", Batch(increments={b"n": 1})) == {b"n": count}
            admin.script_flush()
        admin.config_set("maxmemory", 1)
        with pytest.raises(StoreFullError):
            await store.commit("s", Batch(writes={b"k": b"v"}))
        await store.close()


async def test_an_absent_redis_fails_without_showing_its_password():
    store = Location(f"redis://:hunter2@127.0.0.1:{free_port()}").open()
    with pytest.raises(StoreError) as failure:
        await store.check()
    assert "hunter2" not in str(failure.value)
    await store.close()
