"""The Thurstone fit, and the replay that refits it as voters arrive."""

import numpy as np
import pytest

from askless_service.engine import statements as say
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.fitting import thurstone
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.engine.fitting.thurstone import fit_thurstone
from askless_service.engine.goal import Goal
from askless_service.engine.inference.posterior import posterior
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.profile import Profile
from askless_service.engine.simulation import interview, replay
from tests.engine.interviews import mean_questions

SHORT, LONG = 6, 36


def population(size):
    rng = np.random.default_rng(size)
    means, factors = rng.standard_normal((1, size)) * 0.7, rng.standard_normal((1, size, 1))
    return Thurstone(np.ones(1), means, factors, np.full((1, size), 0.5))


def pair_shares(prior):
    firsts, seconds = (each.copy() for each in np.triu_indices(prior.size, 1))
    return posterior(prior, np.empty((0, 2), np.int64)).probabilities(firsts, seconds)


def correlations(prior):
    centring = np.eye(prior.size) - 1 / prior.size
    cov = centring @ prior.covariances[0] @ centring
    return (cov / np.sqrt(np.outer(cov.diagonal(), cov.diagonal())))[np.triu_indices(prior.size, 1)]


def ballots_of(kind, rankings):
    size, rng = rankings.shape[1], np.random.default_rng(1)
    if kind == "whole":
        return [say.order(row) for row in rankings.tolist()]
    if kind == "truncated":
        return [say.order(row[: size // 2]) + say.rest(size) for row in rankings.tolist()]
    if kind == "subsets":
        return [say.order(row[rng.random(size) < 0.6].tolist()) for row in rankings]
    # The questions come from a prior that is wrong, which must not show in the fit.
    wrong = Thurstone.independent(rng.standard_normal(size) * 0.5)
    elicitor = Elicitor(wrong, Method(Goal(max_questions=size)))
    return [interview(elicitor, row, rng).tokens for row in rankings]


@pytest.mark.parametrize("kind", ["whole", "truncated", "subsets", "cut short"])
@pytest.mark.parametrize(("size", "voters"), [(SHORT, 1500), (LONG, 400)])
def test_known_parameters_are_recovered(kind, size, voters, monkeypatch):
    # The usual tolerance stops before EM has learnt what the ballots say least about.
    monkeypatch.setattr(thurstone, "_TOLERANCE", 2e-5)
    truth = population(size)
    ballots = ballots_of(kind, truth.sample(voters, np.random.default_rng(0)))
    fit = fit_thurstone(Profile.of(size, ballots), components=1)
    assert fit.converged
    assert np.abs(pair_shares(fit.prior) - pair_shares(truth)).mean() < 0.04
    assert np.corrcoef(correlations(fit.prior), correlations(truth))[0, 1] > 0.93


@pytest.mark.parametrize("size", [10, LONG])
def test_a_fitted_prior_saves_nearly_as_much_as_the_true_one(size):
    truth, rng = population(size), np.random.default_rng(0)
    fitted = fit_thurstone(Profile.of_rankings(size, truth.sample(400, rng))).prior
    rankings = truth.sample(1000 // size, rng)
    asked = mean_questions(fitted, Method(), rankings)
    assert asked < 1.025 * mean_questions(truth, Method(), rankings)
    assert asked < 0.9 * Uniform(size).entropy()


def test_a_mixture_finds_camps_that_one_gaussian_blurs():
    rng = np.random.default_rng(0)
    truth = Thurstone.mixture(
        [(0.25, Thurstone.independent(rng.standard_normal(8) * 3)) for _ in range(4)]
    )
    profile, unseen = Profile.of_rankings(8, truth.sample(600, rng)), truth.sample(200, rng)
    one, several = (fit_thurstone(profile, components=k).prior for k in (1, 0))
    assert several.log_likelihood(unseen).mean() > one.log_likelihood(unseen).mean() + 0.5


@pytest.mark.parametrize("size", [SHORT, LONG])
def test_the_iteration_limit_is_reported_and_a_warm_start_is_quicker(size, monkeypatch):
    profile = Profile.of_rankings(size, population(size).sample(200, np.random.default_rng(0)))
    with monkeypatch.context() as patch:
        patch.setattr(thurstone, "_MOST_ITERATIONS", 2)
        assert not fit_thurstone(profile).converged
    cold = fit_thurstone(profile)
    warm = fit_thurstone(profile, start=cold.prior)
    assert cold.converged and warm.converged and warm.iterations < cold.iterations


def degenerate(size):
    order = list(range(size))
    return {
        "no ballots": Profile.of(size, []),
        "blank ballots": Profile.of(size, [[], say.skip([0, 1])], [30, 30]),
        "all equal": Profile.of(size, [say.order(order)] * 200),
        "all tied": Profile.of(size, [say.tiers([order])] * 50),
        "a huge count": Profile.of(size, [say.order(order), say.order(order[::-1])], [1e12, 1]),
        "one never compared": Profile.of(
            size, [say.order(order[1:]), say.order(order[:0:-1])], [90, 30]
        ),
        "contradictions": Profile.of(size, [say.order([0, 1]) + say.order([1, 0])], [99], [True]),
    }


@pytest.mark.parametrize("case", degenerate(2))
@pytest.mark.parametrize("size", [2, SHORT, LONG])
def test_a_degenerate_profile_gives_a_prior_that_still_sorts(case, size):
    fit, rng = fit_thurstone(degenerate(size)[case]), np.random.default_rng(0)
    prior, ranking = fit.prior, rng.permutation(size)
    assert np.isfinite(fit.log_likelihood) and prior.weights.sum() == pytest.approx(1)
    assert np.isfinite(prior.means).all() and np.isfinite(prior.covariances).all()
    assert (prior.variances > 0).all()
    belief = interview(Elicitor(prior, Method()), ranking, rng).belief
    assert belief.evidence.tiers() == ranking[:, None].tolist()
    assert belief.evidence.questions <= 1.15 * Uniform(size).entropy() + 7


@pytest.mark.parametrize("method", [Method(), Method(Goal(max_questions=3))])
def test_a_prior_is_fitted_only_on_what_earlier_voters_said(method):
    rng, outcomes, fitted_on = np.random.default_rng(0), [], []
    rankings = Uniform(9).sample(60, rng)

    def refit(profile, start):
        fitted_on.append(len(profile))
        assert [profile.ballot(at).tolist() for at in range(len(profile))] == [
            outcome.ballot for outcome in outcomes
        ]
        return Uniform(9)

    for outcome in replay(rankings, refit, method, rng):
        outcomes.append(outcome)
    assert fitted_on[0] == FEWEST_BALLOTS and fitted_on[-1] < len(outcomes) == 60
    said = 2 * method.goal.max_questions or 9
    assert {len(outcome.ballot) for outcome in outcomes} == {said}
