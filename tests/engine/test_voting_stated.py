import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askless_service.engine.evidence import BETTER, OPEN, Evidence
from askless_service.engine.profile import Profile
from askless_service.engine.statements import choice, order, rest, skip, tiers, worse
from askless_service.engine.voting import counting
from askless_service.engine.voting.counting import Count
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.tally import tally
from askless_service.engine.voting.votes import TooLargeError

SIZE = 6


def stated(rule, size, *ballots, counts=None, fallible=None):
    return tally(rule, Profile.of(size, ballots, counts, fallible), None)


@st.composite
def statement(draw):
    shown = draw(st.permutations(range(SIZE)))[: draw(st.integers(2, SIZE))]
    cut = draw(st.integers(1, len(shown) - 1))
    top, bottom = shown[:cut], shown[cut:]
    forms = [order(shown), tiers([top, bottom]), choice(top, bottom), skip(shown)]
    forms += [order(top) + worse(bottom), order(top) + rest(draw(st.integers(1, SIZE)))]
    return draw(st.sampled_from(forms))


ballots = st.lists(statement(), max_size=4).map(lambda run: [t for part in run for t in part])


@given(st.lists(ballots, min_size=1, max_size=5))
def test_shares_are_what_the_evidence_establishes(cast):
    orders = np.array([Evidence(SIZE, ballot).order for ballot in cast])
    assert stated(Rule.BORDA, SIZE, *cast).shares == pytest.approx((orders == BETTER).mean(0))


@given(st.lists(ballots, min_size=1, max_size=5))
def test_instant_runoff_matches_a_count_by_hand(cast):
    cast = [*cast, order(range(SIZE))]
    orders, places = [Evidence(SIZE, ballot).order for ballot in cast], np.full(SIZE, SIZE)

    def count(standing):
        votes = dict.fromkeys(standing, 0.0)
        for known in orders:
            compared = {a for a in standing if np.count_nonzero(known[a] != OPEN) > 1}
            tops = [a for a in compared if all(known[b, a] != BETTER for b in compared)]
            for a in standing:
                share = (a in tops) * len(compared) / len(tops) if a in compared else 1
                votes[a] += share / len(standing)
        return votes

    scores = stated(Rule.PLURALITY, SIZE, *cast).outcome.scores
    assert dict(enumerate(scores)) == pytest.approx(count(range(SIZE)))
    universes = {frozenset(range(SIZE))}
    for place in range(SIZE, 0, -1):
        counts, universes = [count(standing) for standing in universes], set()
        for votes in counts:
            for loser in (a for a in votes if votes[a] < min(votes.values()) + 1e-9):
                places[loser] = place
                universes.add(frozenset(votes) - {loser})
    tiers = [np.flatnonzero(places == place).tolist() for place in np.unique(places)]
    assert stated(Rule.INSTANT_RUNOFF, SIZE, *cast).outcome.tiers == tiers


@pytest.mark.parametrize("rule", Rule)
def test_an_alternative_that_nobody_ranked_stays(rule):
    truncated = stated(rule, 3, order([0, 1]) + rest(3), order([1]) + rest(3), counts=[2, 1])
    assert truncated.outcome.tiers == [[0], [1], [2]]
    subset = stated(rule, 3, order([0, 1]))
    assert sorted(a for tier in subset.outcome.tiers for a in tier) == [0, 1, 2]


@pytest.mark.parametrize("rule", Rule)
def test_opposite_ballots_are_a_reported_tie(rule):
    result = stated(rule, 2, order([0, 1]), order([1, 0]))
    assert (result.outcome.tiers, result.outcome.winners) == ([[0, 1]], [0, 1])
    assert result.win_probabilities.tolist() == [0.5, 0.5]
    assert result.condorcet_winner is None


@pytest.mark.parametrize("rule", Rule)
def test_one_alternative_wins(rule):
    profile = Profile.of(1, [order([0]), []])
    for said in (None, profile):
        assert tally(rule, profile, said).outcome.winners == [0]


def test_no_ballots_are_refused():
    with pytest.raises(ValueError, match="at least one ballot"):
        stated(Rule.BORDA, 3)


def test_borda_averages_the_points_of_ties_and_of_the_unranked():
    assert stated(Rule.BORDA, 3, tiers([[0, 1], [2]])).outcome.scores.tolist() == [1.5, 1.5, 0]
    assert stated(Rule.BORDA, 3, order([2]) + rest(3)).outcome.scores.tolist() == [0.5, 0.5, 2]


def test_a_newcomer_loses_on_no_old_ballot():
    old = order([0]) + rest(3)
    result = stated(Rule.BORDA, 4, old)
    assert not result.shares[:, 3].any()
    scores = stated(Rule.PLURALITY, 4, old, order([0]) + rest(4)).outcome.scores
    assert scores.tolist() == [1.75, 0, 0, 0.25]
    for rule in (Rule.SCHULZE, Rule.KEMENY, Rule.INSTANT_RUNOFF):
        assert stated(rule, 4, old, order([3, 0]) + rest(4), counts=[2, 1]).outcome.winners == [3]


def test_a_fallible_pair_goes_to_its_majority_and_a_bare_cycle_is_a_tie():
    outvoted = order([0, 1]) + order([0, 1]) + order([1, 0])
    assert stated(Rule.BORDA, 2, outvoted, fallible=[True]).outcome.winners == [0]
    cycle = order([0, 1]) + order([1, 2]) + order([2, 0])
    assert stated(Rule.BORDA, 3, cycle, fallible=[True]).outcome.tiers == [[0, 1, 2]]


@pytest.mark.parametrize("rule", Rule)
def test_batches_change_nothing(rule, monkeypatch):
    rng = np.random.default_rng(0)
    cast = [order(rng.permutation(5)[:3].tolist()) + rest(5 * (i % 2)) for i in range(40)]
    whole = stated(rule, 5, *cast)
    monkeypatch.setattr(counting, "_BATCH_CELLS", 20)
    assert stated(rule, 5, *cast).outcome.scores == pytest.approx(whole.outcome.scores)


def test_short_ballots_in_a_long_poll_are_read_at_their_own_length(monkeypatch):
    monkeypatch.setattr(counting, "MOST_CELLS_VISITED", 20)
    cast = [order([7, 1999, 3]) + rest(2000), order([7, 5]) + order([5, 9])]
    assert stated(Rule.BORDA, 2000, *cast).outcome.winners == [7]
    with pytest.raises(TooLargeError, match="at most 20"):
        stated(Rule.BORDA, 2000, *cast, order([1, 2]))


def test_instant_runoff_refuses_more_than_it_can_hold(monkeypatch):
    monkeypatch.setattr(counting, "MOST_CELLS_KEPT", 8)
    with pytest.raises(TooLargeError, match=r"instant runoff.*at most 8"):
        stated(Rule.INSTANT_RUNOFF, 3, order([0, 1, 2]))


@pytest.mark.parametrize(
    ("ballot", "unasked"),
    [
        (order([0]) + rest(4), []),
        (order([0]) + worse([1, 2, 3]), []),
        (tiers([[0, 1], [2, 3]]), []),
        (order([0, 1, 2]) + skip([0, 3]) + order([1, 3]), [(2, 3)]),
        (order([0]) + rest(3), [(0, 3), (1, 3), (2, 3)]),
        (order([0]) + worse([1, 2]) + rest(4), [(1, 2)]),
        (order([0]) + worse([1, 2]) + worse([3]), [(1, 2)]),
        (choice([0], [1, 2, 3]) + skip([1, 2]), [(1, 3), (2, 3)]),
    ],
)
def test_what_counts_as_never_asked(ballot, unasked):
    count = Count(Rule.BORDA, Profile.of(4, [ballot]), estimating=True)
    assert list(zip(*np.nonzero(np.triu(count.unasked)), strict=True)) == unasked
    assert (count.unasked == count.unasked.T).all()
    assert count.incomplete.tolist() == [bool(unasked)]
