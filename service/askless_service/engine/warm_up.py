"""Compiles or loads every kernel that a session can need, so that no voter waits for one."""

from dataclasses import replace

import numpy as np

from askless_service.engine import statements
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.evidence import constraints, translate
from askless_service.engine.goal import Goal
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.priors.plackett_luce import PlackettLuce
from askless_service.engine.priors.single_peaked import SinglePeaked
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.revotes import combine
from askless_service.engine.simulation import interview
from askless_service.engine.strategies.checks import consistency
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.elicitation import AimedElicitor, Visit
from askless_service.engine.targets.guess import guess_ranking
from askless_service.engine.targets.target import Target
from askless_service.engine.voters.attributes import Attribute, Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.models import voter_models
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.questions import make_up_pair


def warm_up() -> None:
    rng = np.random.default_rng(0)
    _rank(rng)
    _visit(rng)
    _learn_voter(rng)


def _rank(rng: np.random.Generator) -> None:
    order, algorithm_1 = np.arange(4), Method(algorithm_1=True)
    shuffled = Mallows(np.array([2, 0, 3, 1]), 0.5)
    cases = [
        (Uniform(4), Method()),
        (Uniform(4), Method(shown=3)),
        (Uniform(4), Method(Goal(top_k=2))),
        (Uniform(4), Method(Goal(max_questions=6), fallible=True)),
        (Uniform(SHORT_LIST + 1), Method()),
        (Uniform(SHORT_LIST + 1), Method(Goal(accuracy=0.55))),
        (MallowsMixture((Mallows(order, 0.5), shuffled), np.full(2, 0.5)), algorithm_1),
        (PlackettLuce(np.zeros(4)), algorithm_1),
        (SinglePeaked(order, 0.5), algorithm_1),
        (shuffled, Method()),
    ]
    for prior, method in cases:
        elicitor, ranking = Elicitor(prior, method), prior.sample(1, rng)[0]
        tokens, belief, _ = interview(elicitor, ranking, rng, watch=lambda belief: belief.accuracy)
        elicitor.result(belief)
        consistency(belief.evidence)
        translate(np.array(tokens), np.arange(prior.size) - 1, False)
    combine(
        [(statements.order(ranking), False) for ranking in ([0, 1, 2], [2, 1, 0])],
        3,
        replacing=True,
    )
    SinglePeaked(order, 0.5).log_slots(order[::2], 1)


def _visit(rng: np.random.Generator) -> None:
    # Twelve answers bring a check.
    said = np.array([token for a in range(11) for token in statements.choice([a], [a + 1])])
    for population, size in ((True, 12), (False, SHORT_LIST + 1)):
        aim = Aim.before_any_ballot(Target(population=population), size)
        elicitor = AimedElicitor(aim, Method())
        for tokens in (said, said[:2]):
            elicitor.ask(tokens, Visit(fallible=True), rng)
        guess_ranking(aim.prior, np.arange(12), said, True)
        statements.renumber(said, np.arange(size))


def _learn_voter(rng: np.random.Generator) -> None:
    constraints(np.array(statements.order([0, 1])), 2, True)
    population = Population.default(Schema((Attribute(low=0.0, high=1.0),)))
    model = voter_models(population, Comparisons.of_answers(rng.random((1, 2, 2, 1))))[0]
    # A voter with a ranking and many answers goes through the factored EP.
    many = Comparisons.of_answers(rng.random((1, 120, 2, 1)))
    voter_models(population, replace(many, linked=np.arange(120) == 1))
    make_up_pair(model, rng)
