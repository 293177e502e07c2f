"""One voter's questions, from the first to the result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from askless_service.engine import statements
from askless_service.engine.arrays import Ints
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import WORSE, Evidence
from askless_service.engine.goal import Goal
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.lazy import cached_property
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.returning import Confirming
from askless_service.engine.priors.uniform import (
    SAFEGUARD,
    SAFEGUARD_FOR_ACCURACY,
    Uniform,
    safeguarded,
)
from askless_service.engine.strategies import neutral
from askless_service.engine.strategies.checks import check
from askless_service.engine.strategies.confirming import confirm
from askless_service.engine.strategies.insertion import Insertion, insert
from askless_service.engine.strategies.merging import merge_insert
from askless_service.engine.strategies.pairs import best_pair
from askless_service.engine.strategies.playoff import play_off
from askless_service.engine.strategies.sets import best_set

# Under a budget, voters get somewhat different pairs, which tells more of the group as a whole.
_VARIETY = 0.4
# On a longer list than this, a budget that cannot show every alternative is spread by lot.
_SPREAD_FROM = 20


@dataclass(frozen=True)
class Method:
    """How to ask. `algorithm_1` and `fallible` go only with what the other fields allow."""

    goal: Goal = field(default_factory=Goal)
    algorithm_1: bool = False
    shown: int = 2
    ask_worst: bool = False
    fallible: bool = False

    @property
    def stops_early(self) -> bool:
        """Whether a session may end with answers that establish less than was wanted."""
        return self.fallible or 0 < self.goal.accuracy < 1 or self.goal.max_questions > 0

    def asks_worst(self, question: Sequence[int]) -> bool:
        return self.ask_worst and len(question) > 2


@dataclass(frozen=True)
class Result:
    """Groups of equals, best first, and whether the answers alone establish them."""

    tiers: list[list[int]]
    exact: bool

    def statement(self, size: int) -> list[int]:
        """The tiers as a ranking, truncated if they list fewer than `size` alternatives."""
        truncated = sum(map(len, self.tiers)) < size
        return statements.tiers(self.tiers) + (statements.rest(size) if truncated else [])


def answer(question: Sequence[int], best: int, worst: int | None = None) -> list[int]:
    """The statement that a voter makes by picking the best, and perhaps the worst."""
    others = [shown for shown in question if shown not in (best, worst)]
    if worst is None:
        return statements.choice([best], others)
    return statements.order([best]) + statements.worse(others) + statements.worse([worst])


class Elicitor:
    """Asks by one method under one prior. It holds nothing of a session, so voters can share it.

    `kept` are trusted statements of an earlier session, which stand before any new answers.
    """

    def __init__(self, prior: Prior, method: Method, kept: Sequence[int] = ()) -> None:
        self.prior, self.method = prior, method
        self._kept, self._kept_statements = np.array(kept, np.int64), len([*statements.split(kept)])
        goal = method.goal
        safeguard = SAFEGUARD_FOR_ACCURACY if 0 < goal.accuracy < 1 else SAFEGUARD
        self._utilities = safeguarded(prior, safeguard)
        sorts = not (goal.top_k or goal.settles_for_a_guess or method.fallible or method.shown > 2)
        sorts_long = sorts and prior.size > SHORT_LIST and not method.algorithm_1
        self._spreads = (
            prior.size > _SPREAD_FROM and 0 < goal.max_questions * method.shown <= prior.size
        )
        self._merges = sorts_long and isinstance(prior, Uniform)
        self._inserts = (
            method.algorithm_1 or sorts_long or (sorts and prior.sorts_best_by_insertion)
        )
        confirms = sorts and not method.algorithm_1
        self._earlier = prior.earlier if confirms and isinstance(prior, Confirming) else []
        self._kept_ranking = self._ranking_to_add_to() if len(kept) else []

    def _ranking_to_add_to(self) -> list[int]:
        """Those that the kept answers place, best first, if the others are best inserted there."""
        evidence, goal = self.believe([]).evidence, self.method.goal
        placed = np.flatnonzero(evidence.placed())
        mostly = 2 * len(placed) > evidence.size or 0 < goal.top_k <= len(placed)
        by_pairs = self.method.shown == 2 and not goal.settles_for_a_guess
        if not (mostly and by_pairs) and len(placed) < evidence.size - 1:
            return []
        beaten_by = np.count_nonzero(evidence.order[placed] == WORSE, axis=1)
        ranking: list[int] = placed[np.argsort(beaten_by, kind="stable")].tolist()
        return ranking

    @cached_property
    def _insertion_order(self) -> Ints:
        return self.prior.insertion_order()

    @property
    def nbytes(self) -> int:
        """About how much memory it holds on to."""
        components, size, rank = self._utilities.factors.shape
        return int(16 * components * size * (rank + 2 + min(size, SHORT_LIST)))

    def believe(self, tokens: Sequence[int] | Ints) -> Belief:
        """What is known and believed after these answers."""
        if kept := self._kept_statements:
            tokens = np.concatenate((self._kept, np.asarray(tokens, np.int64)))
        size, fallible = self.prior.size, self.method.fallible
        return Belief(self._utilities, Evidence(size, tokens, fallible, kept))

    def ask(self, belief: Belief, state: Insertion, rng: np.random.Generator) -> list[int]:
        """The alternatives to show next, or none if the session is over. Advances `state`."""
        method, goal, evidence = self.method, self.method.goal, belief.evidence
        if goal.met(evidence):
            return []
        if method.stops_early:
            sure = goal.accurate_enough(belief)
            if method.fallible and not sure and (pair := check(belief)):
                return pair
            if (question := neutral.due(belief, sure, method.shown, rng)) or sure:
                return question
        if pair := self._ask_returning(evidence, state):
            return pair
        if self._spreads:
            return neutral.spread(belief, method.shown, rng)
        if self._merges:
            first, second = merge_insert(evidence.order, evidence.askable)
            if first >= 0:
                return [first, second]
        elif self._inserts:
            pair = insert(self.prior, self._insertion_order, evidence, state, method.algorithm_1)
            if pair or not evidence.askable.any():
                return pair
        if 0 < goal.top_k < evidence.size - 1:
            return play_off(belief, goal.contenders(evidence), method.shown, rng)
        if method.shown > 2:
            return best_set(belief, method.shown, method.ask_worst, rng)
        if goal.max_questions and not goal.accuracy and not method.fallible:
            return best_pair(belief, goal.settles_for_a_guess, rng, _VARIETY)
        return best_pair(belief, goal.settles_for_a_guess or method.fallible, rng)

    def _ask_returning(self, evidence: Evidence, state: Insertion) -> list[int]:
        """The next pair, if any, that confirms a ranking or fits the others into a known one."""
        search = (evidence.size - 1).bit_length()
        if self._kept_ranking:
            known, most = self._kept_ranking, search + 1
        elif self._earlier:
            pair, known = confirm(self._earlier, evidence)
            if not known:
                return pair
            # Most moves are short, so the search has room to look nearby first.
            most = 2 * search
        else:
            return []
        others = self._insertion_order[~np.isin(self._insertion_order, known)]
        order, top_k = np.concatenate((known, others)), self.method.goal.top_k
        return insert(self.prior, order, evidence, state, most_questions=most, top_k=top_k)

    def result(self, belief: Belief) -> Result:
        """The ranking as it stands. With a top-k goal it ends with the tier that holds place k."""
        wanted = min(self.method.goal.top_k or self.prior.size, self.prior.size)
        tiers = belief.evidence.tiers()
        exact = sum(map(len, tiers)) >= wanted
        if not exact:
            tiers = belief.ranking()
        reached = np.cumsum([len(tier) for tier in tiers])
        return Result(tiers[: int(np.searchsorted(reached, wanted)) + 1], exact)
