"""Synthetic voters with known weights, for measuring voter models."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voters.attributes import Attribute, Schema

# Uniform between minus and plus this, an attribute has variance one.
REACH = 3**0.5


@dataclass(frozen=True)
class ReferencePopulation:
    """Weights are N(mean, diag(deviations²)), and a comparison has probit noise `noise`."""

    mean: Floats
    deviations: Floats
    noise: float

    @classmethod
    def of(
        cls, attributes: int, rng: np.random.Generator, shared: float = 0.25, noise: float = 1.0
    ) -> Self:
        """E|w|² is 16, with the share `shared` in the mean. Weight j's variance goes as 1 / j."""
        direction, variances = rng.standard_normal(attributes), 1 / np.arange(1, attributes + 1)
        mean = direction * np.sqrt(16 * shared / (direction @ direction))
        return cls(mean, np.sqrt(16 * (1 - shared) * variances / variances.sum()), noise)

    @property
    def schema(self) -> Schema:
        return Schema((Attribute(low=-REACH, high=REACH),) * len(self.mean))

    def voters(self, count: int, rng: np.random.Generator) -> Floats:
        """Each voter's true weights."""
        return self.mean + self.deviations * rng.standard_normal((count, len(self.mean)))

    def alternatives(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Independent uniform attributes, along one more axis."""
        return rng.uniform(-REACH, REACH, (*shape, len(self.mean)))

    def rankings(self, weights: Floats, values: Floats, rng: np.random.Generator) -> Ints:
        """The rows of `values`, best first by X w + e. Leading axes broadcast."""
        utilities = (values @ weights[..., None])[..., 0]
        return np.argsort(-rng.normal(utilities, self.noise / np.sqrt(2)), axis=-1)

    def answer(self, weights: Floats, pairs: Floats, rng: np.random.Generator) -> Floats:
        """The pairs, each with the alternative that the voter picks first."""
        return np.take_along_axis(pairs, self.rankings(weights, pairs, rng)[..., None], -2)

    def random_answers(self, weights: Floats, each: int, rng: np.random.Generator) -> Floats:
        """Answers to random pairs, as [voter, answer, better or worse, attribute]."""
        return self.answer(weights[:, None], self.alternatives((len(weights), each, 2), rng), rng)
