"""What any release has stored opens, whole, in this one."""

import json
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import redis
from google.protobuf.json_format import MessageToDict, ParseDict

from askless import Client
from askless.testing import local_service
from askless.v1.poll_pb2 import RestorePollRequest
from askless_service.api.methods import METHODS
from askless_service.app.records import from_text
from tests.servers import redis_server
from tests.service.voters import complete, prefers, ranked, spelt
from tests.stored.record_format import CASE

# These are worked out afresh from what is stored, so a release may improve them.
DERIVED = {"model", "averageVoter", "winProbabilities", "utilities", "reliability"}
DUMPS = sorted(Path(__file__).parent.glob("*.sql"))


def holds(actual, recorded):
    """Whether a response still has all that was recorded. It may have gained fields."""
    if isinstance(recorded, dict):
        return all(
            k in DERIVED or (k in actual and holds(actual[k], v)) for k, v in recorded.items()
        )
    if isinstance(recorded, list):
        return len(actual) == len(recorded) and all(map(holds, actual, recorded))
    return actual == recorded


def copy_to_redis(db, url):
    with redis.Redis.from_url(url) as client:
        for space, key, value in db.execute("SELECT space, key, value FROM records"):
            client.hset(f"askless:{{{space}}}:records", key, value)
            if key.startswith(b"/"):
                client.zadd(f"askless:{{{space}}}:ordered", {key: 0})
        for space, value in db.execute("SELECT space, value FROM log ORDER BY position"):
            client.rpush(f"askless:{{{space}}}:log", value)


def check_targets_tags_and_decisions(client, recorded):
    """The stored ones, and those of their backups, are the same, and their sessions go on."""
    for name, data in recorded["backups"].items():
        copy = f"{name} again"
        client.call(RestorePollRequest(poll_id=copy, request_id="1", data=from_text(data)))
        events, copied = (
            [(one.type, one.voter_id, one.time) for one in client.each_event(poll_id)]
            for poll_id in (name, copy)
        )
        assert events == copied[:-1] != []
        ballots, copied = client.list_ballots(name), client.list_ballots(copy)
        for ballot in ballots + copied:
            ballot.ClearField("session_id")  # It names the poll.
        assert ballots == copied
    for again in ("", " again"):
        assert client.tally(f"target{again}").progress.settled
        groups = client.tally(f"tags{again}", group_by="side").groups
        assert (groups["north"].voter_count, groups["south"].winner_ids) == (31, ["d"])
        (vote,) = client.decide(f"models{again}", CASE, weights={"v1": 1}, explain=True).predictions
        assert vote.stated and vote.refused_ids == ["8"]
        assert client.get_decision(f"models{again}", "kept", recount=True).outcome.voter_count == 10
    kept = client.get_decision("models again", "kept")
    kept.poll_id = "models"
    assert kept == client.get_decision("models", "kept")
    for name, session_id in recorded["open"].items():
        count = client.get_poll(name).ballot_count
        done = complete(client, client.next_query(session_id), prefers("abcde"))
        if name == "tags":
            assert spelt(done.ranking) == "abcde" and done.questions_answered <= 4
        else:
            assert client.get_poll(name).ballot_count == count + 1


@pytest.mark.parametrize("store", ["sqlite", "redis"])
@pytest.mark.parametrize("dump", DUMPS, ids=lambda p: p.stem)
def test_a_recorded_store_reads_the_same_and_goes_on(dump, store, tmp_path):
    recorded = json.loads(dump.with_suffix(".json").read_text())
    with ExitStack() as stack:
        flags = "--data-dir", str(tmp_path)
        with closing(sqlite3.connect(tmp_path / "askless.sqlite")) as db:
            db.executescript(dump.read_text())
            if store == "redis":
                flags = "--redis-url", stack.enter_context(redis_server(tmp_path))
                copy_to_redis(db, flags[1])
        address = stack.enter_context(local_service(*flags))
        client = stack.enter_context(Client(address))
        for name, request, response in recorded["calls"]:
            kind = METHODS[name.removesuffix("Request")].request_type
            if name == "TallyRequest":
                # A release may choose the default count better, but each count must stand.
                request["counting"] = response["counting"]
            assert holds(MessageToDict(client.call(ParseDict(request, kind()))), response), name

        client.call(
            RestorePollRequest(poll_id="copy", request_id="1", data=from_text(recorded["backup"]))
        )
        assert client.tally("copy") == client.tally("plain")
        assert client.tally("plain").estimated_share, "one ballot is a single choice"
        count = client.get_poll("plain").ballot_count
        assert client.add_ballots("plain", [ranked("abcde")], import_id="file") == count
        for session_id, token in recorded["tokens"].items():
            with Client(address, key=token) as app:
                done = complete(app, app.next_query(session_id), prefers("abcde"))
            assert spelt(done.ranking) == "abcde"
        assert client.get_poll("plain").ballot_count == count + 1
        *_, cast = (one for one in client.each_event("plain") if one.session_id)
        session = client.next_query(cast.session_id)
        assert cast.session_id in recorded["tokens"]
        assert cast.time == session.update_time and session.update_time.seconds
        assert session.HasField("create_time") == (dump.stem != "format-1")
        if dump.stem != "format-1":
            check_targets_tags_and_decisions(client, recorded)
