"""How many questions a session has left."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from askless_service.engine.belief import Belief
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.goal import Goal
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.simulation import interview

# A rehearsal ends once its mean length is known to this share, or after this many questions.
_STANDARD_ERROR, _MOST_QUESTIONS = 0.03, 1500
_FEWEST_QUESTIONS, _FEWEST_VOTERS, _MOST_VOTERS = 400, 4, 128
# What shared tastes save on a guess does not scale with the list, so more of it is rehearsed.
_LONGEST_GUESS = 100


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

    Otherwise it borrows the factors of a rehearsal without a prior. A long list is rehearsed on
    some of its alternatives, spread evenly from the best to the worst.
    """
    prior, method, goal = elicitor.prior, elicitor.method, elicitor.method.goal
    rehearse = rehearse and not isinstance(prior, Uniform)
    size = min(prior.size, _LONGEST_GUESS if rehearse and 0 < goal.accuracy < 1 else SHORT_LIST)
    goal = replace(goal, top_k=-(-goal.top_k * size // prior.size))
    # A budget would hide how long sessions take, but it shapes the questions, so one stays.
    endless = replace(method, goal=replace(goal, max_questions=goal.max_questions and 2**30))
    if not rehearse:
        early, late = _rehearse_without_prior(size, endless)
    else:
        if size < prior.size:
            prior = Thurstone.standing_in_for(prior)
            places = np.linspace(0, prior.size - 1, size).astype(np.int64)
            prior = prior.reindexed(prior.insertion_order()[places])
        early, late = _rehearse(Elicitor(prior, endless))
    return Forecast(method.goal, method.goal.effort(elicitor.believe([])), early, late)


@lru_cache(maxsize=1024)
def _rehearse_without_prior(size: int, method: Method) -> tuple[float, float]:
    return _rehearse(Elicitor(Uniform(size), method))


def _rehearse(elicitor: Elicitor) -> tuple[float, float]:
    """`early` fits the mean length of a session, and `late` all other steps by least squares."""
    goal = elicitor.method.goal
    rng, efforts, left = np.random.default_rng(0), list[float](), list[int]()
    lengths: list[int] = []
    for ranking in elicitor.prior.sample(_MOST_VOTERS, rng):
        interview(elicitor, ranking, rng, watch=lambda belief: efforts.append(goal.effort(belief)))
        lengths.append(len(efforts) - len(left))
        left += range(lengths[-1], 0, -1)
        if len(left) >= _FEWEST_QUESTIONS and len(lengths) >= _FEWEST_VOTERS:
            error = np.std(lengths) / np.mean(lengths) / np.sqrt(len(lengths))
            if error < _STANDARD_ERROR or len(left) >= _MOST_QUESTIONS:
                break
    if not efforts:
        return 1.0, 1.0
    effort = np.array(efforts)
    progress = np.minimum(effort / effort[0], 1.0)
    early = float(np.mean(lengths) / effort[0])
    lever, miss = effort * (1 - progress), left - early * effort
    return early, early + float(lever @ miss / (lever @ lever + 1.0))
