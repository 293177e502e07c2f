"""A poll with a target, run as the service would run it on voters whose answers are known."""

import sys
from collections.abc import Callable, Iterable

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.canonical import normalised
from askless_service.engine.elicitation import Method, answer
from askless_service.engine.fitting.schedule import changes_until_refit
from askless_service.engine.profile import Profile
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.callbacks import most_useful
from askless_service.engine.targets.elicitation import ANSWERS_IN_A_CHANGE, AimedElicitor, Visit
from askless_service.engine.targets.fit import expected_count, take_aim
from askless_service.engine.targets.target import Target
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.rules import apply
from askless_service.engine.voting.tally import Inquiry, Tally, tally

# Given a voter and the alternatives shown, those in the voter's order, best first.
Oracle = Callable[[int, list[int]], list[int]]


class AimedPoll:
    """Holds each voter's answers, and moves the aim as they come in.

    `near` says that the last refit found the target near enough to be worth a count.
    """

    def __init__(
        self, target: Target, size: int, method: Method, oracle: Oracle, rng: np.random.Generator
    ) -> None:
        self.target, self.method, self._oracle, self._rng = target, method, oracle, rng
        self.elicitor = AimedElicitor(Aim.before_any_ballot(target, size), method)
        self.said: dict[int, list[int]] = {}
        self.near = False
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

    def stop_refitting(self) -> None:
        """Keeps the present aim, as manual refits would."""
        self._next_refit = sys.maxsize

    def tally(self) -> Tally:
        """The estimated count, with the progress toward the target."""
        said, target = self.profile(), self.target
        inquiry = Inquiry(target.population, target.top_k or 1, target)
        return tally(target.rule, said, said, None, inquiry)

    def order(self) -> Ints:
        """That count's order alone, which takes far less time."""
        said, rng = normalised(self.profile()), np.random.default_rng(0)
        votes = expected_count(said, FreshFit(said, rng), rng).pairwise()
        return np.concatenate(apply(self.target.rule, votes).tiers)

    def voters_to_ask(self, result: Tally) -> list[int]:
        """Those whom a tally would name: none, once it is settled."""
        if not (result.prior and result.progress) or result.progress.settled:
            return []
        aim = Aim.of_voters(self.target, result.prior, result.progress.contests)
        voters = [(voter, said, self.method.fallible) for voter, said in self.said.items()]
        elicitor = AimedElicitor(aim, self.method)
        return most_useful(elicitor, voters, len(voters), result.progress.confidence)

    def _change(self) -> None:
        self._changes += 1
        if self._changes >= self._next_refit:
            earlier = self.elicitor.aim if self._next_refit else None
            aim, _, self.near = take_aim(self.profile(), self.target, earlier)
            self.elicitor = AimedElicitor(aim, self.method)
            self._next_refit = self._changes + changes_until_refit(self._changes, fewest=0)
