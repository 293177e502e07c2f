"""`askless.rank`, and `askless.local` beneath it."""

import asyncio
import gc
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import askless
from askless import Prior, Reply
from askless.v1.poll_pb2 import GetPollRequest
from askless_service.store.base import StoreError
from tests.servers import eventually
from tests.service.voters import counted, prefers, refused


@pytest.mark.parametrize("size", [0, 1, 2, 7, 40])
def test_the_callers_own_values_come_back_in_order(size):
    numbers = random.Random(size).sample(range(-50, 50), size)
    for items in (numbers, [str(n) for n in numbers], [(n, "x") for n in numbers]):
        ranked = askless.rank(iter(items), min)
        assert ranked == sorted(items)
        assert ranked.exact
        assert repr(ranked) == repr(sorted(items))


def test_any_objects_can_be_ranked():
    rows = [{"cost": cost, "parts": np.arange(3)} for cost in (3, 1, 2)]
    ranked = askless.rank(rows, lambda a, b: min(a, b, key=lambda row: row["cost"]))
    assert [id(row) for row in ranked] == [id(rows[at]) for at in (1, 2, 0)]


def test_ties_and_an_early_end_are_shown():
    by_length = lambda a, b: Reply.TIE if len(a) == len(b) else max(a, b, key=len)  # noqa: E731
    ranked = askless.rank(["a", "bb", "cc", "ddd"], by_length)
    assert ranked.to_frame("polars")["place"].to_list() == [1, 2, 2, 4]
    assert ranked.to_frame()["alternative"].tolist() == ranked
    assert askless.rank(range(9), max, top=2) == [8, 7]
    guess = askless.rank(range(9), max, max_questions=3)
    assert (guess.questions, guess.exact, sorted(guess)) == (3, False, list(range(9)))
    assert "partly estimated" in repr(guess)


def test_a_prior_knows_integers_by_their_digits():
    prior = Prior(mallows={"reference": list("01234567"), "phi": 0.01})
    ranked = askless.rank(reversed(range(8)), min, prior=prior)
    assert (ranked, ranked.questions) == (list(range(8)), 7)


@pytest.mark.parametrize(
    ("alternatives", "choose", "options", "problem"),
    [
        ([0, 1], lambda a, b: a < b, {}, "returned (True|False), not one of them"),
        (np.arange(2), lambda a, b: a < b, {}, "not one of them"),
        (["a", "b"], lambda a, b: None, {}, "returned None"),
        (["a", "b", "a"], min, {}, r"alternatives\[2\] repeats 'a'"),
        (["a", "b"], min, {"accuracy": 2}, "accuracy"),
        (range(100_000), min, {}, "limit"),
    ],
)
def test_bad_input_is_a_value_error(alternatives, choose, options, problem):
    with pytest.raises(ValueError, match=problem):
        askless.rank(alternatives, choose, **options)


async def test_it_works_under_a_running_event_loop():
    assert asyncio.get_running_loop()
    assert askless.rank(["b", "a", "c"], min) == list("abc")
    with askless.local() as client:
        client.create_poll("poll", list("ab"))
        client.rank(prefers("ba"), "poll")
        assert client.tally("poll").outcome.winner_ids == ["b"]


def test_local_refits_by_itself_refuses_as_a_server_does_and_is_shared_by_threads():
    with askless.local() as client, ThreadPoolExecutor(4) as threads:
        client.create_poll("poll", list("abcd"), prior_family="mallows")
        list(threads.map(lambda voter: client.rank(prefers("dbca"), "poll", voter), range(12)))
        assert counted(client, "poll") == ["dbca"] * 12
        assert eventually(lambda: client.get_prior("poll").mallows.reference) == list("dbca")
        with refused("NOT_FOUND", "POLL_NOT_FOUND"):
            client.call(GetPollRequest(poll_id="other"))
        with refused("INVALID_ARGUMENT", "poll.alternatives[1].id"):
            client.create_poll("twice", list("aa"))
    with pytest.raises(ValueError, match="closed"):
        client.get_poll("poll")


def test_local_keeps_a_folder_and_otherwise_leaves_nothing(tmp_path, monkeypatch):
    with askless.local(tmp_path / "kept") as client:
        client.create_poll("poll", list("ab"))
    with askless.local(str(tmp_path / "kept")) as client:
        assert [poll.id for poll in client.list_polls()] == ["poll"]
    with pytest.raises(StoreError):
        askless.local(tmp_path / "kept" / "askless.sqlite")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = set(threading.enumerate())
    askless.local().create_poll("poll", list("ab"))
    gc.collect()
    eventually(lambda: set(threading.enumerate()) <= before)
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]


def run(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_no_port_is_opened_and_no_process_started():
    done = run("""
import askless, psutil
client = askless.local()
client.create_poll("poll", ["a", "b"])
client.add_ballots("poll", [("a", "b")])
client.tally("poll")
print(psutil.Process().children(), psutil.Process().net_connections())
""")
    assert (done.stdout, done.stderr) == ("[] []\n", "")


def test_the_client_alone_says_what_to_install():
    done = run("""
import sys
sys.modules["askless_service"] = sys.modules["numpy"] = None
import askless
askless.rank(["a", "b"], min)
""")
    assert "ImportError: askless.rank, fit, tally and local need the package askless" in done.stderr
