"""Records a store as this release writes it: `python -m tests.stored.record_format NAME`.

Run it on each release, and never change or remove an earlier recording.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from askless import Alternative, Attribute, Client, Limit, Prior, Reply, Settings
from askless.testing import local_service
from askless.v1 import decision_pb2, elicitation_pb2, poll_pb2
from askless_service.app.records import to_text
from tests.servers import eventually
from tests.service.voters import beats, prefers, ranked

MANUAL = {"mode": "REFIT_MODE_MANUAL"}
ORDER = "abcde"
CASE = [Alternative(id=str(n), numbers={"size": n}, categories={"kind": "x"}) for n in (1, 8)]


def largest(query):
    return max(query.alternatives, key=lambda one: one.numbers["size"])


def fill_target(client):
    """Returns an open, aimed session, beside another of its voter's that was abandoned."""
    client.create_poll("target", list(ORDER), target={"top_k": 1}, refit=MANUAL)
    client.add_ballots("target", [ranked(ORDER, count=30)])
    for number in range(3):
        client.rank(prefers(ORDER), "target", f"v{number}")
    client.delete_voter("target", "v2")
    client.fit_prior("target")
    assert client.tally("target").progress.settled
    # The check of its settling must not come between the replies and the dump.
    eventually(lambda: not client.get_poll("target").refit_status.HasField("next_time"))
    both = [client.start_session("target", "judge", parallel=True) for _ in range(2)]
    for one in both:
        client.answer(one.session, prefers(ORDER)(one.session.query))
    return both[-1]


def fill_tags(client):
    """Returns an open session that keeps its voter's earlier answers."""
    client.create_poll("tags", list("abcd"), refit=MANUAL)
    sides = {"north": "abcd", "south": "dcba"}
    client.add_ballots("tags", [ranked(sides[s], count=30, tags={"side": s}) for s in sides])
    client.fit_prior("tags")
    client.rank(prefers(ORDER), "tags", "ann", tags={"side": "north"})
    client.add_alternatives("tags", ["e"])
    return client.start_session("tags", "ann", keep_answers=True)


def fill_decisions(client):
    limits = [Limit(attribute="size", max=5)]
    client.set_voter_model("models", "v1", effects={"kind": {"x": 10, "y": 0}}, limits=limits)
    client.decide("models", CASE, decision_id="kept", confidence=0.99)
    client.rank(largest, "models", "v2", decision_id="kept")
    client.get_decision("models", "kept", recount=True, keep_as="recounted")


def fill(client):
    """Returns the open sessions, each with an answer given."""
    client.create_poll("plain", list(ORDER + "z"), title="Tea", refit=MANUAL)
    added = [
        ranked("ba", "UNRANKED_WORSE", count=9),
        beats("c", "z"),
        ranked("zedcba", voter_id="bob"),
    ]
    client.add_ballots("plain", added, import_id="file")
    client.fit_prior("plain")
    client.update_poll("plain", alternatives=list(ORDER))
    client.rank(prefers("edcba"), "plain", "ann")
    client.rank(lambda query: Reply.TIE, "plain", settings=Settings(choices_per_question=3))
    reviewing = client.rank(
        prefers(ORDER), "plain", settings=Settings(goal={"top_k": 2}, require_review=True)
    )
    client.finish_session(reviewing, list("bacde"))
    client.delete_session(client.start_session("plain", "cy").session.id)
    attributes = [Attribute(name="size", max=9), Attribute(name="kind", categories=["x", "y"])]
    client.create_poll("models", attributes=attributes, refit=MANUAL)
    for number in range(10):
        short = Settings(goal={"max_questions": 2})
        client.rank(largest, "models", f"v{number}", settings=short)
    client.fit_prior("models")
    fill_decisions(client)
    stated = Prior(mallows={"reference": list(ORDER), "phi": 0.5})
    started = [
        client.start_session("plain", "ann"),
        client.start_session(
            "plain", prior=stated, settings=Settings(strategy="STRATEGY_INSERTION")
        ),
        client.start_session(alternatives=list(ORDER)),
    ]
    for one in started:
        session = client.answer(one.session, prefers(ORDER)(one.session.query))
        client.answer(client.undo(session), prefers(ORDER)(one.session.query))
    return started


def reads(started):
    """Calls whose replies follow from what is stored. An estimate's would not."""
    yield poll_pb2.ListPollsRequest()
    for poll_id, voter_id in {
        "plain": "ann",
        "models": "v0",
        "target": "v0",
        "tags": "ann",
    }.items():
        yield poll_pb2.GetPollRequest(poll_id=poll_id)
        yield poll_pb2.ListBallotsRequest(poll_id=poll_id)
        yield poll_pb2.GetPriorRequest(poll_id=poll_id)
        yield poll_pb2.GetVoterRequest(poll_id=poll_id, voter_id=voter_id)
        yield poll_pb2.ListEventsRequest(poll_id=poll_id)
        yield poll_pb2.ListSessionsRequest(poll_id=poll_id)
    yield decision_pb2.TallyRequest(poll_id="plain", counting="COUNTING_STATED")
    yield decision_pb2.TallyRequest(poll_id="tags", counting="COUNTING_STATED", group_by="side")
    yield decision_pb2.ListDecisionsRequest(poll_id="models")
    for decision_id in ("kept", "recounted"):
        yield decision_pb2.GetDecisionRequest(poll_id="models", decision_id=decision_id)
    for one in started:
        yield elicitation_pb2.NextQueryRequest(session_id=one.session.id)


def backup(client, poll_id):
    page = client.call(poll_pb2.ExportPollRequest(poll_id=poll_id))
    assert not page.next_page_token
    return to_text(page.data)


def main(name):
    target = Path(__file__).parent / name
    with tempfile.TemporaryDirectory() as folder:
        with local_service("--data-dir", folder) as address, Client(address) as client:
            started = fill(client)
            others = {"target": fill_target(client), "tags": fill_tags(client)}
            calls = [
                [
                    type(request).__name__,
                    MessageToDict(request),
                    MessageToDict(client.call(request)),
                ]
                for request in reads([*started, *others.values()])
            ]
            expected = {
                "calls": calls,
                "tokens": {one.session.id: one.session_token for one in started},
                "backup": backup(client, "plain"),
                "backups": {name: backup(client, name) for name in ("models", *others)},
                "open": {name: one.session.id for name, one in others.items()},
            }
        with closing(sqlite3.connect(Path(folder, "askless.sqlite"))) as db:
            db.execute("UPDATE expiry SET time = 1e12")
            target.with_suffix(".sql").write_text("\n".join(db.iterdump()) + "\n")
    target.with_suffix(".json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
