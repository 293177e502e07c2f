"""Made-up stakeholders whose utility is known for any alternative, for measuring voter models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from askless_service.engine.arrays import Floats, Ints

KINDS = ("straight", "bent", "threshold", "interaction", "random")
# No model here has these: the worst of three attributes, a product of three, one in ten answers
# reversed, and a strict order of attributes.
OTHER_KINDS = ("weakest link", "three-way", "slips", "lexicographic")


def alternatives(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Six numbers from 0 to 1 and a category from 0 to 2, along one more axis."""
    return np.concatenate((rng.random((*shape, 6)), rng.integers(3, size=(*shape, 1))), axis=-1)


@dataclass(frozen=True)
class Stakeholders:
    """Four camps, and the kinds by turns. Voter v's kind is about the attributes `subjects[v]`.

    An answer errs by Bradley–Terry on the scale `noise`. Straight utilities have a deviation of 3.
    """

    kinds: Sequence[str]
    weights: Floats
    subjects: Ints
    edges: Floats
    sizes: Floats
    noise: float

    @classmethod
    def of(
        cls,
        voters: int,
        rng: np.random.Generator,
        kinds: Sequence[str] = KINDS,
        noise: float = 0.0,
    ) -> Self:
        """Each has their own attributes, threshold, and a strength of 1 to 2 either way."""
        camps = rng.standard_normal((4, 9))[rng.permutation(voters) % 4]
        return cls(
            [kinds[voter % len(kinds)] for voter in range(voters)],
            camps + rng.normal(0, 0.5, (voters, 9)),
            np.argsort(rng.random((voters, 6))),
            rng.uniform(0.2, 0.8, voters),
            rng.choice([-1, 1], voters) * rng.uniform(1, 2, voters),
            noise,
        )

    def utilities(self, voter: int, values: Floats) -> Floats:
        """Without noise. One who answers at random has none."""
        scaled = np.sqrt(12) * (values[..., :6] - 0.5)
        own = self.weights[voter]
        straight = scaled @ own[:6] + own[6:][values[..., 6].astype(int)]
        a, b, c = (scaled[..., j] for j in self.subjects[voter, :3])
        shape = {
            "bent": 2 * a**2,
            "threshold": 5 * (values[..., self.subjects[voter, 0]] > self.edges[voter]),
            "interaction": 3 * a * b,
            "weakest link": 4 * np.minimum(np.minimum(a, b), c),
            "three-way": 2 * a * b * c,
            "lexicographic": 100 * np.round(a) + 10 * np.round(b),
        }.get(self.kinds[voter], 0)
        return np.asarray((straight + self.sizes[voter] * shape) * (self.kinds[voter] != "random"))

    def felt(self, voter: int, values: Floats, rng: np.random.Generator) -> Floats:
        """The utilities by which the voter chooses this time, among the last axis but one."""
        found = self.utilities(voter, values)
        found = found + (self.noise + 1e-9) * rng.gumbel(size=found.shape)
        slipped = rng.random((*found.shape[:-1], 1)) < 0.1 * (self.kinds[voter] == "slips")
        return np.where(slipped, -found, found)
