"""A census's tally: that of the same ballots counted whole, however the census came by them."""

from dataclasses import replace

import numpy as np
import pytest

from askless_service.engine import statements as say
from askless_service.engine.census import Census
from askless_service.engine.columns import HashIndex
from askless_service.engine.forms import Forms
from askless_service.engine.profile import Profile
from askless_service.engine.voting import large
from askless_service.engine.voting.large import tally_census
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.tally import Inquiry, tally

SIZE = 6
IDS = list("dafcbe")


def mixed_ballots(count, seed):
    """Whole, tied, truncated and partial rankings, and trusted and fallible pairs."""
    rng, ballots = np.random.default_rng(seed), []
    kinds = rng.integers(6, size=count)
    for kind in kinds:
        order = np.argsort(rng.standard_normal(SIZE) + np.linspace(0, 1, SIZE)).tolist()
        pairs = [sorted(rng.choice(SIZE, 2, replace=False)) for _ in range(4)]
        answers = [token for a, b in pairs for token in say.choice([order[a]], [order[b]])]
        tied, top = say.tiers([order[:3], order[3:]]), say.order(order[:2]) + say.rest(SIZE)
        ballots.append([say.order(order), tied, top, say.order(order[:3]), answers, answers][kind])
    return Profile.of(SIZE, ballots, rng.integers(1, 4, count), kinds == 5, kinds >= 4)


def after_changes(ballots, rule, estimating, inquiry):
    """The tally of a census that was counted before, with other ballots and in another order."""
    shuffled = np.random.default_rng(1).permutation(len(ballots))
    census = Census.of(mixed_ballots(700, 9).followed_by(ballots.take(shuffled[:300])), IDS)
    tally_census(rule, census, census if estimating else None, inquiry)
    census.remove(np.arange(700))
    census.add(ballots.take(shuffled[300:]))
    return tally_census(rule, census, census if estimating else None, inquiry)


def figures(result):
    return np.concatenate(
        [result.shares.ravel(), result.outcome.scores, result.win_probabilities, *result.standings]
    )


@pytest.mark.parametrize("rule", [Rule.BORDA, Rule.KEMENY, Rule.PLURALITY, Rule.INSTANT_RUNOFF])
def test_a_stated_count_is_exact(rule):
    ballots = mixed_ballots(900, 0)
    found = after_changes(ballots, rule, False, Inquiry())
    assert figures(found) == pytest.approx(figures(tally(rule, ballots, None, IDS)), rel=1e-12)
    fresh = tally_census(rule, Census.of(ballots, IDS), None, Inquiry())
    assert np.array_equal(figures(found), figures(fresh))


@pytest.mark.parametrize(
    ("rule", "population"),
    [(Rule.BORDA, True), (Rule.PLURALITY, False), (Rule.INSTANT_RUNOFF, False)],
)
def test_a_sampled_estimate_is_the_same_from_any_history_and_near_the_whole_one(
    rule, population, monkeypatch
):
    monkeypatch.setattr(large, "_tokens", lambda census: 2000)
    ballots, inquiry = mixed_ballots(1500, 0), Inquiry(population)
    census = Census.of(ballots, IDS)
    assert census.summary(Forms).sample(2000).unit > 2
    fresh = tally_census(rule, census, census, inquiry)
    assert np.array_equal(figures(after_changes(ballots, rule, True, inquiry)), figures(fresh))
    # The second time, the fit is remembered.
    assert np.array_equal(figures(tally_census(rule, census, census, inquiry)), figures(fresh))
    if rule is Rule.BORDA:
        whole = tally(rule, ballots, ballots, IDS, inquiry)
        assert fresh.estimated_share == pytest.approx(whole.estimated_share)
        assert fresh.shares == pytest.approx(whole.shares, abs=0.04)
        low, high, *_ = fresh.standings
        assert ((low < whole.outcome.scores) & (whole.outcome.scores < high)).all()


def test_an_alternative_that_nobody_compares_takes_no_part():
    ballots = replace(mixed_ballots(900, 0), size=SIZE + 1)
    found = tally_census(Rule.BORDA, Census.of(ballots, [*IDS, "new"]), None, Inquiry())
    assert found.uncompared == [SIZE]
    assert np.array_equal(figures(found), figures(tally(Rule.BORDA, ballots, None, [*IDS, "new"])))


def test_a_sample_stands_for_all_voters_and_seldom_changes():
    rng = np.random.default_rng(0)
    rankings = np.argsort(rng.random((50_020, 10)), axis=1)
    rankings[:10_000] = np.arange(10)
    ballots = Profile.of_rankings(10, rankings)
    census = Census.of(ballots.take(np.arange(50_000)), list("abcdefghij"))
    sample, unit = census.summary(Forms).sample(20_000)
    assert 1600 < len(sample) <= 2000
    assert sample.counts.max() == 10_000
    assert sample.voters == pytest.approx(50_000, abs=4 * (40_000 * unit) ** 0.5)
    changes = 0
    for row in range(50_000, 50_020):
        census.add(ballots.take(np.array([row])))
        before, sample = sample, census.summary(Forms).sample(20_000).ballots
        changes += len(sample) != len(before)
    assert changes <= 4


def test_an_index_finds_old_and_new_items():
    index, hashes = HashIndex(), np.random.default_rng(0).integers(2**32, size=30_000) // 2**17
    for end in (25_000, 30_000):
        start = 0 if end == 25_000 else 25_000
        index.add(hashes[start:end], np.arange(start, end))
        which, positions = index.find(hashes[:50])
        expected = np.argwhere(hashes[:50, None] == hashes[:end]).tolist()
        assert sorted(np.column_stack((which, positions)).tolist()) == expected
