from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.statements import order, rest, skip, tiers
from askless_service.engine.voting import chances
from askless_service.engine.voting import estimate as module
from askless_service.engine.voting.completions import complete
from askless_service.engine.voting.counting import Count, PartialOrders
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.posteriors import _pair_chances, add_expected_wins
from askless_service.engine.voting.rankings import Rankings
from askless_service.engine.voting.rules import Rule, elect
from askless_service.engine.voting.tally import tally
from askless_service.engine.voting.votes import TooLargeError
from benchmarks.populations import close_race, judges
from benchmarks.tally import in_pairs, population, random_answers


def survey(rankings, questions, rng, shown=2):
    """Each voter ranks a few random subsets."""
    size = rankings.shape[1]
    places = np.sort(np.argsort(rng.random((len(rankings), questions, size)))[:, :, :shown])
    answers = np.take_along_axis(rankings[:, None], places, axis=2).tolist()
    return Profile.of(size, [[t for answer in own for t in order(answer)] for own in answers])


def estimated(rule, profile):
    return tally(rule, profile, profile)


def true_shares(rankings):
    margins = Rankings(rankings, np.ones(len(rankings))).margins
    return (1 - np.eye(len(margins)) + margins / len(rankings)) / 2


@pytest.mark.parametrize("size", [5, 40])
def test_probabilities_and_draws_match_rejection_sampling(size):
    rng = np.random.default_rng(0)
    prior = population(size, 0.5, rng)
    rankings = prior.sample(40_000, rng)
    places = np.argsort(rankings)
    fitting = rankings[(places[:, 0] < places[:, 1]) & (places[:, 1] < places[:, 2])]
    profile, truth = Profile.of(size, [order([0, 1]) + order([1, 2])]), true_shares(fitting)
    count = Count(Rule.BORDA, profile, estimating=True)
    add_expected_wins(prior, profile, count.unasked, count.wins)
    assert count.wins[0, 2] == 1
    assert np.abs(count.wins - truth).max() < 0.04
    draws = PartialOrders(size, complete(prior, profile, 4000, rng)[0])
    assert np.abs(draws.margins / 4000 - (truth - truth.T))[:3].mean() / 2 < 0.012
    firsts = np.bincount(fitting[:, 0], minlength=size) / len(fitting)
    assert np.abs(draws.first_choices(np.ones(size, bool)) / 4000 - firsts).max() < 0.03


@pytest.mark.parametrize("rule", Rule)
def test_a_few_pairs_each_find_the_result_of_whole_rankings(rule):
    rng = np.random.default_rng(1)
    rankings = Thurstone.independent(np.array([0.0, 1.2, -0.6, 0.5, -1.4])).sample(300, rng)
    result, truth = estimated(rule, survey(rankings, 3, rng)), elect(rule, rankings, np.ones(300))
    assert result.outcome.tiers[:3] == truth.tiers[:3]
    assert result.condorcet_winner == 1
    assert np.abs(result.shares - true_shares(rankings)).max() < 0.07
    assert result.win_probabilities[1] > 0.95
    assert result.win_probabilities.sum() == pytest.approx(1)
    assert 0.6 < result.estimated_share < 0.75


@pytest.mark.parametrize("rule", Rule)
def test_skips_ties_and_truncation_leave_nothing_to_estimate(rule, monkeypatch):
    monkeypatch.delattr(module, "FreshFit")
    skipped = order([0, 1]) + order([0, 2]) + skip([1, 2])
    profile = Profile.of(3, [skipped, tiers([[1, 2], [0]]), order([2]) + rest(3)])
    result, stated = estimated(rule, profile), tally(rule, profile, None)
    assert result.outcome.tiers == stated.outcome.tiers
    assert (result.shares == stated.shares).all()
    assert result.estimated_share == 0


def test_they_stay_as_cast_beside_pairs_that_are_estimated():
    profile = Profile.of(4, [order([0]) + rest(3), order([0, 3]) + skip([1, 2]), tiers([[1, 2]])])
    for rule in (Rule.BORDA, Rule.PLURALITY):
        result = estimated(rule, profile)
        decided = result.shares + result.shares.T
        assert decided[1, 2] == 0
        # The first voter, offered 3, might have left it unranked beside 1 and 2.
        assert decided[3, 0] == pytest.approx(1)
        assert all(2 / 3 < share < 1 for share in decided[3, 1:3])
        assert result.estimated_share == pytest.approx((3 + 4 + 5) / 18)
    assert result.outcome.scores.sum() == pytest.approx(3)


def test_opposite_ballots_tie_although_the_rest_is_estimated():
    result = estimated(Rule.BORDA, Profile.of(3, [order([0, 1]), order([1, 0]), tiers([[1, 2]])]))
    assert result.outcome.tiers == [[0, 1, 2]]


def test_a_chain_of_fallible_answers_is_evidence_and_not_law():
    profile = Profile.of(3, [order([0, 1]) + order([1, 2])], fallible=[True])
    result = estimated(Rule.INSTANT_RUNOFF, profile)
    assert all(0.7 < result.shares[pair] < 1 for pair in ((0, 1), (1, 2), (0, 2)))
    assert result.outcome.winners == [0]


def test_a_reviewed_ranking_is_counted_and_not_fitted_on():
    said = Profile.of(3, [order([0, 1]), order([2, 0])], [20, 1])
    counted = Profile.of(3, [order([1, 0, 2]), order([2, 0])], [20, 1])
    result = tally(Rule.BORDA, counted, said)
    assert result.outcome.winners == [1]
    assert 0.7 < result.shares[0, 1] * 21 < 1


@pytest.mark.parametrize("rule", [Rule.BORDA, Rule.INSTANT_RUNOFF])
def test_a_deleted_voter_leaves_no_trace(rule):
    rng = np.random.default_rng(2)
    profile = survey(population(4, 0.3, rng).sample(60, rng), 2, rng)
    before = estimated(rule, profile.take(np.arange(59)))
    estimated(rule, profile)
    after = estimated(rule, profile.take(np.arange(59)))
    assert (after.outcome.scores == before.outcome.scores).all()
    assert (after.win_probabilities == before.win_probabilities).all()


def test_a_sample_of_the_ballots_stands_for_all(monkeypatch):
    rng = np.random.default_rng(3)
    profile = survey(population(5, 0.5, rng).sample(1500, rng), 4, rng)
    exact = estimated(Rule.BORDA, profile)
    monkeypatch.setattr(module, "_MOST_POSTERIORS", 500)
    assert 0 < np.abs(estimated(Rule.BORDA, profile).shares - exact.shares).max() < 0.02


def test_one_row_with_a_count_is_many_voters():
    profile = Profile.of(3, [order([0, 1]), order([1, 0]), order([0, 2])], [6e5, 4e5, 1e3])
    assert estimated(Rule.PLURALITY, profile).win_probabilities[0] > 0.95


@pytest.mark.parametrize(("size", "rule"), [(40, Rule.INSTANT_RUNOFF), (120, Rule.SCHULZE)])
def test_long_lists_are_estimated_from_subsets(size, rule):
    rng, means = np.random.default_rng(4), np.linspace(1, -1, size)
    means[7] = 3
    rankings = Thurstone.independent(means).sample(300, rng)
    result = estimated(rule, survey(rankings, 1, rng, shown=10))
    assert result.outcome.winners == [7]
    assert result.win_probabilities[7] > 0.9
    assert np.abs(result.shares - true_shares(rankings)).mean() < 0.08


def test_first_choices_are_not_estimated_on_a_long_list():
    with pytest.raises(TooLargeError, match="at most 100 alternatives"):
        estimated(Rule.PLURALITY, Profile.of(101, [order([0, 1]), order(range(101))]))


def test_the_favourite_of_a_close_race_wins_about_as_often_as_forecast(monkeypatch):
    monkeypatch.setattr(chances, "COUNTS", 150)
    monkeypatch.setattr(chances, "_MOST_DRAWS", 2000)
    rng, forecasts, results = np.random.default_rng(5), [], []
    for _ in range(200):
        rankings = close_race(rng, 100, 6).rankings
        found = estimated(Rule.BORDA, survey(rankings, 3, rng)).win_probabilities
        forecasts.append(found.max())
        results.append(elect(Rule.BORDA, rankings, np.ones(100)).win_shares[found.argmax()])
    assert np.mean(results) == pytest.approx(np.mean(forecasts), abs=0.07)


@pytest.mark.parametrize("size", [6, 40])
def test_the_fits_errors_are_as_large_as_it_says(size):
    rng, errors, claimed = np.random.default_rng(6), [], []
    for _ in range(120 // size):
        means = rng.normal(0, 0.4, size)
        profile = survey(Thurstone.independent(means).sample(30 * size, rng), 3, rng)
        fit = FreshFit(profile, rng)
        errors += list(fit.prior.weights @ fit.prior.means - (means - means.mean()))
        drawn = fit.errors(200, rng)[0]
        claimed.append((drawn - drawn.mean(1, keepdims=True)).var())
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(np.sqrt(np.mean(claimed)), rel=0.25)


@pytest.mark.parametrize("size", [12, 120])
@pytest.mark.parametrize(("standing", "wins"), [(1.0, False), (3.0, True)])
def test_a_late_alternative_enters_a_top_three_only_as_it_would_have(size, standing, wins):
    rng, means, late = np.random.default_rng(7), np.zeros(size), size - 1
    means[0], means[late] = 2.0, standing
    rankings = Thurstone.independent(means).sample(150, rng).tolist()
    early = [order([one for one in row if one != late][:3]) + rest(late) for row in rankings[:100]]
    whole = [order(row[:3]) + rest(size) for row in rankings]
    result = estimated(Rule.BORDA, Profile.of(size, early + whole[100:]))
    truth = tally(Rule.BORDA, Profile.of(size, whole), None)
    assert result.outcome.winners == truth.outcome.winners == [late if wins else 0]
    assert result.win_probabilities[result.outcome.winners[0]] > 0.8
    assert result.shares[late, 1:late].mean() == pytest.approx(
        truth.shares[late, 1:late].mean(), abs=0.12
    )


def test_one_noisy_judge_leaves_the_winner_in_doubt():
    rng, claims, wins = np.random.default_rng(8), [], []
    for _ in range(40):
        judge = judges(rng, 1, 8)
        pairs = [judge.order(0, rng.permutation(8)[:2], rng) for _ in range(120)]
        profile = Profile.of(8, [[t for pair in pairs for t in order(pair)]], fallible=[True])
        found = estimated(Rule.BORDA, profile).win_probabilities
        claims.append(found.max())
        wins.append(found.argmax() == judge.rankings[0, 0])
    assert np.mean(claims) == pytest.approx(np.mean(wins), abs=0.15)


def test_the_chances_of_pairs_are_the_normal_distributions():
    means, variances = np.linspace(-9, 9, 30), np.linspace(0.1, 2, 30)
    found = _pair_chances(np.ones(1), means[None], np.diag(variances)[None])
    exact = ndtr((means[:, None] - means) / np.sqrt(variances[:, None] + variances))
    assert np.abs(found - exact).max() < 2e-7


def test_many_fallible_voters_are_told_apart_by_their_noise():
    rng = np.random.default_rng(9)
    rankings = population(5, 0.8, rng).sample(1000, rng)
    answers, clicker = random_answers(rankings, 10, rng).repeat(3, 1), np.arange(1000) < 200
    answers[clicker] = rng.permuted(answers[clicker], axis=2)
    ballots = replace(in_pairs(5, answers), fallible=np.ones(1000, bool))
    fit = FreshFit(ballots.take(np.arange(100, 1000)), rng)
    levels = fit.with_noisiness(ballots).noisiness
    assert (levels[:100] >= 4).mean() > 0.8 and (levels[100:200] >= 4).mean() > 0.8
    assert (levels[~clicker] <= 1).mean() > 0.95
    assert fit.noise_shares[4:].sum() == pytest.approx(1 / 9, abs=0.06)


def test_the_interval_of_everyones_favourite_reaches_its_full_score():
    rng, means, highs = np.random.default_rng(10), np.append(np.zeros(7), 50), []
    for _ in range(6):
        rankings = Thurstone.independent(means).sample(20, rng)
        highs.append(estimated(Rule.BORDA, survey(rankings, 6, rng)).standings.high[-1])
    assert np.isclose(highs, 20 * 7).sum() >= 5
