"""What the rules read of weighted rankings, and ways to add up and narrow such votes."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.voting.orders import Orders
from askless_service.engine.voting.papers import Step

# Totals that differ by less than this share of their size differ only by rounding.
ROUNDING = 1e-11


class TooLargeError(ValueError):
    """A count that would take too much time or memory. The message names the limit."""


class Votes:
    """The rankings of `size` alternatives by voters whose weights add up to `voters`.

    A source that serves only some rules need offer only what they read. `entries` is about
    how many numbers one call of `first_choices` reads, by which a search bounds its work.
    """

    size: int
    voters: float
    entries: int = 0

    @property
    def margins(self) -> Floats:
        """The weight that prefers a to b, less the weight that prefers b to a."""
        raise NotImplementedError

    @property
    def net_wins(self) -> Floats:
        """The sum of each alternative's margins."""
        return np.asarray(self.margins.sum(axis=1))

    def first_choices(self, standing: Bools) -> Floats:
        """The votes of each alternative that is still standing."""
        raise NotImplementedError

    def exhausted(self, standing: Bools) -> float:
        """The weight that prefers none of the standing, which `first_choices` spreads evenly."""
        return 0.0

    @property
    def papers(self) -> list[Orders]:
        """The ballots themselves."""
        raise NotImplementedError

    @property
    def terms(self) -> list[tuple[float, "Votes"]]:
        """Votes that are no blend, with the weights under which they add up to these."""
        return [(1.0, self)]


class Streamed(Votes):
    """Votes that cost a pass over a whole poll, so that a count should say what it will ask for.

    Their `papers` are only a sample that stands in for them, which is good enough for a recount.
    """

    @property
    def preview(self) -> Votes:
        """Roughly the same votes, at hand. No result may depend on them."""
        raise NotImplementedError

    def knows(self, standing: Bools) -> bool:
        """Whether it has the first choices among these."""
        raise NotImplementedError

    def prepare(self, sets: Sequence[Bools]) -> None:
        """Counts the first choices among each of these in one pass."""
        raise NotImplementedError

    def gains(self, steps: tuple[Step, ...], foresee: Callable[[], tuple[Step, ...]]) -> Floats:
        """What the last step gives each alternative. The earlier steps must have been asked for.

        If that takes a pass, it is for all that `foresee` returns: these, and the likely next.
        """
        raise NotImplementedError


class Pairwise(Votes):
    """Only the margins."""

    def __init__(self, margins: Floats, voters: float) -> None:
        self.size, self.voters, self._margins = len(margins), voters, margins

    @property
    def margins(self) -> Floats:
        return self._margins


class FirstRound(Votes):
    """Only the first choices while all are standing."""

    def __init__(self, votes: Floats) -> None:
        self.size, self.voters, self._votes = len(votes), float(votes.sum()), votes

    def first_choices(self, standing: Bools) -> Floats:
        assert standing.all()
        return self._votes


class Among(Votes):
    """First choices once all but some `finalists` are out."""

    def __init__(self, votes: Votes, finalists: Ints) -> None:
        self.size, self.voters, self.entries = len(finalists), votes.voters, votes.entries
        self._votes, self._finalists = votes, finalists

    def first_choices(self, standing: Bools) -> Floats:
        return self._votes.first_choices(self._of_everyone(standing))[self._finalists]

    def exhausted(self, standing: Bools) -> float:
        return self._votes.exhausted(self._of_everyone(standing))

    def _of_everyone(self, standing: Bools) -> Bools:
        everyone = np.zeros(self._votes.size, np.bool_)
        everyone[self._finalists] = standing
        return everyone


class Blend(Votes):
    """A weighted sum of other votes."""

    def __init__(self, size: int, voters: float, parts: Sequence[tuple[float, Votes]]) -> None:
        self.size, self.voters, self.parts = size, voters, parts
        self.entries = sum(part.entries for _, part in parts)

    @cached_property
    def margins(self) -> Floats:
        return np.asarray(sum(weight * part.margins for weight, part in self.parts))

    def first_choices(self, standing: Bools) -> Floats:
        return np.asarray(sum(weight * part.first_choices(standing) for weight, part in self.parts))

    def exhausted(self, standing: Bools) -> float:
        return sum(weight * part.exhausted(standing) for weight, part in self.parts)

    @property
    def papers(self) -> list[Orders]:
        return [
            orders if weight == 1 else orders._replace(weights=weight * orders.weights)
            for weight, part in self.parts
            for orders in part.papers
        ]

    @property
    def terms(self) -> list[tuple[float, Votes]]:
        return [(weight * own, one) for weight, part in self.parts for own, one in part.terms]


class Sum(Votes):
    """Votes added up. It remembers every count, so many elections can share it as one part."""

    def __init__(self, parts: Sequence[Votes]) -> None:
        self._parts, self._firsts = parts, dict[bytes, Floats]()
        self.size, self.voters = parts[0].size, sum(part.voters for part in parts)
        self.entries = sum(part.entries for part in parts)

    @cached_property
    def margins(self) -> Floats:
        return np.asarray(sum(part.margins for part in self._parts))

    @cached_property
    def net_wins(self) -> Floats:
        return np.asarray(sum(part.net_wins for part in self._parts))

    def first_choices(self, standing: Bools) -> Floats:
        if (key := standing.tobytes()) not in self._firsts:
            self._firsts[key] = np.asarray(sum(p.first_choices(standing) for p in self._parts))
        return self._firsts[key]

    def exhausted(self, standing: Bools) -> float:
        return sum(part.exhausted(standing) for part in self._parts)

    @property
    def papers(self) -> list[Orders]:
        return [orders for part in self._parts for orders in part.papers]
