"""A poll with a target, run as the service would run it on voters whose answers are known."""

from collections.abc import Callable, Iterable

import numpy as np

from askless_service.engine.elicitation import Method, answer
from askless_service.engine.fitting.schedule import changes_until_refit
from askless_service.engine.profile import Profile
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.elicitation import ANSWERS_IN_A_CHANGE, AimedElicitor, Visit
from askless_service.engine.targets.fit import take_aim
from askless_service.engine.targets.target import Target

# Given a voter and the alternatives shown, those in the voter's order, best first.
Oracle = Callable[[int, list[int]], list[int]]


class AimedPoll:
    """Holds each voter's answers, and moves the aim as they come in."""

    def __init__(
        self, target: Target, size: int, method: Method, oracle: Oracle, rng: np.random.Generator
    ) -> None:
        self.target, self.method, self._oracle, self._rng = target, method, oracle, rng
        self.elicitor = AimedElicitor(Aim.before_any_ballot(target, size), method)
        self.said: dict[int, list[int]] = {}
        self.questions = self.visits = self._changes = self._next_refit = 0

    def profile(self) -> Profile:
        """A row for each voter, in the order of `said`."""
        size, ballots = self.elicitor.aim.prior.size, list(self.said.values())
        fallible = [self.method.fallible] * len(ballots)
        return Profile.of(size, ballots, None, fallible, [True] * len(ballots))

    def visit(self, voters: Iterable[int]) -> None:
        """One session for each voter in turn."""
        for voter in voters:
            tokens, visit = self.said.setdefault(voter, []), Visit(self.method.fallible)
            for answered in range(1, self.method.goal.max_questions + 1):
                if not (question := self.elicitor.ask(tokens, visit, self._rng)):
                    break
                order = self._oracle(voter, question)
                worst = order[-1] if self.method.asks_worst(order) else None
                tokens += answer(order, order[0], worst)
                self.questions += 1
                if not answered % ANSWERS_IN_A_CHANGE:
                    self._change()
            self.visits += 1
            self._change()

    def _change(self) -> None:
        self._changes += 1
        if self._changes >= self._next_refit:
            earlier = self.elicitor.aim if self._next_refit else None
            aim = take_aim(self.profile(), self.target, earlier).aim
            self.elicitor = AimedElicitor(aim, self.method)
            self._next_refit = self._changes + changes_until_refit(self._changes, fewest=0)
