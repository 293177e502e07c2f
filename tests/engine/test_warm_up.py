"""No session waits for a kernel once the server has warmed up."""

import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from numba.core.dispatcher import Dispatcher

from askless_service.engine import statements as say
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.evidence import Evidence, translate
from askless_service.engine.forecast import forecast
from askless_service.engine.goal import Goal
from askless_service.engine.subsets import least_certain
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.elicitation import AimedElicitor, Visit
from askless_service.engine.targets.guess import guess_ranking
from askless_service.engine.targets.stakes import Effect
from askless_service.engine.targets.target import Target
from askless_service.engine.voters.attributes import Attribute, Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.models import voter_models
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.questions import make_up_pair, pick_pair
from askless_service.engine.warm_up import warm_up
from tests.engine.interviews import EXACT, PRIORS, converse


def loaded():
    return {
        (found.py_func.__module__, found.__name__, signature)
        for name, module in list(sys.modules.items())
        if name.startswith("askless_service.engine")
        for found in vars(module).values()
        if isinstance(found, Dispatcher)
        for signature in found.signatures
    }


def every_kind_of_session():
    rng, few = np.random.default_rng(0), Goal(max_questions=8)
    methods = [*(replace(each, goal=few) for each in EXACT), Method(), Method(few, fallible=True)]
    for size in (2, 7, 33):
        for make in PRIORS.values():
            prior = make(size + 1, rng).reindexed(np.append(rng.permutation(size)[1:], -1))
            least_certain(prior, np.ones(size))
            for method in [*methods, Method(Goal(2)), Method(Goal(2), shown=3)]:
                elicitor = Elicitor(prior, method)
                _, belief = converse(
                    elicitor, rng.permutation(size), rng, lambda _: rng.random() < 0.02
                )
                forecast(elicitor, rehearse=size < 3).questions_left(belief)
    for size, effect, fallible, shown in product((3, 40), Effect, (False, True), (2, 4)):
        aim = Aim.before_any_ballot(Target(), size + 1).reindexed(np.arange(size))
        aim = replace(aim, stakes=aim.stakes._replace(effect=effect))
        elicitor, said = AimedElicitor(aim, Method(shown=shown, ask_worst=True)), []
        visit = Visit(fallible, lanes=shown // 2, pending=say.skip([0, 1]))
        for _ in range(14):
            if question := elicitor.ask(said, visit, rng):
                said += say.order(rng.permutation(question).tolist())
        guess_ranking(aim.prior, np.arange(size), np.array(said + say.order([0, 1])), fallible)
    translate(np.array(say.tiers([[0], [1, 2]]) + say.order([2, 3])), np.arange(4) - 1, False)
    population = Population.default(Schema((Attribute(low=0.0, high=1.0), Attribute(2))))
    for answers in (1, 3, 250):
        choices = Comparisons.of_answers(rng.integers(2, size=(1, answers, 2, 2)).astype(float))
        model = voter_models(population, choices)[0]
        make_up_pair(model, rng)
        pick_pair(model, choices.values[:2], Evidence(2, fallible=True))
        assert Elicitor(model.as_prior(choices.values[:40]), Method()).believe([]).ranking()


def test_sessions_load_no_kernel_after_the_warm_up():
    # Other tests have loaded kernels into this process.
    command = [sys.executable, "-m", "tests.engine.test_warm_up"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, ""), run.stderr


if __name__ == "__main__":
    warm_up()
    before = loaded()
    every_kind_of_session()
    for kernel in loaded() - before:
        print(kernel)
