"""Voters whose rankings are known, questioned as the service would question them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.belief import Belief
from askless_service.engine.elicitation import Elicitor, Method, answer
from askless_service.engine.fitting import schedule
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.profile import Profile
from askless_service.engine.strategies.insertion import Insertion


class Interview(NamedTuple):
    """A finished session: its answers, the belief they leave, and Algorithm 1's repeats."""

    tokens: list[int]
    belief: Belief
    repeats: int


def interview(
    elicitor: Elicitor,
    ranking: Ints,
    rng: np.random.Generator,
    mistakes: float = 0.0,
    watch: Callable[[Belief], object] | None = None,
) -> Interview:
    """Questions a voter with this ranking, who reverses a share `mistakes` of their answers.

    `watch` sees the belief behind each question.
    """
    places, state, tokens = np.argsort(ranking).tolist(), Insertion(), list[int]()
    while question := elicitor.ask(belief := elicitor.believe(tokens), state, rng):
        if watch:
            watch(belief)
        question.sort(key=places.__getitem__, reverse=mistakes > 0 and rng.random() < mistakes)
        worst = question[-1] if elicitor.method.asks_worst(question) else None
        tokens += answer(question, question[0], worst)
    return Interview(tokens, belief, state.repeats)


class Replayed(NamedTuple):
    """How the session went for each of `voters` voters with the same ranking."""

    voters: int
    questions: int
    repeats: int
    share_right: float
    ballot: list[int]


def replay(
    rankings: Ints,
    refit: Callable[[Profile, Prior | None], Prior],
    method: Method,
    rng: np.random.Generator,
    *,
    mistakes: float = 0.0,
    growth: float = schedule.GROWTH,
) -> Iterator[Replayed]:
    """Questions the voters in turn, under a prior fitted on what the earlier ones said.

    Faultless voters with the same ranking under the same prior are questioned once for all.
    """
    size, done = rankings.shape[1], 0
    prior: Prior | None = None
    outcomes: list[Replayed] = []
    while done < len(rankings):
        if done:
            ballots, counts = [o.ballot for o in outcomes], [o.voters for o in outcomes]
            prior = refit(Profile.of(size, ballots, counts, [method.fallible] * len(counts)), prior)
        elicitor = Elicitor(prior or Uniform(size), method)
        batch = rankings[done : done + schedule.changes_until_refit(done, growth)]
        done += len(batch)
        repeated = np.ones(len(batch), np.int64)
        if not mistakes and not method.stops_early:
            batch, repeated = np.unique(batch, axis=0, return_counts=True)
        for ranking, voters in zip(batch, repeated.tolist(), strict=True):
            tokens, belief, repeats = interview(elicitor, ranking, rng, mistakes)
            result = elicitor.result(belief)
            ballot = result.statement(size) if result.exact else tokens
            right = share_right(result.tiers, ranking)
            outcomes.append(Replayed(voters, belief.evidence.questions, repeats, right, ballot))
            yield outcomes[-1]


def share_right(tiers: list[list[int]], ranking: Ints) -> float:
    """Of the pairs that `tiers` orders, the share in the same order as in `ranking`."""
    places = np.argsort(ranking)[[alternative for tier in tiers for alternative in tier]]
    pairs = len(places) * (len(places) - 1) // 2
    return np.count_nonzero(np.triu(places[:, None] < places)) / pairs if pairs else 1.0
