"""Instant runoff's ties for last."""

from functools import cache

import numpy as np
import pytest

from askless_service.engine import statements
from askless_service.engine.profile import Profile
from askless_service.engine.voting import runoff
from askless_service.engine.voting.rankings import Rankings, Scores
from askless_service.engine.voting.rules import Rule, apply, elect
from askless_service.engine.voting.runoff import instant_runoff
from askless_service.engine.voting.tally import tally


class Counted(Rankings):
    counts = 0

    def first_choices(self, standing):
        self.counts += 1
        return super().first_choices(standing)


def best_places(votes):
    """By eliminating one alternative at a time, in every possible order."""
    places = np.full(votes.size, votes.size)

    @cache
    def follow(standing):
        held = votes.first_choices(np.isin(np.arange(votes.size), standing))[list(standing)]
        for loser in np.array(standing)[held <= held.min() + 1e-9]:
            places[loser] = min(places[loser], len(standing))
            if len(standing) > 1:
                follow(tuple(other for other in standing if other != loser))

    follow(tuple(range(votes.size)))
    return places


def elections(count, most):
    """Few voters, so that ties abound. By turns whole rankings, and truncated ones with ties."""
    rng = np.random.default_rng(0)
    for turn in range(count):
        size, voters = rng.integers(2, most + 1), rng.integers(1, 25)
        utilities = rng.normal(size=(voters, size)) + rng.normal(size=size)
        weights = rng.choice([1.0, 1.0, 1.0, 2.0, 7.0], voters)
        if turn % 2:
            yield Scores(np.maximum(np.round(3 * utilities), 0), weights)
        else:
            yield Rankings(np.argsort(utilities), weights)


def with_favourites(favourites, size, rng):
    utilities = rng.random((len(favourites), size))
    utilities[np.arange(len(favourites)), favourites] = -1
    return np.argsort(utilities)


def test_two_who_tie_for_last_and_would_each_win_share_the_win():
    ballots = [statements.order(each) for each in ([0, 1, 2], [1, 2, 0], [2, 1, 0])]
    found = tally(Rule.INSTANT_RUNOFF, Profile.of(3, ballots, [4, 3, 3]), None)
    assert (found.outcome.tiers, found.outcome.proved) == ([[1, 2], [0]], True)
    assert found.win_probabilities.tolist() == [0, 0.5, 0.5]


def test_the_winners_match_brute_force():
    for votes in elections(300, 9):
        places, exact, *_ = instant_runoff(votes)
        assert exact
        assert (places == 1).tolist() == (best_places(votes) == 1).tolist()


def test_every_place_matches_brute_force_unless_a_group_with_votes_goes_at_once(monkeypatch):
    monkeypatch.setattr(runoff, "_LARGE_TIE", 100)
    for votes in elections(150, 8):
        assert instant_runoff(votes).places.tolist() == best_places(votes).tolist()


def test_the_rounds_lead_to_a_winner_by_excluding_the_last():
    for votes in elections(100, 8):
        found, standing = instant_runoff(votes), set(range(votes.size))
        for one in found.rounds:
            held = dict(zip(one.standing.tolist(), one.votes, strict=True))
            assert set(held) == standing
            assert one.votes.sum() + one.exhausted == pytest.approx(votes.voters)
            standing -= set(one.excluded)
            assert max(map(held.get, one.excluded)) <= min(map(held.get, standing)) + 1e-9
        (winner,) = found.rounds[-1].elected
        assert ({winner}, found.places[winner]) == (standing, 1)


def test_a_quick_search_names_only_true_winners_and_says_when_it_may_miss_one():
    cut_short, rng = 0, np.random.default_rng(0)
    for _ in range(50):
        votes = Rankings(np.argsort(rng.random((9, 9))), np.ones(9))
        (places, exact, *_), true = instant_runoff(votes, quick=True), best_places(votes) == 1
        assert true[places == 1].all()
        assert not exact or (places == 1).sum() == true.sum()
        cut_short += not exact
    assert cut_short


def test_hundreds_without_a_vote_go_in_one_round():
    rankings = with_favourites([0, 1, 2], 500, np.random.default_rng(0))
    votes = Counted(rankings, np.array([5.0, 3, 1]))
    outcome = apply(Rule.INSTANT_RUNOFF, votes)
    assert (outcome.tiers, outcome.proved) == ([[0], [1], [2], [*range(3, 500)]], True)
    assert votes.counts == 3


def test_write_ins_go_at_once_even_if_together_they_outnumber_the_leaders():
    rankings = with_favourites(np.arange(63), 63, np.random.default_rng(0))
    votes = Counted(rankings, np.r_[400.0, 50, 30, 2, np.ones(59)])
    outcome = apply(Rule.INSTANT_RUNOFF, votes)
    assert (outcome.tiers, outcome.proved) == ([[0], [1], [2], [3], [*range(4, 63)]], True)
    assert votes.counts < 70


def test_twelve_are_always_exact():
    rankings = np.array([np.roll(np.arange(12), turn) for turn in range(12)])
    for votes in (Rankings(rankings, np.ones(12)), Scores(np.zeros((1, 12)), np.ones(1))):
        outcome = apply(Rule.INSTANT_RUNOFF, votes)
        assert (outcome.winners, outcome.proved) == ([*range(12)], True)


@pytest.mark.parametrize("size", [18, 300])
def test_past_the_bound_equals_still_tie(size):
    outcome = apply(Rule.INSTANT_RUNOFF, Scores(np.zeros((1, size)), np.ones(1)))
    assert (outcome.winners, outcome.proved) == ([*range(size)], False)


def test_past_the_bound_the_work_is_bounded_and_the_order_of_ballots_is_no_matter(monkeypatch):
    monkeypatch.setattr(runoff, "_MOST_COUNTS", 2000)
    rankings = with_favourites(np.r_[0, np.arange(40)], 40, np.random.default_rng(0))
    votes = Counted(rankings, np.ones(41))
    outcome = apply(Rule.INSTANT_RUNOFF, votes)
    assert not outcome.proved
    assert len(outcome.winners) > 1
    assert votes.counts < 2100
    assert elect(Rule.INSTANT_RUNOFF, rankings[::-1], np.ones(41)).tiers == outcome.tiers
