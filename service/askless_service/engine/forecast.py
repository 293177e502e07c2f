"""How many questions a session has left."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from askless_service.engine.belief import Belief
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.goal import Goal
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.simulation import interview

_REHEARSED_QUESTIONS = 500
_FEWEST_VOTERS, _MOST_VOTERS = 4, 64


@dataclass(frozen=True)
class Forecast:
    """Scales the goal's rough effort into questions, by a factor learnt in a rehearsal.

    The factor runs from `late`, with no effort left, to `early` at the start. The effort itself
    comes from the voter's own belief, so it rises for a voter who is unlike the rest.
    """

    goal: Goal
    full_effort: float
    early: float
    late: float

    def questions_left(self, belief: Belief) -> float:
        """The number expected, the pending question included."""
        effort, evidence = self.goal.effort(belief), belief.evidence
        factor = self.late + (self.early - self.late) * min(effort / self.full_effort, 1.0)
        return min(
            max(effort * factor, 1.0), self.goal.most_questions(evidence) - evidence.questions
        )


def forecast(elicitor: Elicitor, rehearse: bool) -> Forecast:
    """Rehearses on voters drawn from the prior, which is worth it for a prior that many share.

    Otherwise, and on long lists, it borrows the factors of a rehearsal without a prior.
    """
    method, size = elicitor.method, elicitor.prior.size
    if rehearse and size <= SHORT_LIST and not isinstance(elicitor.prior, Uniform):
        early, late = _rehearse(elicitor)
    else:
        stand_in = min(size, SHORT_LIST)
        goal = method.goal
        goal = replace(
            goal, top_k=-(-goal.top_k * stand_in // size), max_questions=min(goal.max_questions, 1)
        )
        early, late = _rehearse_without_prior(stand_in, replace(method, goal=goal))
    return Forecast(method.goal, method.goal.effort(elicitor.believe([])), early, late)


@lru_cache(maxsize=1024)
def _rehearse_without_prior(size: int, method: Method) -> tuple[float, float]:
    return _rehearse(Elicitor(Uniform(size), method))


def _rehearse(elicitor: Elicitor) -> tuple[float, float]:
    """`early` fits the mean length of a session, and `late` all other steps by least squares."""
    goal = elicitor.method.goal
    if goal.max_questions:
        goal = replace(goal, max_questions=2**30)
        elicitor = Elicitor(elicitor.prior, replace(elicitor.method, goal=goal))
    rng, efforts, left = np.random.default_rng(0), list[float](), list[int]()
    lengths: list[int] = []
    for ranking in elicitor.prior.sample(_MOST_VOTERS, rng):
        interview(elicitor, ranking, rng, watch=lambda belief: efforts.append(goal.effort(belief)))
        lengths.append(len(efforts) - len(left))
        left += range(lengths[-1], 0, -1)
        if len(left) >= _REHEARSED_QUESTIONS and len(lengths) >= _FEWEST_VOTERS:
            break
    if not efforts:
        return 1.0, 1.0
    effort = np.array(efforts)
    progress = np.minimum(effort / effort[0], 1.0)
    early = float(np.mean(lengths) / effort[0])
    lever, miss = effort * (1 - progress), left - early * effort
    return early, early + float(lever @ miss / (lever @ lever + 1.0))
