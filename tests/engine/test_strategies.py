"""The sorting strategies against their definitions and known bounds."""
# ruff: noqa: B023

import math
from functools import cache
from itertools import permutations

import numpy as np
import pytest

from askless_service.engine import statements as say
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.evidence import OPEN, Evidence
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.priors.plackett_luce import PlackettLuce
from askless_service.engine.priors.single_peaked import SinglePeaked
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.simulation import interview
from askless_service.engine.strategies.endgame import plan
from askless_service.engine.strategies.merging import merge_insert
from askless_service.engine.subsets import least_certain

FAMILIES = ["uniform", "mallows", "tight mallows", "mixture", "luce", "single-peaked", "thurstone"]


def make(family, size):
    rng = np.random.default_rng(size)
    parts = tuple(Mallows(rng.permutation(size), phi) for phi in (0.3, 0.63, 0.13))
    return {
        "uniform": Uniform(size),
        "mallows": parts[1],
        "tight mallows": parts[2],
        "mixture": MallowsMixture(parts, np.array([0.5, 0.3, 0.2])),
        "luce": PlackettLuce(rng.standard_normal(size) * 2),
        "single-peaked": SinglePeaked(rng.permutation(size), 0.3),
        "thurstone": Thurstone.independent(rng.standard_normal(size) * 2),
    }[family]


def as_printed(prior, ranking):
    """The queries of the paper's Algorithm 1, line by line. None is a rival past either end."""
    place, c = np.argsort(ranking), prior.insertion_order().tolist()
    sigma, queries = c[:1], []
    for i in range(1, len(c)):
        p = np.exp(prior.log_slots(np.array(sigma), c[i]))
        p /= p.sum()
        m = [round(p[:j].sum() + p[j] / 2, 14) for j in range(i + 1)]
        left, right = 0, 1
        while len(inside := [j for j in range(i + 1) if left <= m[j] <= right]) > 1:
            middle = (left + right) / 2
            star = max((j for j in range(i + 1) if m[j] <= middle), default=-1)
            queries.append((c[i], sigma[star] if 0 <= star < i else None))
            if star == i or (star >= 0 and place[c[i]] < place[sigma[star]]):
                right = middle
            else:
                left = middle
        sigma.insert(inside[0], c[i])
    assert sigma == ranking.tolist()
    return queries


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("size", [2, 5, 9])
def test_algorithm_1_asks_what_the_printed_one_does_less_what_is_known(family, size):
    prior, rng = make(family, size), np.random.default_rng(0)
    elicitor = Elicitor(prior, Method(algorithm_1=True))
    for ranking in prior.sample(30, rng):
        tokens, belief, repeats = interview(elicitor, ranking, rng)
        printed = as_printed(prior, ranking)
        fresh = [frozenset(query) for query in dict.fromkeys(printed) if None not in query]
        assert [{token >> say.LINK_BITS for token in each} for each in say.split(tokens)] == fresh
        assert belief.evidence.questions + repeats == len(printed)


@pytest.mark.parametrize("family", FAMILIES)
def test_theorem_1_and_a_default_strategy_that_is_no_worse(family):
    prior, rng = make(family, 5), np.random.default_rng(0)
    rankings = np.array(list(permutations(range(5))))
    chances = np.exp(prior.log_likelihood(rankings))

    def mean(method, repeats):
        elicitor = Elicitor(prior, method)
        sessions = [interview(elicitor, ranking, rng) for ranking in rankings]
        asked = [each.belief.evidence.questions + repeats * each.repeats for each in sessions]
        return np.average(asked, weights=chances)

    theirs = Method(algorithm_1=True)
    assert prior.entropy() <= mean(theirs, False) <= mean(theirs, True) <= prior.entropy() + 2 * 4
    assert mean(Method(), False) <= 1.02 * mean(theirs, False)


@pytest.mark.parametrize("size", [2, 3, 5, 6, 12, 21, 22, 47])
def test_merge_insertion_keeps_to_the_worst_case_of_ford_and_johnson(size):
    most = sum(math.ceil(math.log2(3 * k / 4)) for k in range(1, size + 1))
    for places in Uniform(size).sample(40, np.random.default_rng(0)):
        order, said = Evidence(size).order, []
        while (pair := merge_insert(order, order == OPEN))[0] >= 0:
            said += say.order(sorted(pair, key=places.__getitem__))
            order = Evidence(size, said).order
        asked = len(said) // 2
        assert asked <= most
        assert not (order == OPEN).any()


def test_looking_ahead_recovers_most_of_what_the_evenest_pair_loses():
    rng, losses = np.random.default_rng(0), []
    every = np.array(list(permutations(range(5))))
    evidence = Evidence(5, say.order([0, 1]) + say.order([2, 3]))
    firsts, seconds = (each.copy() for each in np.nonzero(np.triu(evidence.order == OPEN)))
    places = every[(every[:, 0] < every[:, 1]) & (every[:, 2] < every[:, 3])]
    wins = places[:, firsts] < places[:, seconds]
    for _ in range(40):
        weights = np.exp(wins @ rng.standard_normal(len(firsts)))
        weights /= weights.sum()

        def starting_with(rows, pair):
            sides = [tuple(row for row in rows if wins[row, pair] == side) for side in (0, 1)]
            return weights[list(rows)].sum() + sum(map(least, sides)) if all(sides) else math.inf

        @cache
        def least(rows):
            return min(starting_with(rows, at) for at in range(len(firsts))) if rows[1:] else 0

        chances, rows = weights @ wins, tuple(range(len(places)))
        evenest = int(np.argmin(np.abs(chances - 0.5)))
        planned = plan(evidence.order, evidence.askable, firsts, seconds, chances, evenest)
        losses.append([starting_with(rows, at) - least(rows) for at in (planned, evenest)])
    with_plan, without = np.mean(losses, axis=0)
    assert with_plan < without / 3


def test_subsets_favour_what_few_compared_and_what_may_be_on_top():
    prior, exposure = Thurstone.independent(-np.arange(200) / 50), np.full(200, 20.0)
    exposure[101] = 0
    chances = least_certain(prior, exposure)
    assert chances.sum() == pytest.approx(1)
    assert chances[101] > 4 * chances[100]
    assert chances[5] > 4 * chances[150] > 0
