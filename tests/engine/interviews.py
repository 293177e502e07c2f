"""Priors of every kind, and voters to question under them."""

import numpy as np

from askless_service.engine import statements as say
from askless_service.engine.elicitation import Elicitor, Method, answer
from askless_service.engine.evidence import OPEN
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.priors.plackett_luce import PlackettLuce
from askless_service.engine.priors.returning import returning
from askless_service.engine.priors.single_peaked import SinglePeaked
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.simulation import interview
from askless_service.engine.strategies.insertion import Insertion


def thurstone(size, rng, scale=1.0):
    means, factors = rng.standard_normal((2, size)), rng.standard_normal((2, size, 2))
    return Thurstone(np.array([0.3, 0.7]), scale * means, factors, np.full((2, size), 0.3))


PRIORS = {
    "uniform": lambda size, rng: Uniform(size),
    "thurstone": thurstone,
    "tight thurstone": lambda size, rng: thurstone(size, rng, 300.0),
    "mallows": lambda size, rng: Mallows(rng.permutation(size), rng.choice([1e-9, 0.5, 1.0])),
    "mixture": lambda size, rng: MallowsMixture(
        tuple(Mallows(rng.permutation(size), phi) for phi in (0.05, 0.6)), np.full(2, 0.5)
    ),
    "luce": lambda size, rng: PlackettLuce(rng.standard_normal(size) * rng.choice([1, 100])),
    "single-peaked": lambda size, rng: SinglePeaked(rng.permutation(size), 0.2),
    "returning": lambda size, rng: returning(Uniform(size), say.order(rng.permutation(size))),
}
EXACT = [Method(), Method(algorithm_1=True), Method(shown=3), Method(shown=5, ask_worst=True)]


def converse(elicitor, levels, rng, skips=lambda question: False):
    """Questions a voter for whom a lower level is better, and checks that no question is idle."""
    tokens, state, seen = [], Insertion(), set()
    while question := elicitor.ask(belief := elicitor.believe(tokens), state, rng):
        relations = belief.evidence.order[np.ix_(question, question)][
            np.triu_indices(len(question), 1)
        ]
        assert (any if elicitor.method.asks_worst(question) else all)(relations == OPEN)
        assert len(set(question)) == len(question) <= elicitor.method.shown
        assert frozenset(question) not in seen or elicitor.method.fallible
        seen.add(frozenset(question))
        assert 0.49 <= belief.accuracy <= 1
        ordered = sorted(question, key=levels.__getitem__)
        if skips(question):
            tokens += say.skip(question)
        elif levels[ordered[0]] == levels[ordered[-1]]:
            tokens += say.tiers([question])
        else:
            worst = ordered[-1] if elicitor.method.asks_worst(question) else None
            tokens += answer(question, ordered[0], worst)
    return elicitor.result(belief), belief


def mean_questions(prior, method, rankings):
    elicitor, rng = Elicitor(prior, method), np.random.default_rng(0)
    return np.mean([interview(elicitor, row, rng).belief.evidence.questions for row in rankings])
