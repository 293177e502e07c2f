"""The record of a count that goes in rounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints


class RoundCount(NamedTuple):
    """The `votes` of those still `standing`, the elected among them, and what was done about it.

    The votes of the `excluded`, or the surplus of `surplus_of`, move on before the next round.
    `by_lot` says that a tie could have gone another way.
    """

    standing: Ints
    votes: Floats
    exhausted: float
    elected: Sequence[int] = ()
    excluded: Sequence[int] = ()
    surplus_of: int | None = None
    by_lot: bool = False

    def renumbered(self, numbers: Ints) -> "RoundCount":
        """The round with alternative i called `numbers[i]`."""
        return self._replace(
            standing=numbers[self.standing],
            elected=[int(numbers[one]) for one in self.elected],
            excluded=[int(numbers[one]) for one in self.excluded],
            surplus_of=None if self.surplus_of is None else int(numbers[self.surplus_of]),
        )


class BestPlaces:
    """Over all ways of breaking ties: each alternative's best place, and its most votes there."""

    def __init__(self, size: int) -> None:
        self.places, self.votes = np.full(size, size + 1), np.zeros(size)

    def reach(self, who: Ints, places: Ints | int, votes: Floats) -> None:
        before = self.places[who]
        level = np.where(places == before, np.maximum(votes, self.votes[who]), self.votes[who])
        self.votes[who] = np.where(places < before, votes, level)
        self.places[who] = np.minimum(before, places)
