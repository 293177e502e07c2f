"""A model corrected by answers about one case, and a voter's stated word, against brute force."""

from itertools import product

import numpy as np
import pytest

from askless_service.engine import statements as say
from askless_service.engine.evidence import Evidence
from askless_service.engine.voters.answers import Answers, CaseBelief, repeats, steadiness
from askless_service.engine.voters.blocs import Known, Moments
from askless_service.engine.voters.stated import Stated, Word
from askless_service.engine.voting.rankings import own_net_wins

ANSWERS = [(3, 0), (1, 2)]
SAID = [token for pair in ANSWERS for token in say.order(pair)]


def moments(lapse: float) -> Moments:
    root = np.random.default_rng(0).normal(0, 0.5, (4, 3))
    return Moments(np.array([1, 0.5, 0, 0.2]), root @ root.T, 0.3, lapse, *np.zeros((2, 4)))


def wins(utilities):
    return (utilities[:, :, None] > utilities[:, None]).mean(0)


@pytest.mark.parametrize(("lapse", "steady"), list(product([0, 0.3, 1], [0, 1])))
def test_draws_match_rejection_sampling(lapse: float, steady: float) -> None:
    prior, rng, count = moments(lapse), np.random.default_rng(0), 200_000
    weighed = rng.multivariate_normal(prior.mean, prior.covariance, count)
    weighed[rng.random(count) < lapse] = 0
    vote, *fresh = weighed + rng.normal(0, prior.noise**0.5, (3, count, 4))
    felt = [vote, vote] if steady else fresh
    agree = np.all([one[:, a] > one[:, b] for one, (a, b) in zip(felt, ANSWERS, strict=True)], 0)
    drawn = CaseBelief(prior, Answers(SAID, steady)).draws(20_000, rng)
    assert wins(drawn) == pytest.approx(wins(vote[agree]), abs=0.045)


def test_an_unpredictable_voter_gets_the_nearest_ranking_that_obeys_their_answers() -> None:
    belief = CaseBelief(moments(1), Answers(say.order([3, 0]), 1))
    assert belief.utilities[3] > belief.utilities[0]
    expected = np.array([-5 / 3, 0, 0, 5 / 3])
    every = np.array([one for one in product(range(4), repeat=4) if one[3] > one[0]], float)
    least = np.square(own_net_wins(every) - expected).sum(1).min()
    assert np.square(belief.utilities - expected).sum() == pytest.approx(least)
    assert not CaseBelief(moments(1), Answers(SAID, 0)).utilities.any()


def test_repeated_questions_tell_how_steady_a_voter_is() -> None:
    said = [*SAID, *say.order([3, 0]), *say.order([2, 1]), *say.tiers([[1, 2]])]
    assert repeats(Evidence(4, said, fallible=True).stated) == [True, False, False]
    assert steadiness([False, True]) < 0.5 < steadiness([]) < 0.97 < steadiness([True] * 5)


def test_stated_points_and_limits_match_numpy() -> None:
    rng = np.random.default_rng(0)
    values, knots, points = rng.uniform(-2, 2, (30, 2)), np.sort(rng.normal(size=4)), rng.random(4)
    word = Word(np.c_[np.ones(4), knots, points], np.array([[0, 1, np.inf], [1, -np.inf, -1]]), 2)
    stated = Stated([word, word], values, Known(np.zeros((2, 30)), 2))
    worth, broken = (
        2 * np.interp(values[:, 1], knots, points),
        1 * (values[:, 0] >= 1) + (values[:, 1] <= -1),
    )
    assert stated.utilities()[1, broken == 0] == pytest.approx(worth[broken == 0])
    assert stated.contributions().sum(2) == pytest.approx(stated.utilities())
    expected = np.lexsort((worth, -broken))
    for found in (stated.utilities()[0], stated.draws(1, rng)[0, 0]):
        assert (np.diff(found[expected]) >= 0).all()
