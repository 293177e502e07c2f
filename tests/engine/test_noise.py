"""A fallible voter's noise is learnt, so that the accuracy claimed for them is a real one."""

import math

import numpy as np
import pytest
from scipy.stats import norm

from askless_service.engine.elicitation import Elicitor, Method, answer
from askless_service.engine.inference import noise, sites
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.simulation import share_right
from askless_service.engine.strategies.insertion import Insertion
from benchmarks.populations import judges


def test_the_evidence_and_the_means_match_weighted_samples():
    rng, prior = np.random.default_rng(0), Thurstone.independent(np.array([0.5, 0.0, -0.5, 0.0]))
    pairs = np.array([(0, 1), (1, 2), (2, 0), (0, 3), (0, 1), (3, 2)])
    utilities = prior.means[0] + rng.standard_normal((200_000, 4))
    gaps = utilities[:, pairs[:, 0]] - utilities[:, pairs[:, 1]]
    weights = sum(
        share * (sites.SLIP + (1 - 2 * sites.SLIP) * norm.cdf(gaps / math.sqrt(level))).prod(1)
        for level, share in zip(sites.NOISES, sites.NOISE_SHARES, strict=True)
    )
    found = noise.infer(prior, pairs, fallible=True).posterior
    assert found.log_evidence == pytest.approx(math.log(weights.mean()), abs=0.25)
    assert found.weights @ found.means == pytest.approx(np.average(utilities, 0, weights), abs=0.15)


@pytest.mark.parametrize("size", [15, 60])
@pytest.mark.parametrize("level", [0.08, 0.9, 400.0])
def test_many_answers_tell_the_noise(size, level):
    rng = np.random.default_rng(1)
    utilities, pairs = norm.ppf((np.arange(size) + 0.5) / size), rng.random((1500, size))
    pairs = np.argsort(pairs)[:, :2]
    upset = utilities[pairs] @ [1, -1] + rng.normal(0, math.sqrt(level), len(pairs)) < 0
    upset ^= rng.random(len(pairs)) < sites.SLIP
    answers = np.where(upset[:, None], pairs[:, ::-1], pairs)
    found = noise.infer(Thurstone.independent(np.zeros(size)), answers, fallible=True)
    assert level / 4 < found.noise < level * 4


@pytest.mark.parametrize(("size", "shown", "sessions"), [(20, 2, 8), (80, 2, 1), (12, 4, 12)])
def test_a_judge_who_errs_by_bradley_terry_gets_the_accuracy_claimed(size, shown, sessions):
    rng, elicitor, gaps = (
        np.random.default_rng(2),
        Elicitor(Uniform(size), Method(shown=shown, fallible=True)),
        [],
    )
    for _ in range(sessions):
        judge, tokens = judges(rng, 1, size), []
        while question := elicitor.ask(belief := elicitor.believe(tokens), Insertion(), rng):
            tokens += answer(question, judge.order(0, question, rng)[0])
        gaps.append(belief.accuracy - share_right(belief.ranking(), judge.rankings[0]))
    assert abs(np.mean(gaps)) < 0.03


def test_the_surplus_counts_the_outcomes_that_are_no_answer():
    best, both = answer(range(4), 0), answer(range(4), 0, 3)
    for tokens, pairs, ratio in ((answer([0, 1], 1), 1, 1), (best, 3, 8 / 4), (both, 4, 16 / 12)):
        assert noise.log_surplus(np.array(tokens * 2), 2 * pairs) == pytest.approx(
            2 * math.log(ratio)
        )
