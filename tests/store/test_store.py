"""One suite for every store."""

import asyncio
import secrets
from contextlib import ExitStack

import pytest

from askless_service.store.base import JOURNAL, JOURNAL_PAGE_BYTES, Batch, ConflictError
from askless_service.store.lease import Lease
from tests.servers import Cluster, Sentinels, Server, Tls, replicated, valkey

KINDS = ["sqlite", "standalone", "sentinel", "cluster", "tls", "valkey", "valkey-cluster"]


@pytest.fixture(scope="module", params=KINDS)
def address(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with ExitStack() as stack:
        start = stack.enter_context
        yield {
            "sqlite": lambda: folder,
            "standalone": lambda: start(Server(folder)).url,
            "sentinel": lambda: start(Sentinels(folder)).url,
            "cluster": lambda: start(Cluster(folder, replicas=True)).url,
            "tls": lambda: start(Tls(folder).server()).url,
            "valkey": lambda: start(replicated(folder, program=valkey()))[0].url,
            "valkey-cluster": lambda: start(Cluster(folder, program=valkey())).url,
        }[request.param]()


@pytest.fixture
async def store(address, open_store):
    store = open_store(address)
    await store.check()
    return store


@pytest.fixture
def space():
    return secrets.token_urlsafe(8)


async def test_a_batch_applies_whole(store, space):
    writes = {b"a": b"\0\xff", b"empty": b"", b"{}": b"x"}
    counters = await store.commit(space, Batch({b"a": None}, writes, {b"n": 2**40}, [b"1", b"2"]))
    assert counters == {b"n": 2**40}
    assert await store.get(space, [*writes, b"n", b"no"]) == [*writes.values(), b"%d" % 2**40, None]
    assert await store.log(space, 0, 10) == [b"1", b"2"]
    assert await store.get(space + "x", [b"a"]) == [None]


async def test_large_values_are_read_beside_small_and_absent_ones(store, space):
    sizes = {b"large": 3 * 2**20, b"middling": 2**19, b"small": 1, b"empty": 0}
    writes = {key: secrets.token_bytes(size) for key, size in sizes.items()}
    await store.commit(space, Batch(writes=writes))
    for keys in ([b"large"], [b"no", *writes, b"large"], [b"middling", b"no", b"small"]):
        assert await store.get(space, keys) == list(map(writes.get, keys))


async def test_large_commits_that_go_together_are_each_applied(store, space):
    writes = {b"%d" % number: secrets.token_bytes(300_000) for number in range(7)}
    batches = [
        Batch(writes={key: value}, increments={key + b"n": 1}) for key, value in writes.items()
    ]
    replies = await asyncio.gather(*(store.commit(space, batch) for batch in batches))
    assert replies == [batch.increments for batch in batches]
    assert await store.get(space, list(writes)) == list(writes.values())


async def test_the_journal_is_one_stream_whatever_its_pages(store, space):
    page, written = JOURNAL_PAGE_BYTES, b""
    for size in (1, page - 1, page, 7, 3 * page + 5, page - 12, 2):
        written += (added := secrets.token_bytes(size))
        assert await store.commit(space, Batch(journal=bytearray(added))) == {}
    with pytest.raises(ConflictError):
        await store.commit(space, Batch({b"a": b"1"}, journal=bytearray(b"lost")))
    assert await store.get(space, [JOURNAL]) == [b"%d" % len(written)]
    for start in (0, 5, page - 1, page, 2 * page + 1, len(written), 9 * page):
        for size in (0, 1, page, 8 * page):
            assert await store.journal(space, start, start + size) == written[start:][:size]


@pytest.mark.parametrize("expected", [{b"a": None}, {b"a": b"other"}, {b"b": b""}, {b"e": None}])
async def test_a_batch_whose_condition_fails_changes_nothing(store, space, expected):
    await store.commit(space, Batch(writes={b"a": b"1", b"e": b""}))
    with pytest.raises(ConflictError):
        await store.commit(space, Batch(expected, {b"a": None}, {b"n": 1}, [b"x"]))
    assert await store.get(space, [b"a", b"n"]) == [b"1", None]
    assert await store.log(space, 0, 10) == []


async def test_of_racing_writers_one_wins(store, space):
    batches = [Batch({b"k": None}, {b"k": b"%d" % i}, {b"n": 1}) for i in range(20)]
    results = await asyncio.gather(
        *(store.commit(space, batch) for batch in batches), return_exceptions=True
    )
    assert sum(isinstance(result, ConflictError) for result in results) == 19
    assert await store.get(space, [b"n"]) == [b"1"]


async def test_ranges_and_the_log_page_in_order(store, space):
    keys = [b"/" + bytes([byte]) for byte in (0, 9, 65, 200, 255)]
    await store.commit(space, Batch(writes=dict.fromkeys([*keys[::-1], b"+"], b""), appends=keys))
    await store.commit(space, Batch(writes={keys[2]: None}, appends=[b"last"]))
    assert await store.range(space, b"", b"0", 2) == keys[:2]
    assert await store.range(space, keys[1], keys[4], 9) == [keys[3]]
    assert await store.log(space, 3, 2) == keys[3:]
    assert await store.log(space, 5, 2) == [b"last"]
    assert await store.log(space, 0, 0) == await store.range(space, b"", b"0", 0) == []


async def test_many_spaces_at_once_with_some_calls_cancelled(store, space):
    async def use(number):
        name, value = f"{space}-{number}", b"%d" % number
        await store.commit(name, Batch(writes={b"k": value}))
        assert await store.get(name, [b"k"]) == [value]

    tasks = [asyncio.create_task(use(number)) for number in range(300)]
    for task in tasks[::3]:
        await asyncio.sleep(0)
        task.cancel()
    await asyncio.gather(*tasks[1::3], *tasks[2::3])


async def test_a_large_batch(store, space):
    writes = {b"%d" % i: b"%d" % -i for i in range(25_000)}
    await store.commit(space, Batch(dict.fromkeys(writes), writes))
    assert await store.get(space, list(writes)) == list(writes.values())


async def is_empty(store, space):
    records, keys = await store.get(space, [b"/a"]), await store.range(space, b"", b"0", 1)
    return records == [None] and not keys and not await store.log(space, 0, 1)


async def test_a_dropped_space_is_empty(store, space):
    await store.commit(space, Batch(writes={b"/a": b"1"}, appends=[b"x"]))
    await store.commit(space, Batch({b"/a": b"1"}, drop=True))
    assert await is_empty(store, space)


async def test_a_space_expires_unless_renewed(store, space):
    for name, seconds in ((space, 0.05), (space + "-kept", 3600)):
        await store.commit(name, Batch(writes={b"/a": b"1"}, appends=[b"x"], expire_after=60))
        await store.commit(name, Batch(expire_after=seconds))
    await asyncio.sleep(0.1)
    assert await is_empty(store, space)
    assert not await is_empty(store, space + "-kept")
    await store.commit(space, Batch({b"/a": None}, {b"b": b"new"}))
    assert await store.get(space, [b"/a", b"b"]) == [None, b"new"]


async def test_a_lease_has_one_holder_until_released(store, space):
    leases = [Lease(store, space, b"lease", 60) for _ in range(5)]
    held = await asyncio.gather(*(lease.acquire({}) for lease in leases))
    assert sum(held) == 1
    await leases[held.index(True)].release()
    assert await leases[held.index(False)].acquire({})
    await leases[held.index(False)].release()


async def test_a_holder_who_was_replaced_cannot_write(store, space):
    first, second = Lease(store, space, b"lease", 60), Lease(store, space, b"lease", 60)
    assert await first.acquire({})
    (record,) = await store.get(space, [b"lease"])
    await store.commit(space, Batch(writes={b"lease": record.split()[0] + b" 1.0"}))
    assert await second.acquire({})
    assert not await first.commit(Batch(writes={b"result": b"late"}))
    await first.release()
    assert await second.commit(Batch(writes={b"result": b"fresh"}))
    await second.release()
    assert await store.get(space, [b"result", b"lease"]) == [b"fresh", None]


async def test_a_scan_finds_every_key_with_a_prefix_and_no_other(store, space):
    wanted = {b"B", b"B\xff*", *(b"B%d" % number for number in range(2500))}
    await store.commit(space, Batch(writes=dict.fromkeys([*wanted, b"AB", b"C", b"b"], b"B")))
    assert await store.scan(space, b"B") == wanted
    assert await store.scan(space + "-other", b"B") == set()
