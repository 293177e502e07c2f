"""Sessions that stop early still test the prior, and still show the group every alternative."""

import numpy as np
import pytest

from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.evidence import BETTER, Evidence
from askless_service.engine.goal import Goal
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.simulation import interview, replay
from askless_service.engine.statements import LINK_BITS
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.tally import tally
from benchmarks.populations import late_change, long_list
from benchmarks.tally import refit

SURE = Thurstone.independent(-5.0 * np.arange(8))
EARLY = [
    Method(Goal(accuracy=0.9)),
    Method(Goal(accuracy=0.9), shown=4, ask_worst=True),
    Method(Goal(max_questions=3)),
    Method(Goal(top_k=2, max_questions=3)),
    Method(fallible=True),
]


@pytest.mark.parametrize("method", [EARLY[0], EARLY[1], EARLY[4]])
def test_a_sure_prior_still_shows_every_alternative(method):
    tokens = interview(Elicitor(SURE, method), np.arange(8), np.random.default_rng(0)).tokens
    assert set(np.array(tokens) >> LINK_BITS) == set(range(8))
    assert Evidence(8, tokens).order[0, 1] == BETTER


@pytest.mark.parametrize("method", EARLY)
def test_a_poll_finds_out_that_opinion_has_changed(method):
    rng = np.random.default_rng(0)
    outcomes = list(replay(late_change(rng).rankings, refit, method, rng, growth=0.3))
    profile = Profile.of(8, [one.ballot for one in outcomes], fallible=[method.fallible] * 300)
    result = tally(Rule.BORDA, profile, profile)
    assert result.outcome.winners == [3]
    assert result.win_probabilities[3] > 0.8
    if method.goal.accuracy:
        assert np.mean([one.share_right for one in outcomes[30:]]) > 0.9


@pytest.mark.parametrize("shown", [2, 4])
def test_a_small_budget_shows_all_of_a_long_list_and_the_leaders_most(shown):
    rng, method = np.random.default_rng(1), Method(Goal(max_questions=15), shown=shown)
    population = long_list(rng)
    ballots = [one.ballot for one in replay(population.rankings, refit, method, rng, growth=1.0)]
    times = np.bincount(np.concatenate(ballots) >> LINK_BITS, minlength=100)
    assert times.min() > times.mean() / 2
    assert times[np.argsort(-population.utilities.mean(0))[:10]].mean() > 1.15 * times.mean()
