"""Compiles or loads every kernel that a session can need, so that no voter waits for one."""

import numpy as np

from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.evidence import translate
from askless_service.engine.goal import Goal
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.priors.plackett_luce import PlackettLuce
from askless_service.engine.priors.single_peaked import SinglePeaked
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.simulation import interview
from askless_service.engine.strategies.checks import consistency


def warm_up() -> None:
    rng, order = np.random.default_rng(0), np.arange(4)
    shuffled = Mallows(np.array([2, 0, 3, 1]), 0.5)
    cases = [
        (Uniform(4), Method(shown=3)),
        (Uniform(4), Method(Goal(max_questions=2), fallible=True)),
        (Uniform(SHORT_LIST + 1), Method(Goal(max_questions=2))),
        (
            MallowsMixture((Mallows(order, 0.5), shuffled), np.full(2, 0.5)),
            Method(algorithm_1=True),
        ),
        (PlackettLuce(np.zeros(4)), Method(algorithm_1=True)),
        (SinglePeaked(order, 0.5), Method(algorithm_1=True)),
        (shuffled, Method()),
    ]
    for prior, method in cases:
        elicitor = Elicitor(prior, method)
        tokens, belief, _ = interview(
            elicitor, prior.sample(1, rng)[0], rng, watch=lambda belief: belief.accuracy
        )
        elicitor.result(belief)
        consistency(belief.evidence)
        translate(np.array(tokens), np.arange(prior.size) - 1, False)
