"""Many ballots in flat arrays: what a fit or a tally reads."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from askless_service.engine import statements
from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.ragged import starts_of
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
            starts_of(np.fromiter(map(len, ballots), np.int64, n)),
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
        tokens, starts = _gather(self.tokens, self.starts, np.ascontiguousarray(rows, np.int64))
        counts = self.counts[rows] if counts is None else counts
        return Profile(self.size, tokens, starts, counts, self.fallible[rows])

    def followed_by(self, other: "Profile") -> "Profile":
        """These ballots and then the other's, which are over the same alternatives."""
        return Profile(
            self.size,
            np.append(self.tokens, other.tokens),
            np.append(self.starts, other.starts[1:] + len(self.tokens)),
            np.append(self.counts, other.counts),
            np.append(self.fallible, other.fallible),
        )

    def merged(self) -> "Profile":
        """The same voters, with equal ballots listed once."""
        firsts = _first_equals(self.tokens, self.starts, self.fallible)
        rows = np.flatnonzero(firsts == np.arange(len(self)))
        if len(rows) == len(self):
            return self
        return self.take(rows, np.bincount(firsts, self.counts)[rows].astype(np.float64))

    def informative(self) -> "Profile":
        """Without the ballots that are blank or hold nothing but skips."""
        rows = np.flatnonzero(_say_anything(self.tokens, self.starts))
        return self if len(rows) == len(self) else self.take(rows)

    def exposure(self) -> Floats:
        """For each alternative, the voters who list it."""
        return _exposure(self.size, self.tokens, self.starts, self.counts)

    def replacing(self, ballots: Mapping[int, tuple[Sequence[int], bool]]) -> "Profile":
        """The same voters, with other tokens and fallibility in some rows."""
        rows = np.fromiter(ballots, np.int64)
        said = [tokens for tokens, _ in ballots.values()]
        new = Profile.of(self.size, said, self.counts[rows], (flag for _, flag in ballots.values()))
        sources = np.arange(len(self))
        sources[rows] = len(self) + np.arange(len(rows))
        return self.followed_by(new).take(sources)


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


@kernel
def _exposure(size: int, tokens: Ints, starts: Ints, counts: Floats) -> Floats:
    voters, last_row = np.zeros(size), np.full(size, -1)
    for row in range(len(counts)):
        for token in tokens[starts[row] : starts[row + 1]]:
            if token & LINK_MASK != REST and last_row[token >> LINK_BITS] != row:
                last_row[token >> LINK_BITS] = row
                voters[token >> LINK_BITS] += counts[row]
    return voters


@kernel
def _gather(tokens: Ints, starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    new_starts = np.zeros(len(rows) + 1, np.int64)
    for at, row in enumerate(rows):
        new_starts[at + 1] = new_starts[at] + starts[row + 1] - starts[row]
    gathered = np.empty(new_starts[-1], np.int64)
    for at, row in enumerate(rows):
        for offset in range(starts[row + 1] - starts[row]):
            gathered[new_starts[at] + offset] = tokens[starts[row] + offset]
    return gathered, new_starts


@kernel
def _say_anything(tokens: Ints, starts: Ints) -> Bools:
    found = np.zeros(len(starts) - 1, np.bool_)
    for row in range(len(found)):
        for token in tokens[starts[row] : starts[row + 1]]:
            found[row] |= token & LINK_MASK in (BELOW, TIED, REST)
    return found


@kernel
def _first_equals(tokens: Ints, starts: Ints, fallible: Bools) -> Ints:
    """For each ballot the first that is equal to it, found through a hash table of rows."""
    firsts, table = np.arange(len(fallible)), np.full(2 * len(fallible) + 1, -1)
    for row in range(len(firsts)):
        own, hashed = tokens[starts[row] : starts[row + 1]], 0
        for token in own:
            hashed = (hashed + token + 1) * 6364136223846793005
            hashed ^= hashed >> 32
        slot = hashed % len(table)
        while table[slot] >= 0:
            other = table[slot]
            same = fallible[other] == fallible[row] and starts[other + 1] - starts[other] == len(
                own
            )
            for at in range(len(own) if same else 0):
                same &= tokens[starts[other] + at] == own[at]
            if same:
                firsts[row] = other
                break
            slot = (slot + 1) % len(table)
        table[slot] = firsts[row]
    return firsts
