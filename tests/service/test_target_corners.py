"""Polls with a target that have next to nothing to go on."""

import pytest

from askless import Reply

MANUAL = {"mode": "manual"}
pytestmark = pytest.mark.parametrize("addresses", ["redis"], indirect=True)


@pytest.mark.parametrize("scope", ["population", "voters"])
@pytest.mark.parametrize(("size", "top_k"), [(2, 1), (2, 2), (40, 10), (150, 0)])
def test_one_answer_is_enough_to_refit_and_to_count(client, poll_id, scope, size, top_k):
    target, settings = (
        {"top_k": top_k, "scope": scope, "rule": "copeland"},
        {"goal": {"max_questions": 1}},
    )
    client.create_poll(poll_id, range(size), target=target, settings=settings, refit=MANUAL)
    client.rank(lambda query: Reply.SKIP, poll_id, "blank")
    client.rank(lambda query: query.alternatives[0], poll_id, "v")
    client.fit_prior(poll_id)
    progress = client.tally(poll_id).progress
    assert progress.settled == (scope == "voters" and size == 2)
    assert client.rank(lambda query: Reply.TIE, poll_id, "w").questions_answered == 1


@pytest.mark.parametrize("staying", ["xy", "axy"])
def test_a_visit_ends_when_its_alternatives_are_withdrawn(client, poll_id, staying):
    settings = {"goal": {"max_questions": 5}, "tolerate_mistakes": True}
    client.create_poll(poll_id, list("abcd"), target={}, settings=settings, refit=MANUAL)
    session = client.start_session(poll_id, "v").session
    session = client.undo(client.answer(session, session.query.alternatives[0]))
    client.update_poll(poll_id, alternatives=list(staying))
    assert not client.answer(session, session.query.alternatives[0]).HasField("query")
