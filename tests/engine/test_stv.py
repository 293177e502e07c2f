"""The single transferable vote, against the statute in exact fractions and against pref_voting."""

import math
import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from pref_voting.profiles_with_ties import ProfileWithTies
from pref_voting.proportional_methods import stv_scottish

from askless_service.engine import statements as say
from askless_service.engine.profile import Profile
from askless_service.engine.voting import stv
from askless_service.engine.voting.orders import read
from askless_service.engine.voting.stv import scottish_stv


def count(size, ballots, counts, seats, **how):
    papers = read(Profile.of(size, ballots, counts), trusting=True)
    return scottish_stv([papers], size, seats, **how)


def truncated(size, rankings):
    return [say.order(one) + (say.rest(size) if len(one) < size else []) for one in rankings]


def elections(number, most_voters):
    rng = np.random.default_rng(0)
    for _ in range(number):
        size = int(rng.integers(2, 8))
        utilities = rng.normal(size=(rng.integers(1, 25), size)) + rng.normal(size=size)
        rankings = [order[: rng.integers(1, size + 1)].tolist() for order in np.argsort(utilities)]
        counts = rng.integers(1, most_voters + 1, len(rankings)).tolist()
        yield size, rankings, counts, int(rng.integers(1, size + 1))


def by_the_statute(size, rankings, counts, seats):
    """Each candidate's chance of a seat over all lots, and the stages of each way they fall."""
    quota, chances, draws = sum(counts) // (seats + 1) + 1, Counter(), []

    def stage(papers, continuing, elected, history, chance):
        totals = Counter(dict.fromkeys(elected, quota) | dict.fromkeys(continuing, 0))
        held = Counter()
        for holder, value, row in papers:
            held[holder] += value * counts[row]
        dict.update(totals, held)
        history = [totals, *history]
        reached = {one for one in continuing if totals[one] >= quota}
        elected, continuing = elected | reached, continuing - reached
        above = [one for one in elected if totals[one] > quota]
        records = {one: [past[one] for past in history] for one in above or continuing}
        extreme = (max if above else min)(records.values(), default=None)
        tied = [one for one in records if records[one] == extreme]
        if len(elected) == seats or len(elected | continuing) == seats:
            chances.update(
                dict.fromkeys(elected if len(elected) == seats else elected | continuing, chance)
            )
            draws.append(history[::-1])
            return
        for giver in tied:
            left = continuing - {giver}
            if len(elected | left) == seats:
                chances.update(dict.fromkeys(elected | left, chance / len(tied)))
                draws.append(history[::-1])
                continue
            moved = [paper for paper in papers if paper[0] != giver]
            for _, value, row in (paper for paper in papers if paper[0] == giver):
                if above:
                    exact = value * (totals[giver] - quota) / totals[giver]
                    value = Fraction(math.floor(exact * 10**5), 10**5)
                moved += [(one, value, row) for one in rankings[row] if one in left][:1]
            stage(moved, left, elected, history, chance / len(tied))

    first = [(ranking[0], Fraction(1), row) for row, ranking in enumerate(rankings)]
    stage(first, set(range(size)), set(), [], Fraction(1))
    return [float(chances[one]) for one in range(size)], draws


def test_the_chances_under_fair_lots_are_those_of_the_statute():
    lots = 0
    for size, rankings, counts, seats in elections(250, 2):
        found = count(size, truncated(size, rankings), counts, seats)
        assert found.exact
        assert found.chances == pytest.approx(by_the_statute(size, rankings, counts, seats)[0])
        drawn = (found.chances % 1).any()
        assert not drawn or any(one.by_lot for one in found.rounds)
        assert sum(len(one.elected) for one in found.rounds) == seats
        lots += drawn
    assert lots > 10


def test_every_round_has_the_votes_of_the_statute_to_five_places():
    for size, rankings, counts, seats in elections(150, 5000):
        found = count(size, truncated(size, rankings), counts, seats)
        _, draws = by_the_statute(size, rankings, counts, seats)
        assert found.quota == sum(counts) // (seats + 1) + 1
        for one in found.rounds:
            stages = ([float(stage[at]) for at in one.standing] for stage in draws[0])
            assert one.votes.tolist() in stages
            assert one.votes.sum() + one.exhausted == pytest.approx(sum(counts))


def test_the_elected_are_those_of_pref_voting():
    for size, rankings, counts, seats in elections(150, 5000):
        ranks = [{one: place for place, one in enumerate(ranking)} for ranking in rankings]
        profile = ProfileWithTies(ranks, counts, candidates=list(range(size)))
        theirs = stv_scottish(profile, num_seats=seats, rng=random.Random(0))
        chances = count(size, truncated(size, rankings), counts, seats).chances
        assert set(np.flatnonzero(chances == 1)) <= set(theirs) <= set(np.flatnonzero(chances))


def test_a_tie_on_a_paper_splits_it_and_the_unranked_get_nothing():
    tie, spelt_out = say.tiers([[0, 1], [2]]) + say.rest(4), say.order([3]) + say.worse([0, 1, 2])
    found = count(4, [tie, spelt_out, *truncated(4, [[1], [2]])], [4, 1, 1, 6], 1)
    assert [(one.votes.tolist(), one.exhausted) for one in found.rounds] == [
        ([2, 3, 6, 1], 0),
        ([2, 3, 6], 1),
        ([5, 6], 1),
    ]


def test_seats_that_nobody_voted_on_are_shared_by_lot():
    found = count(300, truncated(300, [[7]]), [5], 3)
    assert found.exact and found.chances[7] == 1
    assert np.delete(found.chances, 7) == pytest.approx(2 / 299)
    assert len(set(np.delete(found.best.places, 7))) == 1


def test_past_the_bound_it_says_so_and_still_fills_the_seats(monkeypatch):
    monkeypatch.setattr(stv, "_MOST_HELD", 100)
    found = count(12, truncated(12, [[one] for one in range(12)]), [1] * 12, 3)
    assert not found.exact
    assert found.chances.sum() == pytest.approx(3)
    assert np.count_nonzero(found.chances) > 6
