import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pref_voting.c1_methods import copeland
from pref_voting.iterative_methods import instant_runoff_put
from pref_voting.margin_based_methods import beat_path
from pref_voting.other_methods import kemeny_young
from pref_voting.profiles import Profile as Reference
from pref_voting.scoring_methods import borda, plurality

from askless_service.engine import statements
from askless_service.engine.profile import Profile
from askless_service.engine.voting.rankings import Rankings
from askless_service.engine.voting.rules import Rule, apply, elect
from askless_service.engine.voting.tally import tally
from askless_service.engine.voting.votes import TooLargeError

METHODS = {
    Rule.BORDA: borda,
    Rule.PLURALITY: plurality,
    Rule.COPELAND: copeland,
    Rule.SCHULZE: beat_path,
    Rule.KEMENY: kemeny_young,
    Rule.INSTANT_RUNOFF: instant_runoff_put,
}
SCORES = {
    Rule.BORDA: Reference.borda_scores,
    Rule.PLURALITY: Reference.plurality_scores,
    Rule.COPELAND: Reference.copeland_scores,
}

elections = st.integers(2, 5).flatmap(
    lambda size: st.lists(
        st.tuples(st.permutations(range(size)), st.integers(1, 4)), min_size=1, max_size=8
    )
)


@pytest.mark.parametrize("rule", METHODS)
@given(elections)
def test_complete_ballots_agree_with_pref_voting(rule, election):
    rankings, counts = map(list, zip(*election, strict=True))
    size, reference = len(rankings[0]), Reference(rankings, counts)
    profile = Profile.of(size, [statements.order(ranking) for ranking in rankings], counts)
    stated, estimated = tally(rule, profile, None), tally(rule, profile, profile)
    direct = elect(rule, np.array(rankings), np.array(counts, float))
    for outcome in (direct, stated.outcome, estimated.outcome):
        assert outcome.winners == sorted(METHODS[rule](reference))
        assert outcome.tiers == direct.tiers
        assert outcome.proved
        if rule in SCORES:
            assert dict(enumerate(outcome.scores)) == SCORES[rule](reference)
    support = [[reference.support(a, b) for b in range(size)] for a in range(size)]
    for result in (stated, estimated):
        assert result.shares * sum(counts) == pytest.approx(np.array(support))
        assert result.condorcet_winner == reference.condorcet_winner()
        assert result.estimated_share == 0
        assert result.win_probabilities[direct.winners] == pytest.approx(1 / len(direct.winners))


@pytest.mark.parametrize("rule", Rule)
@given(elections, st.sampled_from([0.1, 1e-9, 1e9 / 7]))
def test_the_unit_of_weight_makes_and_breaks_no_tie(rule, election, unit):
    rankings, counts = map(np.array, zip(*election, strict=True))
    split = np.repeat(rankings, counts, axis=0)
    exact, dusty = (
        elect(rule, rankings, counts * 1.0),
        elect(rule, split, np.full(len(split), unit)),
    )
    assert (dusty.tiers, dusty.winners) == (exact.tiers, exact.winners)


@pytest.mark.parametrize("rule", Rule)
def test_one_vote_in_two_hundred_million_decides(rule):
    assert elect(rule, np.array([[0, 1], [1, 0]]), np.array([1e8, 1e8 + 1])).tiers == [[1], [0]]


@pytest.mark.parametrize("rule", Rule)
def test_a_cycle_is_a_tie(rule):
    outcome = elect(rule, np.array([[0, 1, 2], [1, 2, 0], [2, 0, 1]]), np.ones(3))
    assert (outcome.tiers, outcome.winners) == ([[0, 1, 2]], [0, 1, 2])
    assert len(set(outcome.scores)) == 1


def test_instant_runoff_ranks_by_order_of_elimination():
    rankings = np.array([[0, 1, 2, 3], [1, 0, 2, 3], [2, 1, 0, 3]])
    outcome = elect(Rule.INSTANT_RUNOFF, rankings, np.array([4.0, 3, 2]))
    assert outcome.tiers == [[1], [0], [2], [3]]
    assert outcome.scores.tolist() == [4, 5, 2, 0]


def test_a_kemeny_search_cut_short_is_not_proved():
    rankings = np.argsort(np.random.default_rng(0).random((9, 40)), axis=1)
    assert not apply(Rule.KEMENY, Rankings(rankings, np.ones(9)), quick=True).proved


@pytest.mark.parametrize("rule", [Rule.SCHULZE, Rule.KEMENY])
def test_too_many_alternatives_are_refused(rule):
    with pytest.raises(TooLargeError, match="at most 1,000 alternatives"):
        tally(rule, Profile.of(1001, [statements.order([0, 1])]), None)
