"""Sessions' and ballots' times, and ListSessions."""

import time

import pytest

from askless import Client, Reply
from askless.v1 import poll_pb2 as pb
from askless_service.app.records import times
from askless_service.app.records.records_pb2 import Entry, StoredSession
from tests.service.voters import complete, prefers, ranked, refused

CHOOSE = prefers("abcdef")


def now():
    return int(time.time() * 1000)


def test_a_session_and_its_ballot_have_times_that_a_token_cannot_read(addresses, client, poll):
    began = now()
    started = client.start_session(poll, "ann")
    assert began <= started.session.create_time.ToMilliseconds() <= now()
    assert started.session.update_time == started.session.create_time
    time.sleep(0.01)
    answering = now()
    with Client(addresses[1], key=started.session_token) as app:
        seen = complete(app, app.next_query(started.session.id), CHOOSE)
        for listing in (app.list_sessions, app.list_events):
            with refused("PERMISSION_DENIED", "NOT_THIS_SESSION"):
                listing(poll)
    assert not (seen.HasField("create_time") or seen.HasField("update_time") or seen.voter_id)
    (session,), (ballot,) = client.list_sessions(poll), client.list_ballots(poll)
    assert (session.voter_id, session.create_time) == ("ann", started.session.create_time)
    assert answering <= session.update_time.ToMilliseconds() <= now()
    assert ballot.cast_time == session.update_time


def test_an_added_ballot_keeps_its_time(client, poll):
    given = {"seconds": 10**9, "nanos": 123_000_000}
    client.add_ballots(
        poll,
        [ranked("abcdef"), ranked("abcdef", cast_time=given), ranked("abcdef", voter_id="ann")],
    )
    unknown, kept, added = (one.cast_time.ToMilliseconds() for one in client.list_ballots(poll))
    assert (unknown, kept, added) == (0, 10**12 + 123, 0)
    for seconds in (-1, 2**62):
        with refused("INVALID_ARGUMENT", "ballots[0].cast_time"):
            client.add_ballots(poll, [ranked("abcdef", cast_time={"seconds": seconds})])


def test_sessions_are_listed_by_state_and_in_pages(client, other, poll):
    done = client.rank(CHOOSE, poll, "ann")
    left = client.start_session(poll, "bo").session
    client.add_ballots(poll, [ranked("abcdef")])
    asking = client.answer(client.start_session(poll, "bo", restart=True).session, Reply.TIE)
    client.delete_session(client.start_session(poll).session.id)
    client.rank(CHOOSE, poll, "erased")
    client.delete_voter(poll, "erased")
    assert other.list_sessions(poll) == [done, client.next_query(left.id), asking]
    for state, session in (("done", done), ("superseded", left), ("asking", asking)):
        assert [one.id for one in other.list_sessions(poll, state)] == [session.id]
    request = pb.ListSessionsRequest(poll_id=poll, page_size=2)
    request.page_token = client.call(request).next_page_token
    assert other.call(request) == pb.ListSessionsResponse(sessions=[asking])
    with refused("INVALID_ARGUMENT", "state"):
        client.call(pb.ListSessionsRequest(poll_id=poll, state=99))


@pytest.mark.parametrize("untimed", [0, 2])
def test_answer_times_neither_drift_nor_fall(untimed):
    entry = Entry(session=StoredSession(revision=untimed, query_nonces=[1] * (untimed + 4)))
    times.touch(entry, start := 10**12)
    for after in (1_290, 2_580, 2_000, 86_400_099):
        times.note_answer(entry, start + after)
    known = [start + after for after in (1_200, 2_500, 2_500, 86_400_000)]
    assert times.answer_times(entry) == [0] * untimed + known
    assert entry.session.began_earlier == bool(untimed)
    for change in (times.fold, times.unfold):
        change(entry.session)
        assert times.answer_times(entry) == [0] * untimed + known
    assert entry.session.query_nonces == [times.FORGOTTEN] * (untimed + 3) + [1]
