"""Records a store as this release writes it: `python -m tests.stored.record_format NAME`.

Run it when the format gains something, and never change or remove an earlier recording.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from askless import Alternative, Attribute, Client, Prior, Reply, Settings
from askless.testing import local_service
from askless.v1 import decision_pb2, elicitation_pb2, poll_pb2
from askless_service.app.records import to_text
from tests.service.voters import beats, ids, prefers, ranked

MANUAL = {"mode": "REFIT_MODE_MANUAL"}
ORDER = "abcde"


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
    client.delete_session(client.start_session("plain").session.id)
    attributes = [Attribute(name="size", max=9), Attribute(name="kind", categories=["x", "y"])]
    client.create_poll("models", attributes=attributes, refit=MANUAL)
    for number in range(10):
        short = Settings(goal={"max_questions": 2})
        client.rank(lambda query: ids(query)[0], "models", f"v{number}", settings=short)
    client.fit_prior("models")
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
    case = [Alternative(id=str(n), numbers={"size": n}, categories={"kind": "x"}) for n in (1, 8)]
    yield poll_pb2.ListPollsRequest()
    for poll_id, voter_id in (("plain", "ann"), ("models", "v0")):
        yield poll_pb2.GetPollRequest(poll_id=poll_id)
        yield poll_pb2.ListBallotsRequest(poll_id=poll_id)
        yield poll_pb2.GetPriorRequest(poll_id=poll_id)
        yield poll_pb2.GetVoterRequest(poll_id=poll_id, voter_id=voter_id)
    yield decision_pb2.TallyRequest(poll_id="plain")
    yield decision_pb2.DecideRequest(poll_id="models", alternatives=case)
    for one in started:
        yield elicitation_pb2.NextQueryRequest(session_id=one.session.id)


def main(name):
    target = Path(__file__).parent / name
    with tempfile.TemporaryDirectory() as folder:
        with local_service("--data-dir", folder) as address, Client(address) as client:
            started = fill(client)
            calls = [
                [
                    type(request).__name__,
                    MessageToDict(request),
                    MessageToDict(client.call(request)),
                ]
                for request in reads(started)
            ]
            expected = {
                "calls": calls,
                "tokens": {one.session.id: one.session_token for one in started},
                "backup": to_text(client.call(poll_pb2.ExportPollRequest(poll_id="plain")).data),
            }
        with closing(sqlite3.connect(Path(folder, "askless.sqlite"))) as db:
            db.execute("UPDATE expiry SET time = 1e12")
            target.with_suffix(".sql").write_text("\n".join(db.iterdump()) + "\n")
    target.with_suffix(".json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
