"""Goals, richer questions, real people, large polls and returning voters."""

import math
import random
from itertools import combinations

import pytest

from askless import Goal, Prior, Ranking, Refit, Reply, Settings
from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE
from tests.service.voters import complete, counted, ids, prefers, ranked, refused, spelt

LETTERS = "abcdefghijkl"
ORDER = "kcahfjldbieg"
# When an automatic refit ends is a matter of chance, and it changes the questions.
MANUAL = Refit(mode="REFIT_MODE_MANUAL")


def test_top_k_lists_those_k_and_casts_a_truncated_ballot(client, poll):
    session = client.rank(prefers("dbface"), poll, settings=Settings(goal=Goal(top_k=2)))
    assert session.exact
    assert session.ranking == Ranking(alternative_ids=list("db"), unranked=UNRANKED_WORSE)
    assert client.list_ballots(poll)[0].rankings == [session.ranking]


def test_the_first_condition_met_ends_the_session(client):
    def ask(**goal):
        return client.rank(prefers(ORDER), alternatives=list(LETTERS), settings=Settings(goal=goal))

    enough, budget = ask(accuracy=0.8, max_questions=99), ask(accuracy=0.99, max_questions=4)
    assert 0.8 <= enough.accuracy < 0.9
    assert (budget.questions_answered, budget.exact) == (4, False)
    assert sorted(spelt(budget.ranking)) == list(LETTERS)
    assert spelt(ask(accuracy=1).ranking) == ORDER


@pytest.mark.parametrize("worst", [False, True])
def test_showing_more_takes_fewer_screens(client, worst):
    settings = Settings(choices_per_question=4, ask_worst=worst)
    session = client.start_session(alternatives=list(LETTERS), settings=settings).session
    assert (len(session.query.alternatives), session.query.ask_worst) == (4, worst)
    if worst:
        with refused("INVALID_ARGUMENT", "worst_id"):
            client.answer(session, ids(session.query)[0])
    session = complete(client, session, prefers(ORDER))
    assert (spelt(session.ranking), session.exact) == (ORDER, True)
    assert session.questions_answered < (17 if worst else 26)


def test_ties_chain_into_one_tier(client):
    asked = []

    def choose(query):
        asked.append(set(ids(query)))
        return prefers("abcd")(query) if "d" in asked[-1] else Reply.TIE

    session = client.rank(choose, alternatives=list("abcd"))
    assert (spelt(session.ranking), session.ranking.ranks, session.exact) == (
        "abcd",
        [1, 1, 1, 4],
        True,
    )
    assert sum("d" not in pair for pair in asked) == 2


@pytest.mark.parametrize(
    "skipped", [["ab"], ["ab", "bc"], list(map("".join, combinations("abcde", 2)))]
)
@pytest.mark.parametrize(
    "settings", [{}, {"strategy": 1}, {"goal": {"top_k": 2}}, {"tolerate_mistakes": True}]
)
def test_a_skipped_pair_is_never_asked_again(client, skipped, settings):
    asked = []

    def choose(query):
        asked.append("".join(sorted(ids(query))))
        return Reply.SKIP if asked[-1] in skipped else prefers("abcde")(query)

    session = client.rank(choose, alternatives=list("abcde"), settings=Settings(**settings))
    assert all(asked.count(pair) <= 1 for pair in skipped)
    assert not session.exact


def test_skipping_everything_on_a_long_list_ends(client):
    session = client.rank(lambda _: Reply.SKIP, alternatives=[str(i) for i in range(40)])
    assert session.questions_answered <= 121
    assert (len(session.ranking.alternative_ids), session.accuracy) == (40, 0.5)


def test_a_slip_is_outvoted_and_a_random_clicker_stands_out(client, poll_id):
    client.create_poll(
        poll_id, list(LETTERS), settings=Settings(tolerate_mistakes=True), refit=MANUAL
    )
    rng, answers, wrong = random.Random(1), [], 0

    def slips_once(query):
        answers.append(query.id)
        return prefers(ORDER[::-1] if len(answers) == 3 else ORDER)(query)

    for _ in range(3):
        answers.clear()
        places = spelt(client.rank(slips_once, poll_id).ranking).index
        wrong += sum(places(a) > places(b) for a, b in combinations(ORDER, 2))
    assert wrong <= 12
    client.rank(prefers(ORDER), poll_id)
    for _ in range(10):
        client.rank(lambda query: rng.choice(ids(query)), poll_id)
    careful, *clickers = client.list_ballots(poll_id)[3:]
    assert (careful.fallible, careful.consistency) == (True, 1)
    assert sum(ballot.consistency for ballot in clickers) / 10 < 0.7


def test_a_large_poll_is_asked_in_subsets(client, poll_id):
    names = [f"n{i}" for i in range(5000)]
    client.create_poll(poll_id, names)
    with refused("INVALID_ARGUMENT", "alternatives"):
        client.start_session(poll_id)
    named = client.rank(prefers(names), poll_id, alternatives=["n4999", "n7", "n300"])
    picked = client.rank(prefers(names), poll_id, settings=Settings(subset_size=8))
    assert named.ranking.alternative_ids == ["n7", "n300", "n4999"]
    assert len(picked.ranking.alternative_ids) == 8
    for ballot, session in zip(client.list_ballots(poll_id), (named, picked), strict=True):
        assert ballot.rankings[0].alternative_ids == session.ranking.alternative_ids
        assert ballot.rankings[0].unranked == UNRANKED_UNKNOWN


def test_subsets_favour_the_alternatives_that_nobody_compared(client, poll_id):
    client.create_poll(poll_id, list(LETTERS), settings=Settings(subset_size=3), refit=MANUAL)
    client.add_ballots(poll_id, [ranked(LETTERS[:9], UNRANKED_UNKNOWN, count=500)])
    client.fit_prior(poll_id)
    shown = "".join(spelt(client.rank(prefers(LETTERS), poll_id).ranking) for _ in range(9))
    assert sum(letter in "jkl" for letter in shown) > 15


def test_alternatives_come_and_go_while_sessions_run(client, other, poll):
    client.add_ballots(poll, [ranked("abc", UNRANKED_WORSE, count=40)])
    client.fit_prior(poll)
    running = other.start_session(poll).session
    client.update_poll(poll, alternatives=list("acdefg"))
    assert spelt(complete(other, running, prefers("fedcba")).ranking) == "fedcba"
    assert spelt(other.rank(prefers("gacdef"), poll).ranking) == "gacdef"
    assert client.list_ballots(poll)[0].rankings[0].offered_ids == list("abcdef")
    fit = client.fit_prior(poll, family="PRIOR_FAMILY_PLACKETT_LUCE", validate_only=True)
    assert fit.prior.alternative_ids == list("acdefg")
    assert fit.degeneracy.never_lose_ids == ["g"]
    client.add_ballots(poll, [ranked("g", UNRANKED_WORSE)])
    assert [
        one.id for one in client.update_poll(poll, alternatives=list("gabcdef")).alternatives
    ] == list("abcdefg")
    assert counted(client, poll)[:2] == ["abc", "fedcba"]
    assert "b" not in client.list_ballots(poll)[-1].rankings[0].offered_ids


@pytest.mark.parametrize("size", [12, 50])
def test_confirming_an_unchanged_ranking_takes_one_question_a_place(client, poll_id, size):
    names = [f"n{i}" for i in range(size)]
    order = random.Random(0).sample(names, size)
    client.create_poll(poll_id, names, refit=MANUAL)
    client.add_ballots(poll_id, [ranked(order, voter_id="ann"), ranked(names, count=30)])
    client.fit_prior(poll_id)
    assert client.rank(prefers(order), poll_id, "ann").questions_answered == size - 1
    changed = client.rank(prefers(order[::-1]), poll_id, "ann")
    assert changed.ranking.alternative_ids == order[::-1]
    assert changed.questions_answered < 1.15 * math.log2(math.factorial(size)) + 7


FIVE = list("abcde")
PRIORS = [
    Prior(mallows={"reference": FIVE, "phi": 0.1}),
    Prior(
        mallows_mixture={
            "components": [{"reference": order, "phi": 0.1} for order in (FIVE, list("cadeb"))],
            "weights": [9, 1],
        }
    ),
    Prior(alternative_ids=["z", *FIVE], plackett_luce={"weights": [1, 1e8, 1e6, 1e4, 1e2, 1]}),
    Prior(single_peaked={"axis": FIVE, "phi": 0.1}),
    Prior(
        thurstone={
            "components": [{"weight": 1, "means": [40, 30, 20, 10, 0], "variances": [1] * 5}]
        }
    ),
]


@pytest.mark.parametrize("prior", PRIORS, ids=lambda prior: prior.WhichOneof("model"))
@pytest.mark.parametrize("settings", [{}, {"strategy": 1}, {"choices_per_question": 3}])
def test_every_prior_guides_the_questions_but_never_the_answers(client, prior, settings):
    for order in ("abcde", "bdaec"):
        session = client.rank(
            prefers(order), alternatives=FIVE, prior=prior, settings=Settings(**settings)
        )
        assert (spelt(session.ranking), session.exact) == (order, True)
        assert order != "abcde" or session.questions_answered <= 6


@pytest.mark.parametrize(
    ("prior", "field"),
    [
        ({"mallows": {"reference": FIVE, "phi": 0}}, "mallows.phi"),
        ({"mallows": {"reference": FIVE, "phi": math.nan}}, "mallows.phi"),
        ({"mallows": {"reference": FIVE[1:], "phi": 1}}, "mallows.reference"),
        ({"single_peaked": {"axis": [*FIVE, "a"], "phi": 1}}, "single_peaked.axis"),
        ({"plackett_luce": {"weights": [1, 1, -1, 1, 1]}}, "plackett_luce.weights"),
        ({"plackett_luce": {"weights": [1]}}, "plackett_luce.weights"),
        ({"alternative_ids": ["a"], "plackett_luce": {"weights": [1]}}, "alternative_ids"),
        ({"mallows_mixture": {}}, "mallows_mixture.components"),
        (
            {"mallows_mixture": {"components": [{"reference": FIVE, "phi": 1}], "weights": [-1]}},
            "mallows_mixture.weights",
        ),
        (
            {"thurstone": {"components": [{"weight": 1, "means": [math.inf] * 5}]}},
            "thurstone.components[0].means",
        ),
    ],
)
def test_an_invalid_prior_is_named(client, prior, field):
    with refused("INVALID_ARGUMENT", "prior." + field):
        client.start_session(alternatives=FIVE, prior=Prior(**prior))
