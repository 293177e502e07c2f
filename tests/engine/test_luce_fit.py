"""The fitter against choix, and against likelihoods written out by brute force."""

from itertools import pairwise, permutations

import choix
import numpy as np
import pytest
from scipy.special import logsumexp

from askless_service.engine import statements as say
from askless_service.engine.fitting.luce import fit_plackett_luce, lattice
from askless_service.engine.fitting.luce.ladders import Ladders
from askless_service.engine.priors.plackett_luce import PlackettLuce
from askless_service.engine.profile import Profile


def fit(size, ballots, counts=None, fallible=None, **options):
    return fit_plackett_luce(Profile.of(size, ballots, counts, fallible), **options)


def weights_of(*args, **options):
    return fit(*args, **options).prior.log_weights


def session(pairs):
    return [token for pair in pairs for token in say.order(pair)]


def population(size, voters, seed=0):
    rng = np.random.default_rng(seed)
    truth = PlackettLuce(rng.normal(size=size))
    return truth.sample(voters, rng), rng


def log_choice(theta, chosen, others):
    return logsumexp(theta[chosen]) - logsumexp(theta[[*chosen, *others]])


def assert_maximises(result, log_likelihood):
    """The fit has the value, the zero gradient and the curvature of `log_likelihood`."""
    theta = result.prior.log_weights
    steps = 1e-3 * np.eye(len(theta))

    def gradient(at):
        return np.array([log_likelihood(at + s) - log_likelihood(at - s) for s in steps]) / 2e-3

    information = np.array([gradient(theta - s) - gradient(theta + s) for s in steps]) / 2e-3
    covariance = np.linalg.pinv(information, rcond=1e-6)
    assert result.converged
    assert not result.regularised
    assert result.log_likelihood == pytest.approx(log_likelihood(theta))
    assert covariance @ gradient(theta) == pytest.approx(0, abs=1e-5)
    assert result.standard_errors == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-4)


def test_rankings_and_ranked_subsets_agree_with_choix():
    rankings, rng = population(8, 120)
    subsets = [[a for a in row if rng.random() < 0.7] for row in rankings.tolist()]
    for data in (rankings.tolist(), [row for row in subsets if row]):
        expected = choix.ilsr_rankings(8, data, tol=1e-10)
        assert weights_of(8, list(map(say.order, data))) == pytest.approx(expected, abs=1e-8)


def test_pairs_and_choices_agree_with_choix():
    rankings, rng = population(12, 600)
    for offered in (2, 5):
        shown = [row[np.sort(rng.choice(12, offered, replace=False))].tolist() for row in rankings]
        expected = choix.ilsr_top1(12, [(row[0], row[1:]) for row in shown], tol=1e-10)
        ballots = [say.choice(row[:1], row[1:]) for row in shown]
        assert weights_of(12, ballots) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("size", [3, 7, 8, 13])
def test_truncated_rankings_agree_with_choix(size):
    rankings, rng = population(size, 300)
    implicit, explicit, stages = [], [], []
    for row in rankings.tolist():
        offered = rng.integers(2, size + 1) if rng.random() < 0.5 else size
        row = [a for a in row if a < offered]
        listed = rng.integers(1, offered + 1)
        implicit.append(say.order(row[:listed]) + say.rest(offered))
        explicit.append(say.order(row[:listed]) + say.worse(row[listed:]))
        stages += [(row[at], row[at + 1 :]) for at in range(min(listed, offered - 1))]
    expected = choix.ilsr_top1(size, stages, tol=1e-10)
    assert weights_of(size, implicit) == pytest.approx(expected, abs=1e-8)
    assert weights_of(size, explicit) == pytest.approx(expected, abs=1e-8)


def test_a_rest_does_not_cost_its_length():
    size = 20_000
    ballots = [say.order([a, a + 7000, a + 9000]) + say.rest(size) for a in range(1000)]
    assert len(Ladders.of(Profile.of(size, ballots), size).rungs) < 10 * size


def test_set_valued_choices_with_counts():
    rankings, rng = population(5, 40)
    data = []
    for row in rankings.tolist():
        shown = rng.permutation(5)[:4].tolist()
        halves = shown[:2], shown[2:]
        data.append(halves if min(shown, key=row.index) in halves[0] else halves[::-1])
    data += [([a], [(a + 1) % 5]) for a in range(5)]
    counts = rng.integers(1, 5, len(data))
    result = fit(5, [say.choice(*row) for row in data], counts, standard_errors=True)
    assert_maximises(result, lambda theta: counts @ [log_choice(theta, *row) for row in data])


def test_set_valued_choices_alone_can_have_a_maximum():
    data = [([0, 1], [2]), ([1, 2], [0]), ([0, 2], [1])]
    counts = np.array([5, 6, 7])
    result = fit(3, [say.choice(*row) for row in data], counts, standard_errors=True)
    assert_maximises(result, lambda theta: counts @ [log_choice(theta, *row) for row in data])


def test_a_tie_of_two_is_the_mean_over_its_orders():
    others = [say.order([3, 2, 1, 0]), say.order([2, 0, 3, 1])]
    tied = fit(4, [say.tiers([[0], [1, 2], [3]]), say.tiers([[0, 3]]), *others])
    orders = [[0, 1, 2, 3], [0, 2, 1, 3], [0, 3], [3, 0]]
    halved = fit(4, [*map(say.order, orders), *others], [0.5] * 4 + [1, 1])
    assert tied.prior.log_weights == pytest.approx(halved.prior.log_weights)
    assert tied.log_likelihood == pytest.approx(halved.log_likelihood)


def test_ties_of_sizes_two_and_four_only():
    rankings, _ = population(6, 12)
    data = [[r[:2], r[2:]] if at % 2 else [r[:4], r[4:]] for at, r in enumerate(rankings.tolist())]

    def tie(theta, members, below):
        part = 1 / len(members)
        return sum(
            part * log_choice(theta, [a], [b for b in members + below if b != a])
            + (1 - part) * log_choice(theta, [a], below)
            for a in members
        )

    def log_likelihood(theta):
        return sum(tie(theta, top, bottom) + tie(theta, bottom, []) for top, bottom in data)

    assert_maximises(fit(6, list(map(say.tiers, data)), standard_errors=True), log_likelihood)


def test_standard_errors_of_a_chain_add_up_along_it():
    size = 60
    ballots = [say.order(p) for a in range(size - 1) for p in ([a, a + 1], [a + 1, a])]
    result = fit(size, ballots, [7, 3] * (size - 1), standard_errors=True)
    sums = np.tril(np.ones((size, size - 1)), -1)
    variances = ((sums - sums.mean(axis=0)) ** 2).sum(axis=1) / (10 * 0.7 * 0.3)
    assert result.standard_errors == pytest.approx(np.sqrt(variances))


def test_standard_errors_have_a_limit():
    with pytest.raises(ValueError, match="5000"):
        fit(5001, [], standard_errors=True)


def test_a_long_chain_is_exact_beyond_the_range_of_floats():
    size = 1000
    wins = np.random.default_rng(0).integers(1, 30, size - 1)
    ballots = [say.order(p) for a in range(size - 1) for p in ([a, a + 1], [a + 1, a])]
    result = fit(size, ballots, np.column_stack([wins, np.ones(size - 1)]).ravel())
    expected = -np.append(0, np.cumsum(np.log(wins)))
    assert result.converged
    assert result.prior.log_weights == pytest.approx(expected - expected.mean(), abs=1e-7)


def test_a_band_of_short_rankings_agrees_with_choix():
    rng = np.random.default_rng(0)
    data = [(a + rng.permutation(3)).tolist() for a in range(150) for _ in range(4)]
    data += [row[::-1] for row in data[::4]]
    expected = choix.ilsr_rankings(152, data, tol=1e-9)
    assert weights_of(152, list(map(say.order, data))) == pytest.approx(expected, abs=1e-7)


def test_a_start_changes_only_the_work():
    profile = Profile.of_rankings(8, population(8, 50)[0])
    cold = fit_plackett_luce(profile)
    assert fit_plackett_luce(profile, start=cold.prior).iterations == 1
    far = fit_plackett_luce(profile, start=PlackettLuce(np.arange(8) * 30.0))
    assert far.prior.log_weights == pytest.approx(cold.prior.log_weights, abs=1e-7)


def test_a_finished_session_counts_as_its_ranking():
    rankings = population(6, 30)[0].tolist()
    sessions = [session([row[::5], *pairwise(row)]) + say.skip(row[:2]) for row in rankings]
    assert weights_of(6, sessions) == pytest.approx(weights_of(6, list(map(say.order, rankings))))
    top_two = [session([row[:2], *([row[1], a] for a in row[2:])]) for row in rankings]
    truncated = [say.order(row[:2]) + say.rest(6) for row in rankings]
    assert weights_of(6, top_two) == pytest.approx(weights_of(6, truncated))
    tied = [say.tiers([row[1:3]]) + session([row[:2], row[2:4]]) for row in rankings]
    tiers = [say.tiers([row[:1], row[1:3], row[3:4]]) for row in rankings]
    assert weights_of(6, tied) == pytest.approx(weights_of(6, tiers))


@pytest.mark.parametrize(
    ("said", "fallible"),
    [
        ([say.order([0, 1]), say.order([1, 2]), say.order([0, 1])], True),
        ([say.order([0, 1]), say.order([1, 2]), say.order([2, 0])], False),
        ([say.choice([0, 1], [2]), say.order([1, 2]), say.order([2, 3])], False),
        ([say.order([0, 1]), say.order([2, 3])], False),
    ],
)
def test_statements_that_are_no_joint_order_count_one_by_one(said, fallible):
    others = [say.order([3, 2, 1, 0]), say.order([1, 0, 2, 3])]
    ballot = [token for statement in said for token in statement]
    together = weights_of(4, [ballot, *others], fallible=[fallible, False, False])
    assert together == pytest.approx(weights_of(4, said + others))


def random_answers(size, voters, questions):
    rankings, rng = population(size, voters)
    return [
        [row[np.sort(rng.choice(size, 2, replace=False))].tolist() for _ in range(questions)]
        for row in rankings
    ]


def test_a_partial_order_counts_as_the_sum_of_its_extensions():
    answers = random_answers(5, 25, 4)
    rankings = np.array(list(permutations(range(5))))
    places = rankings.argsort(axis=1)
    extends = np.array([np.all([places[:, a] < places[:, b] for a, b in p], 0) for p in answers])
    counts = np.arange(25) % 3 + 1

    def log_likelihood(theta):
        return counts @ np.log(extends @ np.exp(PlackettLuce(theta).log_likelihood(rankings)))

    result = fit(5, list(map(session, answers)), counts, standard_errors=True)
    assert_maximises(result, log_likelihood)


def test_thinned_lattices_are_repeatable_and_close_to_exact(monkeypatch):
    ballots = list(map(session, random_answers(12, 200, 12)))
    monkeypatch.setattr(lattice, "_STATES", 10**9)
    exact = fit(12, ballots, standard_errors=True)
    monkeypatch.setattr(lattice, "_STATES", 0)
    thinned = fit(12, ballots)
    errors = np.abs(thinned.prior.log_weights - exact.prior.log_weights)
    assert thinned.converged
    assert errors.max() > 0
    assert np.all(errors < 0.5 * exact.standard_errors)
    assert thinned.log_likelihood == pytest.approx(exact.log_likelihood, rel=0.01)
    assert np.array_equal(weights_of(12, ballots), thinned.prior.log_weights)


def test_adaptive_questions_cause_no_bias():
    """The winner of each question stays on, so later pairs depend on earlier answers."""
    truth = np.array([0.9, 0.3, -0.3, -0.9])
    ballots = []
    for row in PlackettLuce(truth).sample(6000, np.random.default_rng(0)).tolist():
        pairs = [sorted([0, 1], key=row.index)]
        for challenger in (2, 3):
            pairs.append(sorted([pairs[-1][0], challenger], key=row.index))
        ballots.append(session(pairs))
    joint = fit_plackett_luce(Profile.of(4, ballots).merged())
    assert joint.prior.log_weights == pytest.approx(truth, abs=0.06)
    assert weights_of(4, ballots, fallible=[True] * 6000) != pytest.approx(truth, abs=0.15)
