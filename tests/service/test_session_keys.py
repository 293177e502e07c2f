"""A session key runs its own sessions. It learns nothing of other ballots, and harms none."""

import grpc
import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from askless import Alternative, AsyncClient, Attribute, Client, Goal, Reply, Settings
from askless.testing import local_service
from askless.v1 import elicitation_pb2 as pb
from tests.service.voters import complete, counted, ids, prefers, ranked, refused, spelt

ESTIMATES = Settings(show_estimates=True)


@pytest.fixture(scope="module")
def address():
    with local_service("--api-key", "admin", "--session-key", "web", "--no-refits") as address:
        yield address


@pytest.fixture
def client(address):
    with Client(address, key="admin") as client:
        yield client


@pytest.fixture
def web(address):
    with Client(address, key="web") as client:
        yield client


def test_it_sees_what_the_token_sees_at_every_step(address, client, web, poll):
    client.add_ballots(poll, [ranked("fedcba", count=50)])
    client.fit_prior(poll)
    settings = Settings(goal=Goal(max_questions=2), require_review=True)
    started = web.start_session(poll, settings=settings)
    session = started.session
    with Client(address, key=started.session_token) as app:
        for step in ("answer", "undo", "answer", "answer", "finish_session", "undo"):
            assert session == app.next_query(session.id) == web.next_query(session.id)
            assert not session.accuracy and not session.HasField("ranking")
            pick = ids(session.query)[:1] if step == "answer" else []
            session = getattr(web, step)(session, *pick)
    assert client.next_query(session.id).accuracy


async def test_a_stream_shows_it_no_more(address, client, poll):
    theirs = client.start_session(poll).session
    async with AsyncClient(address, key="web") as web:
        own = (await web.start_session(poll)).session
        assert not (await web.answer(own, ids(own.query)[0])).accuracy
        with refused("PERMISSION_DENIED", "NOT_THIS_SESSION"):
            await web.answer(theirs, ids(theirs.query)[0])


def test_only_the_poll_can_let_it_see_estimates(client, web, poll):
    with refused("PERMISSION_DENIED", "ESTIMATES_NOT_ALLOWED"):
        web.start_session(poll, settings=ESTIMATES)
    assert web.start_session(alternatives=list("ab"), settings=ESTIMATES).session.accuracy
    client.update_poll(poll, settings=ESTIMATES)
    assert web.start_session(poll, settings=ESTIMATES).session.accuracy
    assert web.start_session(poll).session.accuracy


@pytest.mark.parametrize("kind", ["ranking", "attributes", "new alternatives", "voter model"])
def test_its_sessions_are_the_same_for_a_known_voter_as_for_a_stranger(client, web, poll_id, kind):
    sizes = [Alternative(id=id_, numbers={"size": at}) for at, id_ in enumerate("abcdef")]
    if kind == "ranking":
        client.create_poll(poll_id, list("abcdef"), settings=ESTIMATES)
    else:
        client.create_poll(poll_id, sizes, attributes=[Attribute(name="size")], settings=ESTIMATES)
    client.add_ballots(poll_id, [ranked("fedcba", voter_id="ann")])
    fields = {
        "new alternatives": {"alternatives": [*sizes, Alternative(id="g", numbers={"size": 9})]},
        "voter model": {"settings": Settings(strategy="STRATEGY_LEARN_VOTER_MODEL")},
    }.get(kind, {})

    def seen(caller, voter_id):
        session = caller.start_session(poll_id, voter_id, **fields).session
        done = caller.finish_session(session)
        return session.expected_questions_left, done.accuracy, spelt(done.ranking)

    assert seen(web, "ann") == seen(web, "stranger") != seen(client, "ann")


def test_it_neither_resumes_nor_supersedes_an_api_keys_session(client, web, poll):
    request = pb.StartSessionRequest(poll_id=poll, voter_id="ann", request_id="1")
    hers = client.call(request)
    for started in (
        web.call(request),
        web.start_session(poll, "ann"),
        web.start_session(poll, "ann", restart=True),
    ):
        assert started.session.id != hers.session.id
        assert started.session_token != hers.session_token
    assert web.start_session(poll, "ann") == started
    done = complete(client, hers.session, prefers("badcfe"))
    assert counted(client, poll) == ["badcfe"]
    assert client.undo(done).HasField("query")
    alone = pb.StartSessionRequest(alternatives=[Alternative(id=poll)], request_id=poll)
    assert client.call(alone).session_token != web.call(alone).session_token


def test_an_api_key_does_not_hand_a_voter_a_session_whose_token_is_out(client, web, poll):
    planted = web.start_session(poll, "ann").session
    assert client.start_session(poll, "ann").session.id != planted.id
    assert web.next_query(planted.id).state == pb.SESSION_STATE_SUPERSEDED


def test_the_id_of_an_api_keys_session_gets_it_nowhere(client, web, poll):
    done = client.rank(prefers("badcfe"), poll, "ann")
    for request in (
        pb.NextQueryRequest(session_id=done.id),
        pb.AnswerRequest(session_id=done.id, query_id=done.undo_query_id, tie=True),
        pb.UndoRequest(session_id=done.id, query_id=done.undo_query_id),
        pb.FinishSessionRequest(session_id=done.id, ranking={"alternative_ids": list("abcdef")}),
        pb.DeleteSessionRequest(session_id=done.id),
    ):
        with refused("PERMISSION_DENIED", "NOT_THIS_SESSION"):
            web.call(request)
    assert client.next_query(done.id) == done


def test_whatever_it_casts_and_takes_back_the_earlier_ballot_is_whole(client, web, poll):
    client.rank(prefers("badcfe"), poll, "ann")
    before = client.list_ballots(poll)
    for answers in (0, 1, 15):
        session = web.start_session(poll, "ann").session
        while session.HasField("query") and session.questions_answered < answers:
            session = web.answer(session, min(ids(session.query)))
        session = web.finish_session(session)
        assert spelt(session.ranking) == ("abcdef" if answers == 15 else "")
        web.delete_session(session.id)
        assert client.list_ballots(poll) == before


@pytest.mark.parametrize("how", ["finished at once", "only skips", "one alternative"])
def test_a_session_in_which_nothing_was_said_is_no_ballot(client, poll, how):
    client.rank(prefers("badcfe"), poll, "ann")
    before = client.list_ballots(poll), client.tally(poll)
    pick = Reply.SKIP if how == "only skips" else Reply.FINISH
    shown = ["a"] if how == "one alternative" else []
    for voter_id in ("ann", "bo", ""):
        done = client.rank(lambda _: pick, poll, voter_id, alternatives=shown)
        assert done.state == pb.SESSION_STATE_DONE
        assert client.get_poll(poll).ballot_count == 1
        assert (client.list_ballots(poll), client.tally(poll)) == before
        client.delete_session(client.undo(done).id)
        assert client.get_poll(poll).ballot_count == 1


def test_a_reviewed_ranking_makes_an_unanswered_session_a_ballot(client, poll):
    blank = client.finish_session(client.start_session(poll, "ann").session)
    client.finish_session(blank, list("fedcba"))
    assert client.get_poll(poll).ballot_count == 1
    assert client.tally(poll).outcome.winner_ids == ["f"]


@pytest.mark.parametrize("restart", [False, True])
def test_a_request_id_is_not_reused_with_restart_changed(client, poll, restart):
    request = pb.StartSessionRequest(poll_id=poll, voter_id="ann", request_id="1", restart=restart)
    resuming = pb.StartSessionRequest(poll_id=poll, voter_id="ann", request_id="2")
    first = client.call(request)
    for one in (request, resuming):
        assert client.call(one) == client.call(one) == first
        one.restart = not one.restart
        with refused("INVALID_ARGUMENT", "request_id"):
            client.call(one)


def test_reflection_refuses_a_made_up_token(address, web, poll):
    token = web.start_session(poll).session_token

    def reflect(secret):
        with grpc.insecure_channel(address) as channel:
            call = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(
                iter([reflection_pb2.ServerReflectionRequest(list_services="")]),
                metadata=[("authorization", f"Bearer {secret}")],
            )
            return len(list(call))

    assert reflect("admin") == reflect("web") == reflect(token) == 1
    with pytest.raises(grpc.RpcError) as failure:
        reflect(token[:-20] + "A" * 20)
    assert failure.value.code().name == "UNAUTHENTICATED"


def test_it_cannot_keep_a_voters_answers_whether_or_not_there_are_any(client, web, poll):
    client.add_ballots(poll, [ranked("fedcba", voter_id="ann")])
    for voter in ("ann", "nobody"):
        with refused("PERMISSION_DENIED", "KEEP_ANSWERS_NOT_ALLOWED"):
            web.start_session(poll, voter, keep_answers=True)


def test_it_cannot_start_a_parallel_session(client, web, poll_id):
    client.create_poll(poll_id, list("abc"), target={})
    with refused("PERMISSION_DENIED", "PARALLEL_NOT_ALLOWED"):
        web.start_session(poll_id, "ann", parallel=True)


def test_it_sets_tags_but_reads_none_and_cannot_use_them_up(client, web, poll):
    client.rank(prefers("abcdef"), poll, "ann", tags={"job": "dentist"})
    session = web.rank(prefers("fedcba"), poll, "ann", tags={"age": "30"})
    assert b"dentist" not in session.SerializeToString()
    assert dict(client.get_voter(poll, "ann").tags) == {"job": "dentist", "age": "30"}
    for read in (web.list_voters, web.list_ballots, web.tally):
        with refused("PERMISSION_DENIED", "SESSIONS_ONLY"):
            read(poll)
    many = {str(name): "x" for name in range(7)}
    with refused("INVALID_ARGUMENT", "tags"):
        web.start_session(poll, tags=many)
    client.start_session(poll, tags=many)
    web.start_session(poll, tags=many)
