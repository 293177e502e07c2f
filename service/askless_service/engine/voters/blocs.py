"""Voters as one decision sees them: their utilities for its alternatives, expected and drawn."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Floats, Ints, Singles
from askless_service.engine.voters import explanation
from askless_service.engine.voters.model import Model
from askless_service.engine.voters.models import Models

# Voters are taken in chunks with up to this many bytes of models, and this many utilities. Smaller
# ones spend more of their time in Python, and larger ones on fresh pages of memory.
_CHUNK_BYTES, _CHUNK_UTILITIES = 2**21, 250_000
# These give the share of pairs in the right order to within about two points.
_ACCURACY_DRAWS = 64
# Where a voter's answers are likelier than this to be random, any order would be a guess that
# counts like a vote. So they are predicted to tie everything.
UNPREDICTABLE = 0.5


class Moments(NamedTuple):
    """One voter's learnt utilities: N(mean, covariance), plus `noise` for each.

    With the chance `lapse` they are random instead. Either way the voter's `stated` points add to
    them, and `broken` counts the limits that each alternative breaks.
    """

    mean: Floats
    covariance: Floats
    noise: float
    lapse: float
    stated: Floats
    broken: Floats

    @classmethod
    def of(cls, model: Model, values: Floats) -> "Moments":
        mean, root = model.utilities(values)
        return cls(mean, root @ root.T, model.noise, model.lapse, *np.zeros((2, len(values))))


class Voters(ABC):
    """Some voters, facing one list of alternatives."""

    @abstractmethod
    def utilities(self) -> Floats:
        """[voter, alternative]: the expected utilities, by which their predicted votes go."""

    @abstractmethod
    def draws(self, count: int, rng: np.random.Generator, gains: Floats | None = None) -> Singles:
        """[voter, draw, alternative]: utilities as each might really feel them.

        With `gains`, a draw also has the errors that voters share, so many times as large.
        """

    @abstractmethod
    def contributions(self) -> Floats:
        """[voter, alternative, attribute]: the terms of the expected utilities."""

    def shared_error(self) -> float:
        """The greatest deviation of an alternative's utility that all share, beside the whole."""
        return 0.0

    def broken(self) -> Floats:
        """[voter, alternative]: how many of the voter's stated limits it breaks."""
        return np.zeros_like(self.utilities())

    def moments(self) -> list[Moments]:
        """Those of each voter. Only those who vote by a model have them."""
        raise NotImplementedError

    def accuracies(self) -> Floats:
        """For each voter, the expected share of pairs that the predicted vote has right."""
        utilities = self.utilities()
        if (size := utilities.shape[1]) < 2:
            return np.ones(len(utilities))
        drawn, right = (
            self.draws(_ACCURACY_DRAWS, np.random.default_rng(0)),
            np.zeros(len(utilities)),
        )
        for a in range(1, size):
            predicted = np.sign(utilities[:, None, :a] - utilities[:, None, a, None])
            real = np.sign(drawn[..., :a] - drawn[..., a, None])
            right += (1 - np.abs(predicted - real) / 2).sum((1, 2))
        return np.asarray(right / (_ACCURACY_DRAWS * size * (size - 1) / 2))


class Modelled(Voters):
    """`refitted` are the same voters' models under a fresher population, for the draws alone."""

    def __init__(self, models: Models, values: Floats, refitted: Models | None = None) -> None:
        self._models, self._values, self._drawn = models, values, refitted or models
        self._unpredictable = models.lapses > UNPREDICTABLE

    def utilities(self) -> Floats:
        return np.where(self._unpredictable[:, None], 0.0, self._models.utilities(self._values))

    def draws(self, count: int, rng: np.random.Generator, gains: Floats | None = None) -> Singles:
        if gains is None:
            return self._drawn.draws(self._values, count, rng)
        return self._drawn.shared_draws(self._values, count, gains, rng)

    def contributions(self) -> Floats:
        terms = explanation.contributions(self._models, self._values)
        return np.where(self._unpredictable[:, None, None], 0.0, terms)

    def shared_error(self) -> float:
        return self._drawn.shared_error(self._values)

    def accuracies(self) -> Floats:
        accuracies = explanation.accuracies(self._models, self._values)
        return np.where(self._unpredictable & (len(self._values) > 1), 0.5, accuracies)

    def moments(self) -> list[Moments]:
        models, values = self._drawn, self._values
        moments = models.utilities(values), models.covariances(values).astype(np.float64)
        none = np.zeros_like(moments[0])
        columns = *moments, models.noises.tolist(), models.lapses.tolist(), none, none
        return [Moments(*row) for row in zip(*columns, strict=True)]


class Known(Voters):
    """Voters whose utilities, [voter, alternative], are certain and owe nothing to attributes."""

    def __init__(self, utilities: Floats, attributes: int) -> None:
        self._utilities, self._attributes = utilities, attributes

    def utilities(self) -> Floats:
        return self._utilities

    def draws(self, count: int, rng: np.random.Generator, gains: Floats | None = None) -> Singles:
        return np.repeat(self._utilities[:, None], count, 1).astype(np.float32)

    def contributions(self) -> Floats:
        return np.zeros((*self._utilities.shape, self._attributes))


class Bloc(NamedTuple):
    """Voters of one kind: `source(rows)` gives any of them, so that not all need be held at once.

    `rows` are the caller's numbers for them, and all `weights` are positive. A bloc that is
    `certain` is not drawn. `source` copies `voter_bytes` for each.
    """

    source: Callable[[Ints], Voters]
    rows: Ints
    weights: Floats
    certain: bool = False
    voter_bytes: int = 1

    def sorted_by(self, keys: NDArray[np.uint64]) -> "Bloc":
        """In an order that depends on what voters said, and not on when, as draws then do too."""
        order = np.lexsort((self.weights, keys[self.rows]))
        return self._replace(rows=self.rows[order], weights=self.weights[order])

    def chunks(self, utilities_each: int) -> Iterator[tuple[slice, Voters]]:
        """All the voters, some at a time, with their positions in `rows`."""
        step = max(min(_CHUNK_UTILITIES // utilities_each, _CHUNK_BYTES // self.voter_bytes), 1)
        for first in range(0, len(self.rows), step):
            some = slice(first, first + step)
            yield some, self.source(self.rows[some])
