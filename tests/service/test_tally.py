import random
from collections import Counter
from itertools import combinations

import pytest

from askless import Goal, Ranking, Refit, Settings
from askless.v1 import decision_pb2 as pb
from tests.service.voters import prefers, ranked, refused, spelt

WORSE = "UNRANKED_WORSE"


def test_no_ballots_is_a_clear_refusal(client, poll):
    with refused("FAILED_PRECONDITION", "NO_BALLOTS"):
        client.tally(poll)
    with refused("INVALID_ARGUMENT", "rule"):
        client.tally(poll, rule=99)


@pytest.mark.parametrize("rule", pb.Rule.keys())
def test_a_tie_is_reported_and_the_unranked_stay_in_the_result(client, poll_id, rule):
    client.create_poll(poll_id, list("abc"))
    client.add_ballots(poll_id, [ranked("ab", WORSE), ranked("ba", WORSE)])
    result = client.tally(poll_id, rule=rule)
    assert result.outcome.ranking == Ranking(alternative_ids=list("abc"), ranks=[1, 1, 3])
    assert (result.outcome.winner_ids, result.condorcet_winner_id) == (["a", "b"], "")
    assert result.outcome.win_probabilities == {"a": 0.5, "b": 0.5, "c": 0}
    assert (result.counting, result.estimated_share) == (pb.COUNTING_STATED, 0)


def test_a_stated_count_can_be_redone_from_the_listed_ballots(client, poll):
    rng = random.Random(0)
    for number in range(12):
        settings = Settings(goal=Goal(top_k=number % 3))
        client.rank(prefers(rng.sample("abcdef", 6)), poll, f"v{number % 10}", settings=settings)
    client.finish_session(client.start_session(poll).session, list("fedcba"))
    client.add_ballots(poll, [ranked("ba", WORSE, count=3)])
    wins = Counter()
    for ballot in client.list_ballots(poll):
        order = spelt(ballot.rankings[0] if ballot.rankings else ballot.reviewed_ranking)
        for at, better in enumerate(order):
            for worse in set("abcdef") - set(order[: at + 1]):
                wins[better, worse] += ballot.count
    result = client.tally(poll)
    assert result.outcome.voter_count == 14
    assert [(one.first_id, one.second_id) for one in result.shares] == list(
        combinations("abcdef", 2)
    )
    for one in result.shares:
        expected = wins[one.first_id, one.second_id], wins[one.second_id, one.first_id]
        assert (14 * one.share, 14 * one.reverse_share) == pytest.approx(expected)


def test_a_poll_with_a_budget_is_estimated_and_stays_the_same_once_closed(client, other, poll_id):
    settings, manual = Settings(goal=Goal(max_questions=4)), Refit(mode="REFIT_MODE_MANUAL")
    client.create_poll(poll_id, list("fdbace"), settings=settings, refit=manual)
    for voter in range(40):
        if voter in (10, 20, 30):
            client.fit_prior(poll_id)
        client.rank(prefers("abcdef"), poll_id)
    client.close_poll(poll_id)
    result = client.tally(poll_id)
    assert result.counting == pb.COUNTING_ESTIMATED
    assert 0.3 < result.estimated_share < 11 / 15
    assert result.outcome.winner_ids[0] in "ab"
    assert all(one.share + one.reverse_share == pytest.approx(1) for one in result.shares)
    client.fit_prior(poll_id)
    assert other.tally(poll_id) == result
    assert client.tally(poll_id, counting="COUNTING_STATED").estimated_share == 0


def test_a_newcomer_loses_on_no_old_truncated_ballot(client, poll_id):
    client.create_poll(poll_id, list("abc"))
    client.add_ballots(poll_id, [ranked("ba", WORSE, count=5)])
    client.update_poll(poll_id, alternatives=list("acn"))
    shares = {one.first_id + one.second_id: one.share for one in client.tally(poll_id).shares}
    assert shares == {"ac": 1, "an": 0, "cn": 0}


def test_without_a_deleted_clicker_the_result_is_as_before(client, poll):
    client.add_ballots(poll, [ranked("abcdef"), ranked("bacdef", count=2)])
    before = client.tally(poll)
    client.rank(prefers("fedcba"), poll, "clicker")
    assert client.tally(poll) != before
    client.delete_voter(poll, "clicker")
    assert client.tally(poll) == before


def test_sessions_that_contradict_themselves_can_be_listed_and_added_to_the_same_result(
    client, poll_id
):
    rng, names = random.Random(0), list("abcdefgh")
    settings = Settings(choices_per_question=5, ask_worst=True, goal=Goal(max_questions=5))
    for id_ in (poll_id, poll_id + "copy"):
        client.create_poll(id_, names, settings=settings)

    def clicker(query):
        best, worst = rng.sample(list(query.alternatives), 2)
        return (best, worst) if query.ask_worst else best

    for _ in range(30):
        client.rank(clicker, poll_id)
    client.add_ballots(poll_id + "copy", client.list_ballots(poll_id))
    first, second = (
        client.tally(id_, counting="COUNTING_STATED") for id_ in (poll_id, poll_id + "copy")
    )
    # A listed ballot holds what stands of its answers, and not each question.
    for standing in (*first.standings, *second.standings):
        standing.ClearField("times_shown")
    assert first == second
