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


@pytest.fixture
def streamed(monkeypatch):
    """Nearly any ballots are too many to hold, and come in several batches. A preview misleads."""
    monkeypatch.setattr(large, "_MOST_HELD", 20)
    monkeypatch.setattr("askless_service.engine.census._BATCH_BALLOTS", 400)
    monkeypatch.setattr("askless_service.engine.voting.streamed._PREVIEW_CELLS", 0)
    monkeypatch.setattr("askless_service.engine.voting.streamed._FEWEST_PREVIEWED", 10)


def votes_in_rounds(result):
    return np.concatenate([[*one.votes, one.exhausted] for one in result.outcome.rounds])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("rule", "seats"), [(Rule.INSTANT_RUNOFF, 1), (Rule.STV, 1), (Rule.STV, 4)]
)
def test_streamed_rounds_are_those_of_the_ballots_held_whole(rule, seats, seed, streamed):
    ballots, inquiry = mixed_ballots(900, seed), Inquiry(False, seats, seats=seats)
    found, whole = (
        after_changes(ballots, rule, False, inquiry),
        tally(rule, ballots, None, IDS, inquiry),
    )
    assert found.outcome.tiers == whole.outcome.tiers
    assert votes_in_rounds(found) == pytest.approx(votes_in_rounds(whole), rel=1e-11)
    fresh = tally_census(rule, Census.of(ballots.merged(), IDS), None, inquiry)
    assert np.array_equal(votes_in_rounds(found), votes_in_rounds(fresh))


def test_a_runoff_among_more_than_a_word_of_bits(streamed):
    rng, ids = np.random.default_rng(0), [f"{number:02}" for number in range(70)]
    ballots = Profile.of_rankings(70, np.argsort(rng.gumbel(size=(60, 70))))
    ballots = replace(ballots, counts=rng.integers(1, 10**6, 60).astype(float))
    found = tally_census(Rule.INSTANT_RUNOFF, Census.of(ballots, ids), None, Inquiry())
    whole = tally(Rule.INSTANT_RUNOFF, ballots, None, ids)
    assert np.array_equal(votes_in_rounds(found), votes_in_rounds(whole))


@pytest.mark.parametrize("rule", [Rule.INSTANT_RUNOFF, Rule.STV])
def test_the_chances_of_a_streamed_count_do_not_follow_its_sample(rule, streamed, monkeypatch):
    """The sample's error is several times the winner's lead, which is many times the poll's own."""
    monkeypatch.setattr(large, "_tokens", lambda census: 1500)
    inquiry = Inquiry(population=True)
    for seed in range(2):
        rng = np.random.default_rng(seed)
        ballots = Profile.of_rankings(8, np.argsort(rng.random((3000, 8))))
        ballots = replace(ballots, counts=np.full(3000, 1e6))
        found = tally_census(rule, Census.of(ballots, list("abcdefgh")), None, inquiry)
        whole = tally(rule, ballots, None, list("abcdefgh"))
        assert found.outcome.winners == whole.outcome.winners
        assert found.win_probabilities[whole.outcome.winners] > 0.95


@pytest.mark.parametrize("rule", [Rule.INSTANT_RUNOFF, Rule.STV])
def test_an_estimate_streams_its_complete_ballots(rule, streamed, monkeypatch):
    monkeypatch.setattr(large, "_tokens", lambda census: 1500)
    few = Profile.of(SIZE, [say.order([0, 1])], None, None, [True])
    orders = np.argsort(np.random.default_rng(0).normal(np.linspace(0, 1, SIZE), size=(1500, SIZE)))
    ballots = Profile.of_rankings(SIZE, orders).followed_by(few)
    census = Census.of(ballots, IDS)
    found, stated = tally_census(rule, census, census, Inquiry()), tally(rule, ballots, None, IDS)
    assert found.estimated_share > 0
    assert votes_in_rounds(found) == pytest.approx(votes_in_rounds(stated), abs=1.01)
    assert found.win_probabilities[stated.outcome.winners] == 1


@pytest.mark.parametrize("rule", [Rule.PLURALITY, Rule.INSTANT_RUNOFF, Rule.STV])
def test_first_choices_pass_over_an_alternative_that_nobody_compares(rule, streamed):
    ballots, ids = replace(mixed_ballots(900, 0), size=SIZE + 1), [*IDS, "added"]
    found = tally_census(rule, Census.of(ballots, ids), None, Inquiry())
    assert found.uncompared == [SIZE]
    assert figures(found) == pytest.approx(figures(tally(rule, ballots, None, ids)), rel=1e-11)


@pytest.mark.parametrize("rule", [Rule.BORDA, Rule.PLURALITY, Rule.INSTANT_RUNOFF])
def test_whole_rankings_are_counted_exactly_until_an_added_alternative_is_compared(
    rule, streamed, monkeypatch
):
    monkeypatch.setattr(large, "_tokens", lambda census: 1500)
    orders = np.argsort(np.random.default_rng(0).normal(np.linspace(0, 1, SIZE), size=(1500, SIZE)))
    ballots, ids = replace(Profile.of_rankings(SIZE, orders), size=SIZE + 1), [*IDS, "added"]
    census, stated = Census.of(ballots, ids), figures(tally(rule, ballots, None, ids))
    pair = Profile.of(SIZE + 1, [say.order([0, SIZE])])

    def estimated(census):
        return figures(tally_census(rule, census, census, Inquiry()))

    assert estimated(census) == pytest.approx(stated, rel=1e-11)
    census.add(pair)
    assert np.array_equal(estimated(census), estimated(Census.of(census.profile(), ids)))
    census.remove(np.array([1500]))
    assert estimated(census) == pytest.approx(stated, rel=1e-11)


@pytest.mark.parametrize("rule", [Rule.BORDA, Rule.PLURALITY])
def test_an_estimate_passes_over_an_alternative_that_nobody_compares(rule):
    ballots, ids = mixed_ballots(900, 0), [*IDS, "added"]
    without, census = Census.of(ballots, IDS), Census.of(replace(ballots, size=SIZE + 1), ids)
    found, expected = (tally_census(rule, one, one, Inquiry()) for one in (census, without))
    assert found.outcome.scores[:SIZE] == pytest.approx(expected.outcome.scores, rel=1e-3)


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
