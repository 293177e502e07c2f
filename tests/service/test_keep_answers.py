"""A voter's earlier answers taken as given, and the places that are only guessed."""

import random

from askless import Goal, Prior, Reply, Settings
from askless.v1 import elicitation_pb2 as pb
from askless.v1 import poll_pb2
from tests.service.voters import complete, counted, ids, prefers, ranked, refused, spelt

BUDGET = Settings(goal=Goal(max_questions=1))


def keep(client, poll, order, reconsider="", **fields):
    return client.rank(
        prefers(order), poll, "ann", keep_answers=True, reconsider_ids=[*reconsider], **fields
    )


def test_with_150_ranked_a_change_costs_what_is_promised(client, other, poll_id):
    order = [str(number) for number in range(150)]
    client.create_poll(poll_id, random.Random(0).sample(order, 150), refit={"mode": "manual"})
    client.add_ballots(poll_id, [ranked(order, voter_id="ann"), ranked(order[::-1], count=30)])
    client.fit_prior(poll_id)
    order.append(order.pop(3))
    sessions = [client.rank(prefers(order), poll_id, "ann")]
    order.insert(1, order.pop(120))
    sessions.append(keep(other, poll_id, order, ["121"]))
    client.add_alternatives(poll_id, ["new"])
    order.insert(17, "new")
    sessions.append(keep(client, poll_id, order))
    for session, most in zip(sessions, (178, 9, 9), strict=True):
        assert session.exact and not session.guessed_ids
        assert session.questions_answered <= most
    (ballot,) = client.get_voter(poll_id, "ann").ballots
    assert ballot.rankings[0].alternative_ids == order == sessions[-1].ranking.alternative_ids


def test_where_nothing_is_open_nothing_is_asked_or_cast(client, poll):
    assert keep(client, poll, "fedcba").questions_answered >= 5
    session = keep(client, poll, "abcdef", prior=Prior())
    assert (session.questions_answered, spelt(session.ranking)) == (0, "fedcba")
    assert session.exact and counted(client, poll) == ["fedcba"]


def test_short_visits_add_up_to_the_whole_ranking(client, poll):
    asked = []

    def choose(query):
        asked.append(frozenset(ids(query)))
        return prefers("cafebd")(query)

    for _ in range(15):
        session = client.rank(choose, poll, "ann", keep_answers=True, settings=BUDGET)
        assert session.questions_answered <= 1
    assert (session.exact, spelt(session.ranking)) == (True, "cafebd")
    assert len(asked) == len(set(asked))
    assert spelt(client.tally(poll).outcome.ranking) == "cafebd"


def test_what_follows_through_a_reconsidered_one_stays(client, poll_id):
    client.create_poll(poll_id, list("abc"))
    ballot = ranked("ab", "UNRANKED_UNKNOWN", voter_id="ann")
    ballot.rankings.add(alternative_ids=["b", "c"], unranked="UNRANKED_UNKNOWN")
    client.add_ballots(poll_id, [ballot])
    assert spelt(keep(client, poll_id, "bca", "b").ranking) == "bac"


def test_the_unranked_of_a_truncated_ballot_are_asked_even_without_its_top(client, poll):
    client.add_ballots(poll, [ranked("a", "UNRANKED_WORSE", voter_id="ann")])
    subset = keep(client, poll, "dcb", alternatives=list("bcd"))
    assert (subset.exact, spelt(subset.ranking)) == (True, "dcb")
    client.add_ballots(poll, [ranked("a", "UNRANKED_WORSE", voter_id="ann")])
    assert spelt(keep(client, poll, "fedcba", "a").ranking) == "fedcba"


def test_kept_answers_outlast_an_undo_and_a_backup(client, poll):
    client.add_ballots(poll, [ranked("abcdef", voter_id="ann")])
    keep(client, poll, "bcdeaf", "a")
    page = client.call(poll_pb2.ExportPollRequest(poll_id=poll))
    client.call(poll_pb2.RestorePollRequest(poll_id=poll + "2", request_id="r", data=page.data))
    (session,) = client.get_voter(poll + "2", "ann").sessions
    while session.undo_query_id:
        session = client.undo(session)
    assert counted(client, poll + "2") == ["abcdef"]
    session = complete(client, session, prefers("fedcba"))
    assert (spelt(session.ranking), session.questions_answered <= 4) == ("bcdefa", True)


def test_fallible_answers_never_become_exact_but_save_questions(client, poll_id):
    order = list("abcdefghijkl")
    client.create_poll(poll_id, order)
    fallible = Settings(tolerate_mistakes=True)
    first = client.rank(prefers(order), poll_id, "ann", settings=fallible)
    second = keep(client, poll_id, order, settings=fallible)
    assert second.questions_answered < first.questions_answered / 2
    assert second.guessed_ids == second.ranking.alternative_ids
    assert keep(client, poll_id, order[::-1]).ranking.alternative_ids == order[::-1]


def test_guessed_are_those_whose_place_is_open(client, poll):
    client.add_ballots(poll, [ranked("abc", "UNRANKED_WORSE", voter_id="ann")])
    session = client.rank(lambda _: Reply.FINISH, poll, "ann", keep_answers=True)
    assert spelt(session.ranking)[:3] == "abc" and not session.exact
    assert session.guessed_ids == session.ranking.alternative_ids[3:]
    assert not client.finish_session(session, list("abcfed")).guessed_ids


def test_a_session_is_resumed_only_by_the_same_request(client, poll):
    client.add_ballots(poll, [ranked("abcdef", voter_id="ann")])

    def start(*reconsidered):
        started = client.start_session(poll, "ann", keep_answers=True, reconsider_ids=reconsidered)
        return started.session.id

    assert start("a", "b") == start("b", "a") != start("a")
    assert start("a") != client.start_session(poll, "ann").session.id


def test_a_bad_request_is_refused_by_name(client, poll):
    named = {"poll_id": poll, "voter_id": "ann", "keep_answers": True}
    for field, fields in [
        ("keep_answers", named | {"voter_id": ""}),
        ("keep_answers", named | {"poll_id": "", "alternatives": [{"id": "a"}]}),
        ("reconsider_ids", named | {"keep_answers": False, "reconsider_ids": ["a"]}),
        ("reconsider_ids", named | {"reconsider_ids": ["a"] * 501}),
        ("reconsider_ids[1]", named | {"reconsider_ids": ["a", "z"]}),
    ]:
        with refused("INVALID_ARGUMENT", field):
            client.call(pb.StartSessionRequest(**fields))
