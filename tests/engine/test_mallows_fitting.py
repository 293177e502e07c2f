from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from askless_service.engine import statements as say
from askless_service.engine.evidence import BETTER, Evidence
from askless_service.engine.fitting import mallows as single
from askless_service.engine.fitting import mallows_ballots, mallows_mixture
from askless_service.engine.fitting.mallows import fit_mallows
from askless_service.engine.fitting.mallows_mixture import fit_mallows_mixture
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.profile import Profile
from askless_service.engine.voting import kemeny


def whole(ranking, rng):
    return say.order(ranking)


def truncated(ranking, rng):
    return say.order(ranking[: rng.integers(1, 5)]) + say.rest(len(ranking))


def tied(ranking, rng):
    cut = rng.integers(1, len(ranking) - 1)
    return say.tiers([sorted(part) for part in (ranking[:cut], [ranking[cut]], ranking[cut + 1 :])])


def subset(ranking, rng):
    shown = rng.permutation(len(ranking))[: len(ranking) // 2 + 1]
    return say.order([alternative for alternative in ranking if alternative in shown])


def cut_short(ranking, rng):
    """Binary insertion sort, which chooses each question from earlier answers, left early."""
    tokens, chain = [], []
    for new in rng.permutation(len(ranking)).tolist():
        low, high = 0, len(chain)
        while low < high:
            middle = (low + high) // 2
            pair = sorted((new, chain[middle]), key=ranking.index)
            tokens += say.choice(pair[:1], pair[1:])
            low, high = (low, middle) if pair[0] == new else (middle + 1, high)
        chain.insert(low, new)
    return tokens[: 2 * len(ranking)]


def until_surprised(ranking, rng):
    """Asks whether 0 beats 1, 1 beats 2 and so on, and stops at the second no."""
    tokens, surprises = [], 0
    for first in range(len(ranking) - 1):
        pair = sorted((first, first + 1), key=ranking.index)
        tokens += say.order(pair)
        surprises += pair[0] != first
        if surprises == 2:
            break
    return tokens


def profile_of(prior, voters, ballot, seed=0):
    rng = np.random.default_rng(seed)
    return Profile.of(prior.size, [ballot(r, rng) for r in prior.sample(voters, rng).tolist()])


def mixture_of(size, phis, weights, seed=0):
    rng = np.random.default_rng(seed)
    components = tuple(Mallows(rng.permutation(size), phi) for phi in phis)
    return MallowsMixture(components, np.array(weights))


def exact_likelihood(profile):
    """The profile's log likelihood as a function of the prior, by listing all rankings."""
    rankings = np.array(list(permutations(range(profile.size))))
    places, extends = np.argsort(rankings), []
    for row in range(len(profile)):
        above, below = np.nonzero(Evidence(profile.size, profile.ballot(row)).order == BETTER)
        extends.append((places[:, above] < places[:, below]).all(axis=1))
    extends = np.array(extends, float)
    return lambda prior: profile.counts @ np.log(extends @ np.exp(prior.log_likelihood(rankings)))


@pytest.mark.parametrize(
    ("ballot", "tolerance"),
    [(whole, 1e-6), (truncated, 1e-6), (tied, 1e-6), (subset, 0.3), (cut_short, 0.3)],
)
def test_the_fit_is_the_maximum_that_brute_force_finds(ballot, tolerance):
    profile = profile_of(Mallows(np.array([2, 0, 3, 1]), 0.6), 60, ballot)
    likelihood, fit = exact_likelihood(profile), fit_mallows(profile)
    best = min(
        minimize_scalar(
            lambda phi, r=r: -likelihood(Mallows(np.array(r), phi)), bounds=(0.01, 1)
        ).fun
        for r in permutations(range(4))
    )
    assert fit.converged
    assert likelihood(fit.prior) == pytest.approx(-best, abs=tolerance)
    assert fit.log_likelihood == pytest.approx(-best, abs=tolerance)


@pytest.mark.parametrize("ballot", [whole, truncated, tied, subset, cut_short])
@pytest.mark.parametrize("phi", [0.2, 0.6])
def test_a_known_model_is_recovered(ballot, phi):
    true = Mallows(np.array([5, 2, 7, 0, 3, 6, 1, 4]), phi)
    fit = fit_mallows(profile_of(true, 1500, ballot), start=Mallows(np.arange(8), 0.9))
    seen = 4 if ballot is truncated else 8
    assert fit.converged
    assert fit.prior.reference[:seen].tolist() == true.reference[:seen].tolist()
    assert fit.prior.phi == pytest.approx(phi, abs=0.025)


def test_a_stopping_rule_that_depends_on_the_answers_causes_no_bias():
    fit = fit_mallows(profile_of(Mallows(np.arange(8), 0.5), 3000, until_surprised))
    assert fit.prior.reference.tolist() == [*range(8)]
    assert fit.prior.phi == pytest.approx(0.5, abs=0.025)


def test_wins_are_all_that_whole_rankings_say():
    rankings = Mallows(np.arange(9), 0.8).sample(40, np.random.default_rng(0))
    places = np.argsort(rankings)
    wins = (places[:, :, None] < places[:, None]).sum(axis=0).astype(float)
    fit = single._in_closed_form(wins, np.full(9, 40.0))
    assert fit.log_likelihood == pytest.approx(fit.prior.log_likelihood(rankings).sum())
    assert fit.prior.phi == pytest.approx(fit_mallows(Profile.of_rankings(9, rankings)).prior.phi)


def test_voters_who_agree_leave_phi_above_zero_and_opposed_ones_make_it_one():
    agreed = fit_mallows(Profile.of(3, [say.order([2, 0, 1])], [1e6])).prior
    assert agreed.reference.tolist() == [2, 0, 1]
    assert 0 < agreed.phi < 1e-6
    assert fit_mallows(Profile.of(3, [say.order([0, 1, 2]), say.order([2, 1, 0])])).prior.phi == 1


def test_the_later_of_two_contradictory_answers_counts():
    ballot = say.order([0, 1]) + say.order([1, 2]) + say.order([2, 0])
    fit = fit_mallows(Profile.of(3, [ballot], [20], [True]))
    assert fit.prior.reference.tolist() == [1, 2, 0]


@pytest.mark.parametrize("fit", [fit_mallows, fit_mallows_mixture])
@pytest.mark.parametrize(
    "profile",
    [
        Profile.of(3, []),
        Profile.of(3, [[], say.skip([0, 1])]),
        Profile.of(3, [say.order([0, 1])], [0]),
        Profile.of(1, [say.order([0])], [50]),
        Profile.of(4, [say.order([0, 1])]),
        Profile.of(4, [say.order([3, 1])], [1e9]),
        Profile.of(3, [say.order([0, 1, 2]), say.order([2, 1])], [0.01, 0.02]),
        Profile.of(3, [say.order([0, 1, 2])], [500]),
    ],
)
def test_scant_ballots_give_a_proper_prior(fit, profile):
    found = fit(profile)
    rankings = np.array(list(permutations(range(profile.size))))
    assert np.exp(found.prior.log_likelihood(rankings)).sum() == pytest.approx(1)
    assert np.isfinite(found.log_likelihood)


@pytest.mark.parametrize(
    ("fit", "ballot", "module", "limit", "value"),
    [
        (fit_mallows, whole, mallows_ballots, "_MOST_READ", 20_000),
        (fit_mallows, subset, single, "_STEPS", 100_000),
        (fit_mallows, subset, single, "_MOST_ITERATIONS", 2),
        (fit_mallows_mixture, whole, mallows_ballots, "_MOST_KEPT", 20_000),
    ],
)
def test_a_fit_that_meets_a_limit_says_so(monkeypatch, fit, ballot, module, limit, value):
    true = Mallows(np.arange(8), 0.6)
    monkeypatch.setattr(module, limit, value)
    found = fit(profile_of(true, 1000, ballot))
    assert not found.converged
    assert found.prior.entropy() == pytest.approx(true.entropy(), abs=0.6)


def test_an_unproved_reference_has_not_converged(monkeypatch):
    monkeypatch.setattr(kemeny, "_MOST_FOR_SUBSETS", 2)
    monkeypatch.setattr(kemeny, "_MOST_FOR_PROGRAM", 2)
    profile = Profile.of_rankings(3, np.array([[0, 1, 2], [1, 2, 0], [2, 0, 1]]))
    assert not fit_mallows(profile).converged
    assert not fit_mallows_mixture(profile).converged


@pytest.mark.parametrize(
    ("ballot", "components"), [(whole, 0), (whole, 3), (tied, 0), (subset, 3), (cut_short, 3)]
)
def test_a_known_mixture_is_recovered(ballot, components):
    true = mixture_of(8, [0.3, 0.4, 0.2], [0.5, 0.3, 0.2])
    fit = fit_mallows_mixture(profile_of(true, 1500, ballot), components=components)
    assert fit.converged
    assert fit.prior.weights == pytest.approx(true.weights, abs=0.04)
    for found, component in zip(fit.prior.components, true.components, strict=True):
        assert found.reference.tolist() == component.reference.tolist()
        assert found.phi == pytest.approx(component.phi, abs=0.06)


def test_a_mixture_explains_truncated_ballots_as_well_as_the_truth():
    true = mixture_of(6, [0.3, 0.5], [0.6, 0.4])
    profile = profile_of(true, 1000, truncated).merged()
    likelihood, fit = exact_likelihood(profile), fit_mallows_mixture(profile, components=2)
    assert fit.log_likelihood == pytest.approx(likelihood(fit.prior))
    assert fit.log_likelihood >= likelihood(true)


def test_eight_types_of_voter_get_eight_components():
    rankings = mixture_of(20, [0.6] * 8, [1 / 8] * 8).sample(2000, np.random.default_rng(0))
    assert len(fit_mallows_mixture(Profile.of_rankings(20, rankings)).prior.components) == 8


def test_one_type_of_voter_gets_one_component():
    fit = fit_mallows_mixture(profile_of(Mallows(np.arange(8), 0.5), 600, whole))
    assert len(fit.prior.components) == 1


def test_a_lone_dissenter_gets_no_component():
    profile = Profile.of(6, [say.order(range(6)), say.order(range(5, -1, -1))], [40, 1])
    assert len(fit_mallows_mixture(profile, components=2).prior.components) == 1


def test_a_good_start_is_used(monkeypatch):
    true = mixture_of(8, [0.3, 0.3], [0.6, 0.4])
    monkeypatch.setattr(mallows_mixture, "_STARTS", 0)
    fit = fit_mallows_mixture(profile_of(true, 300, whole), components=2, start=true)
    assert fit.prior.components[1].reference.tolist() == true.components[1].reference.tolist()
