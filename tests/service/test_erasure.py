"""After an erasure nothing names the voter, or lets a guess at who they were be confirmed."""

import hmac

import pytest

import askless
from askless.v1 import elicitation_pb2 as pb
from askless.v1.poll_pb2 import AddBallotsRequest
from askless_service.app import records
from askless_service.app.records import session_ids
from askless_service.app.records.records_pb2 import BackupPage, Entry, StoredDecision
from askless_service.app.sessions import turns
from askless_service.app.voter_models import kept
from tests.service.charity import CASE, MANUAL, backup, charity, large, near, restore
from tests.service.voters import complete, counted, prefers, ranked, refused

ORDER, ANN = "abcdef", "annabel"


@pytest.fixture
def poll(client, poll_id):
    client.create_poll(poll_id, list(ORDER), refit=MANUAL)
    return poll_id


@pytest.fixture(params=["itself", "restored"])
def after_a_backup(request, client):
    """Gives the poll itself, or the copy that a backup of it makes."""
    if request.param == "itself":
        return lambda poll: poll
    return lambda poll: restore(client, poll + "2", backup(client, poll))


def test_a_deleted_session_is_erased_with_its_voter(client, poll, after_a_backup):
    deleted = client.rank(prefers(ORDER), poll, ANN)
    client.add_ballots(poll, [ranked(ORDER, count=3)])
    client.fit_prior(poll)
    client.delete_session(deleted.id)
    poll = after_a_backup(poll)
    assert sum(bool(one.session_id) for one in client.each_event(poll)) == 2
    client.delete_voter(poll, ANN)
    assert not any(one.session_id for one in client.each_event(poll))
    (data,) = backup(client, poll)
    assert ANN.encode() not in data
    # Her ballot had shaped the prior.
    assert records.prior_key(1) not in [one.key for one in records.decode(BackupPage, data).records]


@pytest.mark.parametrize("closed", [False, True])
def test_a_guess_at_a_voters_requests_finds_nothing(client, poll, after_a_backup, closed):
    def start(poll, request_id):
        return client.call(
            pb.StartSessionRequest(poll_id=poll, voter_id=ANN, request_id=request_id)
        )

    first = start(poll, "1").session
    assert start(poll, "2").session == first
    complete(client, first, prefers(ORDER))
    poll = after_a_backup(poll)
    for request_id in "12":
        assert start(poll, request_id).session.state == pb.SESSION_STATE_DONE
    if closed:
        client.close_poll(poll)
    client.delete_voter(poll, ANN)

    (data,) = backup(client, poll)
    secret = records.decode(BackupPage, data).head.secret
    for name in (records.digest(ANN, request_id, size=15) for request_id in "12"):
        key = session_ids.entry_key(hmac.digest(secret, name, "sha256")[:15])
        assert name not in data and key not in data
    # She is answered as a stranger is.
    for request_id in "12":
        if closed:
            with refused("FAILED_PRECONDITION", "POLL_CLOSED"):
                start(poll, request_id)
        else:
            assert start(poll, request_id).session.questions_answered == 0


def test_a_request_whose_session_was_deleted_makes_no_other(client, poll, after_a_backup):
    request = pb.StartSessionRequest(poll_id=poll, voter_id=ANN, request_id="1")
    client.delete_session(client.call(request).session.id)
    request.poll_id = after_a_backup(poll)
    for _ in range(2):
        with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
            client.call(request)
        client.rank(prefers(ORDER), request.poll_id, ANN)


def test_a_request_that_the_first_release_served_can_still_be_repeated(monkeypatch):
    request = pb.StartSessionRequest(poll_id="poll", voter_id=ANN, request_id="1")
    with askless.local() as client:
        client.create_poll("poll", list(ORDER))
        with monkeypatch.context() as unsalted:
            unsalted.setattr(turns, "SALT_BYTES", 0)
            done = complete(client, client.call(request).session, prefers(ORDER))
        client.start_session("poll", ANN)
        assert client.call(request).session == done


@pytest.mark.parametrize("request_id", ["", "1"])
def test_no_receipt_confirms_an_added_ballot(client, poll, after_a_backup, request_id):
    ballots = [ranked(ORDER, voter_id=ANN), ranked(ORDER[::-1], voter_id="bo")]
    request = AddBallotsRequest(poll_id=poll, ballots=ballots, request_id=request_id)
    client.call(request)
    poll = after_a_backup(poll)
    client.delete_voter(poll, ANN)
    assert records.digest(request) not in b"".join(backup(client, poll))
    if request_id:
        request.poll_id = poll
        client.call(request)
    assert counted(client, poll) == [ORDER[::-1]]


@pytest.mark.parametrize(
    "damage", [{"salt": b"short"}, {"receipt": b"short"}, {"deleted_turn": {"voter_id": "bo"}}]
)
def test_a_backup_is_refused_if_what_an_erasure_follows_is_damaged(client, poll, damage):
    client.rank(prefers(ORDER), poll, ANN)
    page = records.decode(BackupPage, *backup(client, poll))
    page.records[0].value += Entry(**damage).SerializeToString()
    with refused("INVALID_ARGUMENT", "data"):
        restore(client, poll + "2", [records.encode(page)])


def test_no_kept_decision_confirms_its_electorate(client, poll_id):
    def decide(poll, **weights):
        return client.decide(poll, CASE, weights=weights, decision_id="monday")

    digests = set()
    for name in (ANN, "cat"):
        poll = charity(client, poll_id + name, bo=near, **{name: large})
        made = decide(poll, bo=1, **{name: 2})
        for other in ({"bo": 1, "dee": 2}, {"bo": 1, name: 3}, {"bo": 1}):
            with refused("INVALID_ARGUMENT", "decision_id"):
                decide(poll, **other)
        client.delete_voter(poll, name)
        assert decide(poll, bo=1, **{name: 2}).outcome == made.outcome
        with refused("INVALID_ARGUMENT", "decision_id"):
            decide(poll, bo=5, **{name: 2})
        page = records.decode(BackupPage, *backup(client, poll))
        (summary,) = (one.value for one in page.records if one.key.startswith(kept.SUMMARY))
        digests.add(records.decode(StoredDecision, summary).request)
    assert len(digests) == 1
