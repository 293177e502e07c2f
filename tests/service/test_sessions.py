import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from askless import Alternative, AsklessError, AsyncClient, Client, Ranking, Reply, Settings
from askless.v1 import elicitation_pb2 as pb
from tests.service.voters import complete, counted, ids, prefers, ranked, refused, spelt


def test_one_alternative_is_done_at_once_and_two_take_one_question(client):
    one = client.start_session(alternatives=["a"]).session
    assert (one.state, spelt(one.ranking), one.exact) == (pb.SESSION_STATE_DONE, "a", True)
    two = client.rank(prefers("ba"), alternatives=["a", "b"])
    assert (two.questions_answered, spelt(two.ranking), two.accuracy) == (1, "ba", 1)


@pytest.mark.parametrize("size", [12, 40])
def test_two_replicas_take_turns_in_one_session(client, other, size):
    names = [f"n{i}" for i in range(size)]
    order = random.Random(size).sample(names, size)
    session = client.start_session(alternatives=names).session
    while session.HasField("query"):
        replica = (client, other)[session.questions_answered % 2]
        assert session.expected_questions_left >= 1
        session = replica.answer(session, prefers(order)(session.query))
    assert session.exact
    assert session.ranking == Ranking(alternative_ids=order)
    assert [alternative.label for alternative in session.alternatives] == order


async def test_the_asyncio_client_takes_a_coroutine(addresses):
    async def choose(query):
        return prefers("cab")(query)

    async with AsyncClient(addresses[0]) as client:
        assert spelt((await client.rank(choose, alternatives=list("abc"))).ranking) == "cab"
        with refused("NOT_FOUND", "POLL_NOT_FOUND"):
            await client.get_poll("none")


def test_left_and_right_are_random(client):
    starts = [client.start_session(alternatives=["a", "b"]) for _ in range(40)]
    assert {ids(start.session.query)[0] for start in starts} == {"a", "b"}


def test_undoing_the_last_answer_withdraws_the_ballot(client, poll):
    session = client.start_session(poll).session
    while session.HasField("query"):
        last, session = session, client.answer(session, prefers("fedcba")(session.query))
    assert counted(client, poll) == ["fedcba"]
    undone = client.undo(session)
    assert client.undo(session) == undone
    assert ids(undone.query) == ids(last.query)
    assert undone.query.id != last.query.id
    assert not undone.HasField("ranking")
    assert (client.get_poll(poll).ballot_count, counted(client, poll)) == (0, [])
    with refused("ABORTED", "STALE_QUERY"):
        client.answer(last, ids(last.query)[0])
    corrected = complete(client, undone, prefers("abcdef"))
    assert counted(client, poll) == [spelt(corrected.ranking)] != ["fedcba"]


@pytest.mark.parametrize("size", [6, 35])
def test_undo_goes_back_to_the_start_without_reusing_an_id(client, size):
    names = [f"n{i}" for i in range(size)]
    session, seen = client.start_session(alternatives=names).session, []
    for pick in [0, 0, 0, "u", "u", 1, "u", "u", 1, 1]:
        seen.append(session.query.id)
        reply = Reply.UNDO if pick == "u" else ids(session.query)[pick]
        session = client.answer(session, reply)
    assert len(set(seen)) == len(seen)
    session = client.undo(client.undo(session))
    assert (session.questions_answered, session.undo_query_id) == (0, "")
    assert complete(client, session, prefers(names[::-1])).ranking.alternative_ids == names[::-1]


def test_the_same_answer_at_two_replicas_counts_once(client, other, poll):
    session = first = client.start_session(poll).session
    with ThreadPoolExecutor(4) as threads:
        while session.HasField("query"):
            pick = prefers("abcdef")(session.query)
            calls = [threads.submit(c.answer, session, pick) for c in (client, other) * 2]
            replies = [call.result() for call in calls]
            assert replies == [replies[0]] * 4
            assert replies[0].questions_answered == session.questions_answered + 1
            session = replies[0]
    assert client.answer(first, prefers("abcdef")(first.query)) == session
    assert client.get_poll(poll).ballot_count == 1


def test_of_two_different_answers_one_is_aborted(client, other):
    session = client.start_session(alternatives=list("abc")).session
    with ThreadPoolExecutor(2) as threads:
        picks = zip((client, other), ids(session.query), strict=True)
        calls = [threads.submit(replica.answer, session, pick) for replica, pick in picks]
    (error,) = [call.exception() for call in calls if call.exception()]
    assert (error.code.name, error.reason) == ("ABORTED", "ALREADY_ANSWERED")
    assert client.next_query(session.id).questions_answered == 1


def test_a_restarted_app_gets_the_pending_question_and_can_undo(client, other, poll):
    first = client.start_session(poll).session
    second = client.answer(first, ids(first.query)[0])
    assert other.next_query(first.id) == second
    assert ids(other.undo(other.next_query(first.id)).query) == ids(first.query)


def test_asking_again_resumes_and_anything_else_supersedes(client, other, poll):
    first = client.start_session(poll, "ann")
    session = client.answer(first.session, ids(first.session.query)[0])
    resumed = other.start_session(poll, "ann")
    assert (resumed.session, resumed.session_token) == (session, first.session_token)
    for change in ({"restart": True}, {"settings": Settings(require_review=True)}):
        newer = other.start_session(poll, "ann", **change).session
        assert client.next_query(session.id).state == pb.SESSION_STATE_SUPERSEDED
        with refused("ABORTED", "SESSION_SUPERSEDED"):
            client.answer(session, ids(session.query)[0])
        with refused("ABORTED", "SESSION_SUPERSEDED"):
            client.finish_session(client.next_query(session.id))
        session = newer


def test_a_second_ballot_replaces_the_first_which_stands_until_then(client, poll):
    old = client.rank(prefers("abcdef"), poll, "ann")
    session = client.start_session(poll, "ann").session
    assert counted(client, poll) == ["abcdef"]
    with refused("ABORTED", "SESSION_SUPERSEDED"):
        client.undo(old)
    new = complete(client, session, prefers("fbcdea"))
    assert (client.get_poll(poll).ballot_count, counted(client, poll)) == (1, ["fbcdea"])
    client.undo(new)
    assert (client.get_poll(poll).ballot_count, counted(client, poll)) == (1, ["abcdef"])
    voter = client.get_voter(poll, "ann")
    assert [session.id for session in voter.sessions] == [old.id, new.id]
    assert [ballot.session_id for ballot in voter.ballots] == [old.id]


def test_a_stale_device_cannot_undo_over_an_added_ballot(client, poll):
    session = client.rank(prefers("abcdef"), poll, "ann")
    client.add_ballots(poll, [ranked("fedcba", voter_id="ann")])
    with refused("ABORTED", "SESSION_SUPERSEDED"):
        client.undo(session)
    assert counted(client, poll) == ["fedcba"]


@pytest.mark.parametrize("in_poll", [True, False])
def test_a_request_id_returns_the_same_session(client, other, poll, in_poll):
    request = pb.StartSessionRequest(
        poll_id=poll if in_poll else "",
        voter_id="ann",
        request_id=poll,
        alternatives=[Alternative(id=id_) for id_ in "abc"],
    )
    first = client.call(request)
    assert other.call(request) == first
    done = complete(client, first.session, prefers("abc"))
    assert other.call(request).session == done
    request.voter_id = "bob"
    assert client.call(request).session.id != first.session.id
    del request.alternatives[0]
    with refused("INVALID_ARGUMENT", "request_id"):
        client.call(request)


def test_a_repeated_request_that_resumed_a_session_still_means_that_one(client, poll):
    session = client.start_session(poll, "ann").session
    request = pb.StartSessionRequest(poll_id=poll, voter_id="ann", request_id="again")
    assert client.call(request).session == session
    done = complete(client, session, prefers("abcdef"))
    assert client.call(request).session == done


def test_review_waits_and_the_corrected_ranking_is_kept_apart(client, poll):
    session = client.rank(prefers("abcdef"), poll, settings=Settings(require_review=True))
    assert (session.state, counted(client, poll)) == (pb.SESSION_STATE_REVIEW, [])
    with refused("ABORTED", "STALE_REVISION"):
        client.call(pb.FinishSessionRequest(session_id=session.id, revision=session.revision - 1))
    with refused("INVALID_ARGUMENT", "ranking.alternative_ids"):
        client.finish_session(session, list("abcdez"))
    done = client.finish_session(session, list("bacdef"))
    assert client.finish_session(session, list("bacdef")) == done
    assert (done.state, spelt(done.ranking), done.exact) == (pb.SESSION_STATE_DONE, "bacdef", False)
    (ballot,) = client.list_ballots(poll)
    assert (spelt(ballot.rankings[0]), spelt(ballot.reviewed_ranking)) == ("abcdef", "bacdef")


def test_finishing_early_casts_the_answers_and_never_the_guess(client, poll):
    session = client.start_session(poll).session
    best, worse = ids(session.query)
    done = client.finish_session(client.answer(session, best))
    assert not done.exact
    assert spelt(done.ranking).index(best) < spelt(done.ranking).index(worse)
    (ballot,) = client.list_ballots(poll)
    assert not ballot.rankings
    assert [(c.offered_ids, c.chosen_ids) for c in ballot.choices] == [([best, worse], [best])]


def test_deleting_a_session_takes_its_ballot_with_it(client, poll):
    for session in (
        client.rank(prefers("abcdef"), poll),
        client.rank(prefers("a"), alternatives=["a"]),
    ):
        client.delete_session(session.id)
        client.delete_session(session.id)
        with refused("NOT_FOUND", "SESSION_NOT_FOUND"):
            client.next_query(session.id)
    assert (client.get_poll(poll).ballot_count, counted(client, poll)) == (0, [])


def test_closing_leaves_each_ballot_wholly_in_or_out(client, other, poll):
    closed = threading.Event()

    def vote(number):
        if number == 20:
            count = other.close_poll(poll).ballot_count
            closed.set()
            return count
        assert number < 39 or closed.wait(90)
        try:
            return client.rank(prefers("abcdef"), poll, f"voter {number}").id
        except AsklessError as error:
            assert error.reason == "POLL_CLOSED"

    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(vote, range(40)))
    frozen, done = results.pop(20), set(results) - {None}
    assert 0 < frozen == len(done) < 39
    assert {ballot.session_id for ballot in client.list_ballots(poll)} == done
    session = client.next_query(done.pop())
    for change in (client.undo, lambda s: client.delete_session(s.id)):
        with refused("FAILED_PRECONDITION", "POLL_CLOSED"):
            change(session)


def test_a_session_token_continues_its_own_session_and_sees_no_estimate(client, addresses, poll):
    mine, theirs = client.start_session(poll), client.start_session(poll)
    with Client(addresses[1], key=mine.session_token) as app:
        session = app.answer(mine.session, ids(mine.session.query)[0])
        session = app.finish_session(session)
        assert (session.accuracy, session.HasField("ranking"), session.alternatives) == (
            0,
            False,
            [],
        )
        assert client.next_query(session.id).HasField("ranking")
        for call, argument in ((app.next_query, theirs.session.id), (app.get_prior, poll)):
            with refused("PERMISSION_DENIED", "NOT_THIS_SESSION"):
                call(argument)
    open_ = client.start_session(poll, settings=Settings(show_estimates=True))
    with Client(addresses[1], key=open_.session_token) as app:
        assert app.finish_session(open_.session).HasField("ranking")


@pytest.mark.parametrize("choices", [2, 4])
def test_undo_after_the_end_shows_each_question_as_it_was_shown(client, poll_id, choices):
    client.create_poll(poll_id, list("abcdefghij"), settings={"choices_per_question": choices})
    session, seen = client.start_session(poll_id).session, []
    while session.HasField("query"):
        seen.append(ids(session.query))
        session = client.answer(session, min(seen[-1]))
    assert any(one != sorted(one) for one in seen)
    for turn, shown in enumerate(reversed(seen)):
        session = client.undo(session)
        assert ids(session.query) == shown
        if turn % 3 == 1 and session.questions_answered:
            session = client.finish_session(session)
