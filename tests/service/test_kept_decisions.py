"""Decisions that are kept under an id."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from askless.v1 import decision_pb2 as pb
from askless_service.app import records
from askless_service.app.records.records_pb2 import BackupPage, StoredDecision
from askless_service.app.voter_models import kept
from tests.service.charity import (
    CASE,
    backup,
    ballot,
    borda_by_hand,
    charity,
    large,
    near,
    recipient,
    restore,
)
from tests.service.voters import prefers, refused


@pytest.fixture
def poll(client, poll_id):
    return charity(client, poll_id, annabel=near, bob=near, cat=large)


def test_a_kept_decision_outlasts_its_models_and_can_be_recounted(client, other, poll):
    made = client.decide(poll, CASE, decision_id="monday")
    assert (made.outcome.winner_ids, made.predictions) == (["a"], [])
    assert made.time.ToMicroseconds() / 1e6 == pytest.approx(time.time(), abs=60)
    client.add_ballots(poll, [ballot(f"v{at}", large) for at in range(10)])
    client.fit_prior(poll)

    record = other.get_decision(poll, "monday")
    assert (record.outcome, record.time, record.alternatives) == (made.outcome, made.time, CASE)
    assert [vote.voter_id for vote in record.predictions] == ["annabel", "bob", "cat"]
    assert borda_by_hand(record) == pytest.approx(dict(made.outcome.scores))
    assert other.decide(poll, CASE, decision_id="monday") == made
    assert other.decide(poll, CASE, decision_id="monday", rule="borda", explain=True) == record

    again = client.get_decision(poll, "monday", recount=True)
    assert (again.outcome.winner_ids, again.prior_version) == (["c"], 1)
    assert (again.recount_of, len(again.predictions)) == ("monday", 13)
    final = client.get_decision(poll, "monday", recount=True, keep_as="final")
    client.add_ballots(poll, [ballot("late", near)])
    assert final.outcome == again.outcome
    assert client.get_decision(poll, "monday", recount=True, keep_as="final") == final
    assert client.get_decision(poll, "final") == final
    assert client.get_decision(poll, "monday") == record


def test_an_id_stands_for_one_decision(client, other, poll):
    with ThreadPoolExecutor(4) as threads:
        made = list(
            threads.map(lambda one: one.decide(poll, CASE, decision_id=7), [client, other] * 2)
        )
    assert made == [made[0]] * 4
    assert len(client.list_decisions(poll)) == 1
    for case, fields in [
        (CASE[:2], {}),
        (CASE, {"rule": "kemeny"}),
        (CASE, {"weights": {"bob": 1}}),
    ]:
        with refused("INVALID_ARGUMENT", "decision_id"):
            client.decide(poll, case, decision_id=7, **fields)
    with refused("INVALID_ARGUMENT", "decision_id"):
        client.decide(poll, CASE, decision_id="x" * 257)
    for recount in (True, False):
        with refused("INVALID_ARGUMENT", "keep_as"):
            client.get_decision(poll, 7, recount=recount, keep_as=7)
    with refused("NOT_FOUND", "DECISION_NOT_FOUND"):
        client.get_decision(poll, 8)


def test_decisions_are_listed_in_order_of_time(client, poll):
    names = [f"case {9 - at}" for at in range(7)]
    for name in names:
        client.decide(poll, CASE, decision_id=name, weights={"bob": 1, "nobody": 1})
    client.decide(poll, CASE)
    request, pages = pb.ListDecisionsRequest(poll_id=poll, page_size=3), []
    while not pages or request.page_token:
        pages.append(client.call(request))
        request.page_token = pages[-1].next_page_token
    listed = [one for page in pages for one in page.decisions]
    assert (len(pages), [one.decision_id for one in listed]) == (3, names)
    assert listed == client.list_decisions(poll)
    assert all(one.outcome.winner_ids == ["a"] and "bob" not in str(one) for one in listed)
    for token in ("x", "x.y", pages[0].next_page_token + "!"):
        with refused("INVALID_ARGUMENT", "page_token"):
            client.call(pb.ListDecisionsRequest(poll_id=poll, page_token=token))


@pytest.mark.parametrize("closed", [False, True])
def test_erasing_a_voter_leaves_an_anonymous_line_and_the_same_outcome(client, poll, closed):
    own = client.rank(prefers("cab"), poll, "annabel", alternatives=CASE)
    weights = {"annabel": 3, "bob": 1, "nobody": 1}
    before = client.decide(
        poll, CASE, decision_id="named", weights=weights, overrides=[own.id], explain=True
    )
    client.decide(poll, CASE, decision_id="alone", weights={"annabel": 1})
    client.decide(poll, CASE, decision_id="all")
    if closed:
        client.close_poll(poll)
    for voter_id in ("annabel", "nobody"):
        client.delete_voter(poll, voter_id)

    after = client.get_decision(poll, "named")
    assert (after.outcome, after.outcome.winner_ids) == (before.outcome, ["c"])
    assert borda_by_hand(after) == pytest.approx(dict(before.outcome.scores))
    assert sorted(vote.voter_id for vote in after.predictions) == ["", "bob"]
    stored = b"".join(backup(client, poll))
    assert not any(text.encode() in stored for text in ("annabel", "nobody", own.id))
    again = client.get_decision(poll, "named", recount=True)
    assert ([vote.voter_id for vote in again.predictions], again.absent_voter_ids) == (["bob"], [])
    with refused("FAILED_PRECONDITION", "NO_VOTERS"):
        client.get_decision(poll, "alone", recount=True)


def test_decisions_of_many_pages_are_in_backups(client, other, poll):
    client.add_ballots(poll, [ballot(f"v{at}", large, answers=2) for at in range(6)])
    case = [recipient(f"{at:0>250}", 5 + at / 4, 500 - at) for at in range(200)]
    made = [client.decide(poll, case, decision_id=at, explain=True) for at in range(3)]
    pages = backup(client, poll)
    assert len(pages) > 1
    copy = restore(other, poll + "copy", pages)
    for at, decision in enumerate(made):
        decision.poll_id = copy
        assert other.get_decision(copy, at) == decision
    assert [one.decision_id for one in other.list_decisions(copy)] == ["0", "1", "2"]
    assert other.get_decision(copy, 1, recount=True).outcome == made[1].outcome


def test_a_damaged_decision_is_not_restored(client, poll):
    client.decide(poll, CASE, decision_id="monday")
    (data,) = backup(client, poll)
    page = records.decode(BackupPage, data)
    (record,) = [one for one in page.records if one.key.startswith(kept.SUMMARY)]
    stored = records.decode(StoredDecision, record.value)
    stored.summary.decision_id = "tuesday"
    record.value = records.encode(stored)
    with refused("INVALID_ARGUMENT", "data"):
        restore(client, poll + "copy", [records.encode(page)])
