"""How a target's error falls with the questions, beside random pairs and whole ballots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.elicitation import Method
from askless_service.engine.fitting.luce import fit_plackett_luce
from askless_service.engine.profile import Profile
from askless_service.engine.simulation import share_right
from askless_service.engine.targets.simulation import AimedPoll
from askless_service.engine.targets.target import Target
from askless_service.engine.voting.rules import Rule, elect


@dataclass(frozen=True, eq=False)
class Sizing:
    """Polls whose voters are drawn from a population with these `rankings`, one in each row.

    They reverse a share `mistakes` of their answers, but none of a whole ballot's.
    """

    rankings: Ints
    target: Target
    method: Method
    mistakes: float = 0.0

    @property
    def unit(self) -> str:
        """That of `error`."""
        if not self.target.top_k:
            return "% of pairs in the wrong order"
        borda = self.target.rule is Rule.BORDA
        return "points of Borda share lost" if borda else "% of the chosen that are wrong"

    def error(self, order: Ints) -> float:
        """How far this order, best first, falls short of the population's."""
        k, (truth, shares) = self.target.top_k, self._truth
        if not k:
            return 100 * (1 - share_right([order.tolist()], truth))
        if self.target.rule is Rule.BORDA:
            return float(100 * (shares[truth[:k]].mean() - shares[order[:k]].mean()))
        return float(100 * np.mean(shares[order[:k]] < shares[truth[k - 1]]))

    def aimed(self, rng: np.random.Generator) -> AimedPoll:
        """A new poll with the target, whose voter v has ranking v modulo their number."""
        places = self._places

        def oracle(voter: int, shown: list[int]) -> list[int]:
            reverse = self.mistakes > 0 and rng.random() < self.mistakes
            return sorted(shown, key=places[voter % len(places)].__getitem__, reverse=reverse)

        return AimedPoll(self.target, places.shape[1], self.method, oracle, rng)

    def arrivals(self, voters: int, rng: np.random.Generator) -> Ints:
        """So many voters, drawn with replacement. Each has a number of their own."""
        count = len(self.rankings)
        return rng.integers(count, size=voters) + count * np.arange(voters)

    def random_pairs(self, questions: Sequence[int], rng: np.random.Generator) -> list[float]:
        """The error of a Bradley–Terry fit after each of so many random pairs."""
        count, size = self.rankings.shape
        most, each = max(questions), self.method.goal.max_questions
        voters = np.repeat(rng.integers(count, size=-(-most // each)), each)[:most]
        pairs = random_pairs(size, most, rng)
        places = self._places[voters[:, None], pairs]
        swapped = (places[:, 0] > places[:, 1]) ^ (rng.random(most) < self.mistakes)
        pairs[swapped] = pairs[swapped, ::-1]
        return [self.error(bradley_terry(size, pairs[:asked], rng)) for asked in questions]

    def whole_ballots(self, voters: Sequence[int], rng: np.random.Generator) -> list[float]:
        """The error after each of so many whole ballots."""
        ballots = rng.choice(self.rankings, max(voters))
        return [self.error(self.order_of(ballots[:count], rng)) for count in voters]

    def order_of(self, ballots: Ints, rng: np.random.Generator) -> Ints:
        """The rule's order for whole ballots, with ties broken by lot."""
        scores = elect(self.target.rule, ballots, np.ones(len(ballots))).scores
        return np.lexsort((rng.random(len(scores)), -scores))

    @cached_property
    def _places(self) -> Ints:
        return np.argsort(self.rankings)

    @cached_property
    def _truth(self) -> tuple[Ints, Floats]:
        voters, size = self.rankings.shape
        outcome = elect(self.target.rule, self.rankings, np.ones(voters))
        return np.concatenate(outcome.tiers), outcome.scores / (voters * (size - 1))


def random_pairs(size: int, count: int, rng: np.random.Generator) -> Ints:
    """So many rows of two different alternatives."""
    firsts = rng.integers(size, size=count)
    return np.column_stack((firsts, (firsts + rng.integers(1, size, count)) % size))


def bradley_terry(size: int, pairs: Ints, rng: np.random.Generator) -> Ints:
    """The alternatives by their fitted strength, given rows (better, worse). Ties go by lot."""
    strengths = fit_plackett_luce(Profile.of_rankings(size, pairs)).prior.log_weights
    return np.lexsort((rng.random(size), -strengths))
