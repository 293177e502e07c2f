"""Which count a poll gets, and which of a voter's ballots are in it."""

import random
from itertools import combinations

import pytest

from askless import Alternative, Ballot, Goal, Ranking, Reply, Settings
from askless.v1.decision_pb2 import COUNTING_ESTIMATED, COUNTING_STATED, Rule
from askless.v1.elicitation_pb2 import FitPriorRequest
from askless.v1.poll_pb2 import ExportPollRequest, GetVoterRequest, RestorePollRequest
from tests.service.voters import beats, ids, prefers, ranked, refused, spelt

WORSE, UNKNOWN = "UNRANKED_WORSE", "UNRANKED_UNKNOWN"
BUDGET, TOP_2 = Settings(goal=Goal(max_questions=2)), Settings(goal=Goal(top_k=2))


@pytest.fixture
def addresses(replicas):
    """What counts does not depend on the store."""
    return replicas


def shares(result):
    forward = {(one.first_id, one.second_id): one.share for one in result.shares}
    return forward | {(one.second_id, one.first_id): one.reverse_share for one in result.shares}


def restored(client, poll):
    page = client.call(ExportPollRequest(poll_id=poll))
    client.call(RestorePollRequest(poll_id=poll + "copy", request_id="1", data=page.data))
    return poll + "copy"


def own_ballots(client, poll, voter="ann"):
    return client.call(GetVoterRequest(poll_id=poll, voter_id=voter)).ballots


@pytest.mark.parametrize(
    ("settings", "counting"),
    [
        (Settings(), COUNTING_STATED),
        (TOP_2, COUNTING_STATED),
        (BUDGET, COUNTING_ESTIMATED),
        (Settings(subset_size=3), COUNTING_ESTIMATED),
        (Settings(tolerate_mistakes=True, goal=Goal(max_questions=9)), COUNTING_ESTIMATED),
    ],
)
def test_the_default_count_follows_the_sessions_even_once_erased(client, poll, settings, counting):
    client.rank(prefers("abcdef"), poll, "ann", settings=settings)
    client.add_ballots(poll, [ranked("fe", UNKNOWN)])
    result, stated = client.tally(poll), client.tally(poll, counting=COUNTING_STATED)
    assert result.counting == counting
    assert result.outcome.win_probabilities
    assert bool(stated.outcome.win_probabilities) == (counting == COUNTING_STATED)
    client.close_poll(poll)
    client.delete_voter(poll, "ann")
    assert [ballot.elicited for ballot in client.list_ballots(poll)] == [True, False]
    assert client.tally(poll) == client.tally(restored(client, poll)) == result


def test_written_rankings_are_stated_whatever_the_polls_settings(client, poll_id):
    client.create_poll(poll_id, list("abc"), settings=BUDGET)
    client.add_ballots(poll_id, [ranked("ab", UNKNOWN), ranked("c", WORSE)])
    assert client.tally(poll_id).counting == COUNTING_STATED
    client.add_ballots(poll_id, [beats("a", "c")])
    assert client.tally(poll_id).counting == COUNTING_ESTIMATED


def test_an_alternative_added_after_the_voting_wins_under_no_rule(client, poll_id):
    client.create_poll(poll_id, list("abc"))
    client.rank(prefers("bca"), poll_id)
    client.add_alternatives(poll_id, ["new"])
    for rule in Rule.values():
        for counting in (0, COUNTING_STATED):
            result = client.tally(poll_id, rule=rule, counting=counting)
            assert (result.outcome.winner_ids, result.uncompared_ids) == (["b"], ["new"])
            assert result.outcome.ranking.alternative_ids[-1] == "new"
            assert not result.outcome.win_probabilities.get("new")
    client.rank(prefers(["new", *"bca"]), poll_id)
    result = client.tally(poll_id)
    assert (result.counting, result.uncompared_ids) == (COUNTING_ESTIMATED, [])


def test_where_nothing_is_compared_there_is_no_winner(client, poll):
    client.add_ballots(poll, [ranked("a", UNKNOWN), Ballot(skips=[{"offered_ids": "ab"}])])
    result = client.tally(poll)
    assert (result.outcome.winner_ids, "".join(result.uncompared_ids)) == ([], "abcdef")


def test_a_skip_is_listed_and_stays_out_of_the_estimate(client, poll):
    session = client.start_session(poll, settings=BUDGET).session
    skipped = set(ids(session.query))
    session = client.answer(session, Reply.SKIP)
    client.answer(session, prefers("abcdef")(session.query))
    (ballot,) = client.list_ballots(poll)
    assert [set(skip.offered_ids) for skip in ballot.skips] == [skipped]
    client.create_poll(poll + "copy", list("abcdef"))
    client.add_ballots(poll + "copy", [ballot])
    assert client.tally(poll + "copy") == client.tally(poll)


@pytest.mark.parametrize(
    "settings", [Settings(goal=Goal(accuracy=0.9)), Settings(tolerate_mistakes=True), TOP_2]
)
def test_voting_again_unchanged_loses_nothing(client, poll, settings):
    client.rank(prefers("cafbed"), poll, "ann")
    before = shares(client.tally(poll))
    client.rank(prefers("cafbed"), poll, "ann", settings=settings)
    assert shares(client.tally(poll)) == before
    assert client.get_poll(poll).ballot_count == 1


def test_a_judges_later_answers_add_to_the_earlier(client, poll_id):
    rng, names = random.Random(0), [f"item {number:02}" for number in range(30)]
    client.create_poll(poll_id, names)
    pairs = rng.sample(list(combinations(names, 2)), 150)
    for first in range(0, 150, 15):
        choices = [beats(*pair).choices[0] for pair in pairs[first : first + 15]]
        client.add_ballots(poll_id, [Ballot(voter_id="ann", choices=choices, fallible=True)])
    found = shares(client.tally(poll_id, counting=COUNTING_STATED))
    assert all(found[pair] == 1 for pair in pairs)


def test_two_sessions_to_an_accuracy_state_all_that_either_did(client, poll):
    settings = Settings(goal=Goal(accuracy=0.9))
    client.rank(prefers("cafbed"), poll, "ann", settings=settings)
    before = shares(client.tally(poll, counting=COUNTING_STATED))
    client.rank(prefers("cafbed"), poll, "ann", settings=settings)
    after = shares(client.tally(poll, counting=COUNTING_STATED))
    assert all(after[pair] >= share for pair, share in before.items())


def test_a_judges_short_sessions_all_count_everywhere(client, poll_id):
    names = [f"item {number:02}" for number in range(30)]
    settings = Settings(tolerate_mistakes=True, goal=Goal(max_questions=15))
    client.create_poll(poll_id, names, settings=settings)
    asked = []

    def judge(query):
        asked.append(tuple(sorted(ids(query))))
        return asked[-1][0]

    for _ in range(10):
        client.rank(judge, poll_id, "ann")
    stated = client.tally(poll_id, counting=COUNTING_STATED)
    assert stated.outcome.voter_count == 1
    copy = restored(client, poll_id)
    listings = [
        client.list_ballots(poll_id),
        own_ballots(client, poll_id),
        own_ballots(client, copy),
    ]
    client.close_poll(poll_id)
    client.delete_voter(poll_id, "ann")
    for listing in [*listings, client.list_ballots(poll_id)]:
        assert sum(len(ballot.choices) for ballot in listing) == len(asked) == 150
    assert client.tally(poll_id, counting=COUNTING_STATED) == stated


@pytest.mark.parametrize(
    "settings", [Settings(), TOP_2, Settings(tolerate_mistakes=True), Settings(goal=Goal(top_k=1))]
)
def test_a_reversed_mind_wins(client, poll, settings):
    client.rank(prefers("abcdef"), poll, "ann")
    client.rank(prefers("fedcba"), poll, "ann", settings=settings)
    found = shares(client.tally(poll))
    assert found["f", "a"] > 0.5 > found["a", "f"]
    assert len(own_ballots(client, poll)) == 1 + settings.tolerate_mistakes


def test_a_whole_ballot_ends_the_amended_ones_until_it_is_undone(client, poll):
    client.add_ballots(poll, [ranked("abcdef", voter_id="ann")])
    client.rank(prefers("abcdef"), poll, "ann", settings=BUDGET)
    whole = client.start_session(poll, voter_id="ann").session
    while whole.HasField("query"):
        whole = client.answer(whole, prefers("bacdef")(whole.query))
    assert [spelt(ballot.rankings[0]) for ballot in client.list_ballots(poll)] == ["bacdef"]
    client.undo(whole)
    assert [ballot.amends for ballot in client.list_ballots(poll)] == [False, True]


def test_listed_ballots_are_cast_again_in_their_own_order(client, poll):
    session = client.start_session(poll, voter_id="ann", settings=BUDGET).session
    client.add_ballots(poll, [ranked("abcdef", voter_id="ann")])
    while session.HasField("query"):
        session = client.answer(session, prefers("fedcba")(session.query))
    listed = client.list_ballots(poll)
    assert [ballot.sequence for ballot in listed] == [2, 1]
    client.create_poll(poll + "copy", list("abcdef"))
    client.add_ballots(poll + "copy", listed)
    assert client.tally(poll + "copy") == client.tally(poll)


@pytest.mark.parametrize("family", ["THURSTONE", "PLACKETT_LUCE", "MALLOWS"])
def test_a_fit_is_the_same_in_any_order_and_counts_a_voter_once(client, family):
    rng = random.Random(0)
    ballots = [ranked(rng.sample("abcde", 3), rng.choice([WORSE, UNKNOWN])) for _ in range(30)]
    ballots += [beats(*rng.sample("abcde", 2)) for _ in range(30)]

    def fit(names, ballots):
        alternatives = [{"id": id_} for id_ in names]
        request = FitPriorRequest(
            alternatives=alternatives, ballots=ballots, family=f"PRIOR_FAMILY_{family}"
        )
        fitted = client.call(request)
        prior = fitted.prior
        values = (
            prior.plackett_luce.weights or [*(c.means for c in prior.thurstone.components), ()][0]
        )
        by_id = dict(zip(prior.alternative_ids, values, strict=False))
        assert by_id or prior.mallows.reference
        return fitted.log_likelihood, fitted.ballots_used, prior.mallows, by_id

    again = [ranked("abcde", voter_id="ann"), ranked("edcba", voter_id="ann")]
    assert fit("abcde", ballots + again) == fit("daecb", [ranked("edcba"), *ballots[::-1]])


def test_a_fit_of_voter_models_is_the_same_in_any_order(client, poll_id):
    rng, fits = random.Random(0), []
    items = [Alternative(id=n, numbers={"x": rng.random(), "y": rng.random()}) for n in "01234567"]
    ballots = [ranked(rng.sample("01234567", 4), UNKNOWN) for _ in range(40)]
    for step in (1, -1):
        poll = f"{poll_id}{step}"
        client.create_poll(poll, items, attributes=[{"name": "x"}, {"name": "y"}])
        client.add_ballots(poll, ballots[::step])
        fits.append(client.fit_prior(poll, validate_only=True))
    assert fits[0] == fits[1]


def test_a_truncated_ballot_stays_short_as_alternatives_come_and_go(client, poll_id):
    names = [f"n{number}" for number in range(2000)]
    client.create_poll(poll_id, names, refit={"mode": "REFIT_MODE_MANUAL"})
    tops = [ranked([names[at], names[5], names[at + 1]], WORSE) for at in range(10, 3010, 3)[:600]]
    client.add_ballots(poll_id, tops * 5)
    client.update_poll(poll_id, alternatives=[*names[:5], *names[6:], "new"])
    client.add_ballots(poll_id, [ranked(["new", "n13"], WORSE)] * 3000)
    listed = client.list_ballots(poll_id)
    assert max(ballot.ByteSize() for ballot in listed) < 50
    assert listed[0].rankings[0].offered_all_but.ids == ["new"]
    result = client.tally(poll_id)
    assert result.outcome.ranking.alternative_ids[:2] == ["new", "n13"]
    client.update_poll(poll_id, alternatives=[*names, "new"])
    assert client.list_ballots(poll_id)[-1].rankings[0].offered_all_but.ids == ["n5"]


def test_a_ballot_cast_while_an_alternative_is_withdrawn_says_nothing_of_it(client, poll):
    client.update_poll(poll, alternatives=list("acdef"))
    client.add_ballots(poll, [ranked("c", WORSE), ranked("ba", UNKNOWN)])
    client.update_poll(poll, alternatives=list("abcdef"))
    assert client.list_ballots(poll)[0].rankings[0].offered_ids == list("acdef")
    found = shares(client.tally(restored(client, poll)))
    assert (found["c", "b"], found["c", "a"], found["b", "a"]) == (0, 0.5, 0.5)


def test_what_was_on_offer_is_checked(client, poll):
    for fields in ({"offered_all_but": {"ids": "a"}}, {"offered_all_but": {}, "offered_ids": "ab"}):
        ballot = Ballot(rankings=[Ranking(alternative_ids="a", unranked=WORSE, **fields)])
        with refused("INVALID_ARGUMENT", "ballots[0].rankings[0].offered_all_but"):
            client.add_ballots(poll, [ballot])


def test_an_unopposed_alternative_wins_without_a_question(client, poll_id):
    client.create_poll(poll_id, ["a"])
    assert client.rank(prefers("a"), poll_id, "ann").exact
    outcome = client.tally(poll_id).outcome
    assert (outcome.winner_ids, outcome.voter_count) == (["a"], 1)
