"""Many ballots in flat arrays: what a fit or a tally reads."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import numpy as np

from askless_service.engine import statements
from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.statements import BELOW, LINK_BITS, LINK_MASK, RANKING, REST, TIED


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

    def informative(self) -> "Profile":
        """Without the ballots that are blank or hold nothing but skips."""
        links = self.tokens & LINK_MASK
        telling = (links == BELOW) | (links == TIED) | (links == REST)
        rows = np.flatnonzero(np.diff(_starts(telling.astype(np.int64))[self.starts]))
        return self if len(rows) == len(self) else self.take(rows)

    def exposure(self) -> Floats:
        """For each alternative, the voters who list it."""
        return _exposure(self.size, self.tokens, self.starts, self.counts)

    def replacing(self, ballots: Mapping[int, tuple[Sequence[int], bool]]) -> "Profile":
        """The same voters, with other tokens and fallibility in some rows."""
        rows = np.fromiter(ballots, np.int64)
        new = Profile.of(self.size, [tokens for tokens, _ in ballots.values()])
        both = Profile(
            self.size,
            np.concatenate((self.tokens, new.tokens)),
            np.concatenate((self.starts, new.starts[1:] + len(self.tokens))),
            np.concatenate((self.counts, self.counts[rows])),
            np.concatenate((self.fallible, [fallible for _, fallible in ballots.values()])),
        )
        sources = np.arange(len(self))
        sources[rows] = len(self) + np.arange(len(rows))
        return both.take(sources)


class ProfileBuilder:
    """Collects ballots one at a time, in no more memory than the profile will take."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._tokens, self._starts = array("q"), array("q", [0])
        self._counts, self._fallible = array("d"), array("b")

    def __len__(self) -> int:
        return len(self._counts)

    def add(self, tokens: Iterable[int], count: float, fallible: bool) -> None:
        self._tokens.extend(tokens)
        self._starts.append(len(self._tokens))
        self._counts.append(count)
        self._fallible.append(fallible)

    def build(self) -> Profile:
        return Profile(
            self._size,
            np.frombuffer(self._tokens, np.int64),
            np.frombuffer(self._starts, np.int64),
            np.frombuffer(self._counts, np.float64),
            np.frombuffer(self._fallible, np.bool_),
        )


def _starts(lengths: Ints) -> Ints:
    return np.concatenate(([0], np.cumsum(lengths))).astype(np.int64)


@kernel
def _exposure(size: int, tokens: Ints, starts: Ints, counts: Floats) -> Floats:
    voters, last_row = np.zeros(size), np.full(size, -1)
    for row in range(len(counts)):
        for token in tokens[starts[row] : starts[row + 1]]:
            if token & LINK_MASK != REST and last_row[token >> LINK_BITS] != row:
                last_row[token >> LINK_BITS] = row
                voters[token >> LINK_BITS] += counts[row]
    return voters
