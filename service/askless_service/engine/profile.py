"""Many ballots in flat arrays: what a fit or a tally reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import numpy as np

from askless_service.engine import statements
from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.statements import BELOW, LINK_BITS, RANKING, renumber


@dataclass(frozen=True)
class Profile:
    """Ballot i is the statements `tokens[starts[i]:starts[i + 1]]`, cast by `counts[i]` voters.

    The statements of a fallible ballot may be mistaken and contradict each other.
    """

    size: int
    tokens: Ints
    starts: Ints
    counts: Floats
    fallible: Bools

    @classmethod
    def of(
        cls,
        size: int,
        ballots: Sequence[Sequence[int]],
        counts: Iterable[float] | None = None,
        fallible: Iterable[bool] | None = None,
    ) -> Self:
        """Ballots over `size` alternatives, each a list of tokens."""
        n = len(ballots)
        return cls(
            size,
            np.fromiter(chain.from_iterable(ballots), np.int64),
            _starts(np.fromiter(map(len, ballots), np.int64, n)),
            np.ones(n) if counts is None else np.fromiter(counts, np.float64, n),
            np.zeros(n, np.bool_) if fallible is None else np.fromiter(fallible, np.bool_, n),
        )

    @classmethod
    def of_rankings(cls, size: int, rankings: Ints) -> Self:
        """One ballot for each row, which lists alternatives best first."""
        n, length = rankings.shape
        tokens = rankings.astype(np.int64) << LINK_BITS
        tokens[:, 0] |= RANKING
        tokens[:, 1:] |= BELOW
        return cls(
            size, tokens.ravel(), np.arange(n + 1) * length, np.ones(n), np.zeros(n, np.bool_)
        )

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def voters(self) -> float:
        return float(self.counts.sum())

    def ballot(self, index: int) -> Ints:
        """One ballot's tokens, with any REST spelt out."""
        return statements.spell_out(self.tokens[self.starts[index] : self.starts[index + 1]])

    def take(self, rows: Ints, counts: Floats | None = None) -> "Profile":
        """The ballots at `rows`, with their own counts or new ones."""
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = _starts(lengths)
        sources = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        counts = self.counts[rows] if counts is None else counts
        return Profile(self.size, self.tokens[sources], starts, counts, self.fallible[rows])

    def merged(self) -> "Profile":
        """The same voters, with equal ballots listed once."""
        raw, seen = self.tokens.tobytes(), dict[tuple[bool, bytes], int]()
        spans = pairwise((self.starts * self.tokens.itemsize).tolist())
        firsts = [
            seen.setdefault((fallible, raw[start:end]), row)
            for row, (fallible, (start, end)) in enumerate(
                zip(self.fallible.tolist(), spans, strict=True)
            )
        ]
        rows = np.fromiter(seen.values(), np.int64, len(seen))
        totals = np.bincount(np.array(firsts, np.int64), self.counts)
        return self.take(rows, totals[rows].astype(np.float64))

    def restricted(self, kept: Ints) -> "Profile":
        """What the ballots say of the alternatives `kept` (ascending), numbered from zero."""
        if len(kept) == self.size:
            return self
        numbers = np.full(self.size, -1)
        numbers[kept] = np.arange(len(kept))
        tokens, starts = _renumber_all(self.tokens, self.starts, numbers)
        return Profile(len(kept), tokens, starts, self.counts, self.fallible)


def _starts(lengths: Ints) -> Ints:
    return np.concatenate(([0], np.cumsum(lengths))).astype(np.int64)


@kernel
def _renumber_all(tokens: Ints, starts: Ints, numbers: Ints) -> tuple[Ints, Ints]:
    kept, kept_starts = np.empty_like(tokens), np.zeros_like(starts)
    for row in range(len(starts) - 1):
        ballot = renumber(tokens[starts[row] : starts[row + 1]], numbers)
        for at, token in enumerate(ballot):
            kept[kept_starts[row] + at] = token
        kept_starts[row + 1] = kept_starts[row] + len(ballot)
    return kept[: kept_starts[-1]], kept_starts
