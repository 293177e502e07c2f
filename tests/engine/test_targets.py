"""Aimed questions, standings and progress, against brute force and known truths."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from askless_service.engine import statements as say
from askless_service.engine.elicitation import Method
from askless_service.engine.fitting import thurstone_factored
from askless_service.engine.fitting.noisiness import reliabilities
from askless_service.engine.goal import Goal
from askless_service.engine.inference.posterior import Dense
from askless_service.engine.inference.sites import NOISE_SHARES
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.strategies import aimed
from askless_service.engine.targets.simulation import AimedPoll
from askless_service.engine.targets.stakes import Effect, Stakes
from askless_service.engine.targets.target import Contests, Target
from askless_service.engine.voting.counting import squared_net_wins
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.tally import Inquiry, tally
from benchmarks import populations


def run(population, target, questions, seed, voters=None, **method):
    rng, (count, size) = np.random.default_rng(seed), population.utilities.shape
    method = Method(Goal(max_questions=questions), **method)
    poll = AimedPoll(target, size, method, lambda *asked: population.order(*asked, rng), rng)
    poll.visit(voters or range(count))
    return poll


@pytest.mark.parametrize("effect", Effect)
def test_a_questions_value_is_the_variance_that_its_answer_explains(effect):
    rng = np.random.default_rng(0)
    mean, root = rng.normal(0, 0.4, 5), np.eye(5) + rng.normal(0, 0.15, (5, 5))
    cov, utilities = root @ root.T, mean + rng.standard_normal((200_000, 5)) @ root.T
    beats, precision = utilities[:, :, None] > utilities[:, None], np.linalg.inv(cov + np.eye(5))
    contest = {
        Effect.POPULATION: utilities @ (precision[0] - precision[1]),
        Effect.OWN_SCORES: beats[:, 0].sum(1) - beats[:, 1].sum(1),
        Effect.OWN_MARGINS: beats[:, 0, 1],
    }[effect]
    stakes = np.outer(*[[1.0, -1, 0, 0, 0]] * 2)
    voter, is_open = Dense(np.ones(1), mean[None], cov[None], 0.0), ~np.eye(5, dtype=bool)
    values = aimed.values(effect, stakes, voter, is_open, 0.0, precision=precision)
    for a, b in combinations(range(5), 2):
        explained = np.cov(contest, beats[:, a, b])[0, 1] ** 2 / beats[:, a, b].var()
        assert values[a, b] == pytest.approx(explained, rel=0.15, abs=0.005 * values.max())


@pytest.mark.parametrize("size", [6, 80])
def test_stakes_are_the_laplacian_of_the_contests_in_any_numbering(size):
    rng = np.random.default_rng(size)
    firsts, seconds = Target(top_k=3).rivals(rng.permutation(size))
    contests = Contests(firsts, seconds, rng.random(len(firsts)), np.ones(len(firsts)))
    laplacian = np.zeros((size, size))
    laplacian[firsts, seconds] = laplacian[seconds, firsts] = -contests.weights
    laplacian -= np.diag(laplacian.sum(1))
    sources = rng.permutation(size)
    stakes = Stakes.of_voters(Rule.BORDA, size, contests).reindexed(sources, sources[:0])
    expected = laplacian[np.ix_(sources, sources)] / laplacian.max()
    assert stakes.diagonal == pytest.approx(expected.diagonal())
    window = stakes.contenders[::2]
    assert stakes.among(window) == pytest.approx(expected[np.ix_(window, window)])


def test_a_long_lists_curvature_is_that_of_its_likelihood():
    rng = np.random.default_rng(0)
    prior, pairs = (
        Thurstone.independent(rng.normal(0, 0.5, 40)),
        rng.random((600, 40)).argsort()[:, :2],
    )

    def log_likelihood(means):
        return stats.norm.logcdf((means[pairs[:, 0]] - means[pairs[:, 1]]) / 2**0.5).sum()

    curvature = thurstone_factored.information(prior, Profile.of_rankings(40, pairs)).mean
    step, at = 1e-3 * rng.standard_normal(40), prior.means[0]
    bend = 2 * log_likelihood(at) - log_likelihood(at + step) - log_likelihood(at - step)
    assert curvature.values @ curvature.to_axes(step) ** 2 == pytest.approx(bend, rel=1e-3)


@pytest.mark.parametrize("rule", [Rule.BORDA, Rule.PLURALITY])
def test_a_populations_standings_are_jeffreys_posterior_for_two_alternatives(rule):
    ballots = Profile.of(2, [say.order([0, 1]), say.order([1, 0])], [26, 18])
    result, share = tally(rule, ballots, None, None, Inquiry(True)), stats.beta(26.5, 18.5)
    ends = result.standings.low[0], result.standings.high[0]
    assert ends == pytest.approx(44 * share.ppf([0.05, 0.95]), abs=0.7)
    assert result.win_probabilities[0] == pytest.approx(share.sf(0.5), abs=0.04)
    certain = tally(rule, ballots, None).standings
    assert np.array(certain).T.tolist() == [[26, 26, 1, 1, 1], [18, 18, 2, 2, 0]]


def test_a_tie_takes_in_its_places_and_shares_the_top():
    ballots = Profile.of(4, [say.order([0, 1, 2, 3]), say.order([0, 2, 1, 3])])
    standings = tally(Rule.COPELAND, ballots, None, None, Inquiry(top_k=2)).standings
    assert np.array(standings[2:]).tolist() == [[1, 2, 2, 4], [1, 3, 3, 4], [1, 0.5, 0.5, 0]]


def test_squared_net_wins_are_those_of_each_ballot():
    ballots = [say.order([3, 1]) + say.rest(5), say.order([0, 2, 4]), say.tiers([[1, 2], [5]])]
    nets = np.array([[-2, 2, -2, 4, -2, 0], [2, 0, 0, 0, -2, 0], [0, 1, 1, 0, 0, -2]])
    assert squared_net_wins(Profile.of(6, ballots, [1, 2, 3])).tolist() == list([1, 2, 3] @ nets**2)


@pytest.mark.parametrize(
    ("size", "rule"), [(8, Rule.BORDA), (120, Rule.BORDA), (120, Rule.COPELAND)]
)
def test_intervals_hold_a_populations_truth_about_nine_times_in_ten(size, rule):
    held = []
    for seed in range(240 // size):
        everyone = populations.long_list(np.random.default_rng(seed), 4000, size).rankings
        sample = Profile.of_rankings(size, everyone[:60])
        standings = tally(rule, sample, None, None, Inquiry(True)).standings
        truth = tally(rule, Profile.of_rankings(size, everyone), None).outcome.scores
        if rule is Rule.BORDA:
            truth = truth * 60 / 4000
        held += list((standings.low <= truth) & (truth <= standings.high))
    assert 0.82 < np.mean(held) < 0.97


def test_one_that_beat_all_others_every_time_wins():
    said = Profile.of(12, [say.choice([0], [other]) for other in range(1, 12)], [30] * 11)
    result = tally(Rule.BORDA, said, said)
    assert result.win_probabilities[0] > 0.99
    assert 0 <= result.standings.low.min() <= result.standings.high.max() <= 330 * 11


@pytest.mark.parametrize("rule", [Rule.BORDA, Rule.SCHULZE])
def test_a_dead_heat_settles_only_within_the_tolerance(rule):
    def progress(voters, tolerance):
        ballots = Profile.of(3, [say.order([0, 1, 2]), say.order([1, 0, 2])], [voters / 2] * 2)
        target = Target(1, rule, tolerance=tolerance)
        return tally(rule, ballots, None, None, Inquiry(True, 1, target)).progress

    assert not progress(2000, 0.01).settled
    assert progress(200_000, 0.01).settled
    assert progress(200_000, 0).confidence == pytest.approx(0.5, abs=0.08)


def test_a_few_unanimous_voters_do_not_settle_a_population():
    def settled(voters):
        ballots = Profile.of(3, [say.order([0, 1, 2])], [voters])
        return tally(Rule.BORDA, ballots, None, None, Inquiry(True, 1, Target(1))).progress.settled

    assert (settled(3), settled(20)) == (False, True)


@pytest.mark.parametrize("seed", range(3))
def test_neutral_questions_find_a_late_change_of_opinion(seed):
    population = populations.late_change(np.random.default_rng(seed))
    assert run(population, Target(1), 4, seed).order()[0] == 3


def test_only_disagreeing_with_oneself_lowers_reliability():
    group, pairs = (
        Thurstone.independent(np.linspace(4, -4, 20), 0.3),
        [(a, 19 - a) for a in range(8)],
    )
    agreeing = [token for a, b in pairs for token in say.choice([a], [b])]
    opposed = [token for a, b in pairs for token in say.choice([b], [a])]
    ballots = Profile.of(20, [agreeing, opposed, opposed * 2, agreeing + opposed])
    found = reliabilities(group, NOISE_SHARES, ballots)
    assert found[1] == pytest.approx(1 - NOISE_SHARES[-1])
    assert min(found[0], found[2]) > 0.99
    assert found[3] < 0.1


def test_reliability_does_not_depend_on_which_camp_comes_first():
    rng, ladder = np.random.default_rng(0), np.linspace(3, -3, 8)
    camps = [(0.9, Thurstone.independent(ladder)), (0.1, Thurstone.independent(0 * ladder))]
    pairs = [[sorted(rng.choice(8, 2, replace=False)) for _ in range(12)] for _ in range(5)]
    ballots = Profile.of(8, [[t for a, b in own for t in say.choice([a], [b])] for own in pairs])
    first, last = (
        reliabilities(Thurstone.mixture(parts), NOISE_SHARES, ballots)
        for parts in (camps, camps[::-1])
    )
    assert first == pytest.approx(last)
    assert first.min() > 0.99
