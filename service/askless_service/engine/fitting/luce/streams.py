"""The likelihood of ballots that are too many to hold, which are read again for each step.

Its value and gradient are exact sums over all of them, and so its maximum is exact too. Only the
curvature, which sets the length of Newton's steps, is that of a sample.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.fitting.luce.ladders import Ladders
from askless_service.engine.fitting.luce.likelihood import Likelihood
from askless_service.engine.profile import Profile


class Stream(NamedTuple):
    """Ballots whose statements are all independent, in `batches`.

    The `sample` stands for all their voters, and has a path from loser to winner where they do.
    """

    batches: Callable[[], Iterator[Profile]]
    sample: Profile

    def renumbered(self, numbers: Ints) -> "Stream":
        numbers = numbers.copy()
        return Stream(
            lambda: (batch.renumbered(numbers) for batch in self.batches()),
            self.sample.renumbered(numbers),
        )


class StreamedLikelihood(Likelihood):
    """That of the `held` ballots and of a stream, of whose sample these are the `ladders`."""

    def __init__(self, held: Likelihood, stream: Stream, ladders: Ladders) -> None:
        self.ladders, self.lattice, self.log_weights = ladders, held.lattice, held.log_weights
        self._held, self._stream = held, stream
        self._rough = held, Likelihood(ladders, None, held.log_weights)

    def at(self, log_weights: Floats) -> "StreamedLikelihood":
        return StreamedLikelihood(self._held.at(log_weights), self._stream, self.ladders)

    def parts(self) -> Iterator[Likelihood]:
        yield self._held
        for batch in self._stream.batches():
            yield Likelihood(Ladders.of(batch, self.ladders.leaves), None, self.log_weights)

    @cached_property
    def value(self) -> float:
        return sum(part.value for part in self.parts())

    @cached_property
    def flows(self) -> Floats:
        """Those of the leaves alone."""
        return np.asarray(sum(part.flows[: self.ladders.leaves] for part in self.parts()))

    def least_part_of_a_chosen_set(self) -> float:
        return min(part.least_part_of_a_chosen_set() for part in self._rough)

    def curvature(self, direction: Floats) -> Floats:
        return np.asarray(sum(part.curvature(direction) for part in self._rough))

    def edges(self) -> tuple[Ints, Ints, Floats]:
        both = zip(*(part.edges() for part in self._rough), strict=True)
        uppers, lowers, weights = map(np.concatenate, both)
        return uppers, lowers, weights
