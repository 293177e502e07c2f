"""Many ballots in flat arrays: what a fit or a tally reads."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from askless_service.engine import exposure, statements
from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.inference.sites import NOISES
from askless_service.engine.ragged import gather, mixed, put, starts_of
from askless_service.engine.statements import (
    BELOW,
    CHOICE,
    LINK_BITS,
    LINK_MASK,
    RANKING,
    REST,
    TIED,
    renumber,
)


def _column(dtype: type) -> Any:
    """A field with one value for each ballot, which is zero unless given."""
    return field(default_factory=lambda: np.zeros(0, dtype), metadata={"dtype": dtype})


@dataclass(frozen=True)
class Profile:
    """Ballot i is the statements `tokens[starts[i]:starts[i + 1]]`, cast by `counts[i]` voters.

    The other fields are columns about those voters, which every method carries along. The
    statements of a `fallible` ballot may be mistaken and contradict each other. An `elicited` one
    answers questions that someone else chose. `noisiness` is a fallible voter's level among NOISES,
    which only a fit can tell. No token is ABSENT.
    """

    size: int
    tokens: Ints
    starts: Ints
    counts: Floats
    fallible: Bools = _column(np.bool_)  # noqa: RUF009
    elicited: Bools = _column(np.bool_)  # noqa: RUF009
    noisiness: Ints = _column(np.int8)  # noqa: RUF009

    def __post_init__(self) -> None:
        for name, dtype in _COLUMNS.items():
            if not len(getattr(self, name)):
                object.__setattr__(self, name, np.zeros(len(self), dtype))

    @classmethod
    def of(
        cls,
        size: int,
        ballots: Sequence[Sequence[int]],
        counts: Iterable[float] | None = None,
        *columns: Iterable[Any] | None,
        **named: Iterable[Any] | None,
    ) -> Self:
        """Ballots over `size` alternatives, each a list of tokens, with any of the columns."""
        n, given = len(ballots), dict(zip(_COLUMNS, columns, strict=False)) | named
        return cls(
            size,
            np.fromiter(chain.from_iterable(ballots), np.int64),
            starts_of(np.fromiter(map(len, ballots), np.int64, n)),
            np.ones(n) if counts is None else np.fromiter(counts, np.float64, n),
            **{
                name: np.fromiter(values, _COLUMNS[name], n)
                for name, values in given.items()
                if values is not None
            },
        )

    @classmethod
    def of_rankings(cls, size: int, rankings: Ints) -> Self:
        """One ballot for each row, which lists alternatives best first."""
        n, length = rankings.shape
        tokens = rankings.astype(np.int64) << LINK_BITS
        tokens[:, 0] |= RANKING
        tokens[:, 1:] |= BELOW
        return cls(size, tokens.ravel(), np.arange(n + 1) * length, np.ones(n))

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def voters(self) -> float:
        return float(self.counts.sum())

    @property
    def noises(self) -> Floats:
        """The variance of each voter's noise, which is TRUSTED unless they are fallible."""
        return np.asarray(NOISES[self.noisiness] * self.fallible)

    @property
    def length(self) -> int:
        """About how many tokens the ballots have once each REST is spelt out, and at least one."""
        rests = self.tokens[self.tokens.astype(np.uint8) & LINK_MASK == REST]
        return max(len(self.tokens) + int((rests >> LINK_BITS).sum()), 1)

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in _COLUMNS}

    def ballot(self, index: int) -> Ints:
        """One ballot's tokens, with any REST spelt out."""
        return statements.spell_out(self.tokens[self.starts[index] : self.starts[index + 1]])

    def take(self, rows: Ints, counts: Floats | None = None) -> "Profile":
        """The ballots at `rows`, with their own counts or new ones."""
        positions, starts = gather(self.starts, np.ascontiguousarray(rows, np.int64))
        counts = self.counts[rows] if counts is None else counts
        columns = {name: values[rows] for name, values in self.columns.items()}
        # Each position gives way to its token, which spares a copy of all the ballots.
        tokens = self.tokens.take(positions, out=positions, mode="clip")
        return Profile(self.size, tokens, starts, counts, **columns)

    def where(self, wanted: Bools) -> "Profile":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def followed_by(self, other: "Profile") -> "Profile":
        """These ballots and then the other's, which are over the same alternatives."""
        return Profile(
            self.size,
            np.append(self.tokens, other.tokens),
            np.append(self.starts, other.starts[1:] + len(self.tokens)),
            np.append(self.counts, other.counts),
            **{name: np.append(own, other.columns[name]) for name, own in self.columns.items()},
        )

    def replacing(self, rows: Ints, ballots: "Profile") -> "Profile":
        """These ballots, with the given ones in place of those at `rows`."""
        sources = np.arange(len(self))
        sources[rows] = len(self) + np.arange(len(rows))
        return self.followed_by(ballots).take(sources)

    def hashes(self) -> Ints:
        """Of each ballot's tokens and columns."""
        return _hashes(self.tokens, self.starts, np.array(list(self.columns.values()), np.int64))

    def merged(self) -> "Profile":
        """The same voters with equal ballots listed once, in the order of their hashes."""
        columns, hashes = np.array(list(self.columns.values()), np.int64), self.hashes()
        order = np.argsort(hashes)
        return self.take(*_distinct(order, hashes, self.tokens, self.starts, columns, self.counts))

    def renumbered(self, numbers: Ints) -> "Profile":
        """The ballots with each alternative called `numbers[alternative]`, or left out if -1."""
        tokens, starts = _permuted(self.tokens, numbers), self.starts
        if len(tokens) < len(self.tokens):
            tokens, starts = _renumbered(self.tokens, starts, numbers)
        return replace(self, size=int(numbers.max(initial=-1)) + 1, tokens=tokens, starts=starts)

    def links(self) -> Ints:
        """For each ballot, a bit for each kind of link that it has: `1 << TIED` and so on."""
        return _links(self.tokens, self.starts)

    def informative(self) -> "Profile":
        """Without the ballots that are blank or hold nothing but skips."""
        links = self.links()
        ranked = links & (1 << RANKING | 1 << CHOICE) > 0
        return self.where(ranked & (links & (1 << BELOW | 1 << TIED | 1 << REST) > 0))

    def compared(self) -> Bools:
        """Which alternatives some ballot puts above, below or level with another."""
        return exposure.times_compared(self.size, self.tokens, self.starts, np.ones(len(self))) > 0

    def times_compared(self) -> Floats:
        """A sum over the voters, which is positive for those alternatives."""
        return exposure.times_compared(self.size, self.tokens, self.starts, self.counts)

    def exposure(self) -> Floats:
        """For each alternative, the voters who list it."""
        return exposure.voters_listing(self.size, self.tokens, self.starts, self.counts)

    def times_shown(self) -> tuple[Floats, float]:
        """For each alternative the questions and written rankings that had it, and their number."""
        return exposure.times_shown(self.size, self.tokens, self.starts, self.counts)


_COLUMNS = {one.name: one.metadata["dtype"] for one in fields(Profile) if one.metadata}


class ProfileBuilder:
    """Collects ballots one at a time, in little more memory than the profile will take."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._tokens, self._starts = array("q"), array("q", [0])
        self._counts, self._columns = array("d"), array("i")

    def __len__(self) -> int:
        return len(self._counts)

    def add(self, tokens: list[int], count: float, *columns: int) -> None:
        """`columns` has values for a Profile's first columns, as many for every ballot."""
        self._tokens.fromlist(tokens)
        self._starts.append(len(self._tokens))
        self._counts.append(count)
        self._columns.extend(columns)

    def build(self) -> Profile:
        columns = np.frombuffer(self._columns, np.intc).reshape(len(self) or 1, -1).T
        return Profile(
            self._size,
            np.frombuffer(self._tokens, np.int64),
            np.frombuffer(self._starts, np.int64),
            np.frombuffer(self._counts, np.float64),
            *map(np.ndarray.astype, columns, _COLUMNS.values()),
        )


@kernel
def _links(tokens: Ints, starts: Ints) -> Ints:
    found = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(found)):
        for at in range(starts[row], starts[row + 1]):
            found[row] |= 1 << (tokens[at] & LINK_MASK)
    return found


@kernel
def _permuted(tokens: Ints, numbers: Ints) -> Ints:
    """The tokens renumbered one by one, up to the first for which that is not enough."""
    found, whole = np.empty_like(tokens), True
    for number in numbers:
        whole &= number >= 0
    for at, token in enumerate(tokens):
        number, link = token >> LINK_BITS, token & LINK_MASK
        if link < REST and numbers[number] >= 0:
            found[at] = numbers[number] << LINK_BITS | link
        elif link == REST and whole and number == len(numbers):
            found[at] = token
        else:
            return found[:at]
    return found


@kernel
def _renumbered(tokens: Ints, starts: Ints, numbers: Ints) -> tuple[Ints, Ints]:
    kept, new_starts = np.empty_like(tokens), np.zeros_like(starts)
    for row in range(len(starts) - 1):
        ballot = renumber(tokens[starts[row] : starts[row + 1]], numbers)
        kept = put(kept, new_starts[row], ballot)
        new_starts[row + 1] = new_starts[row] + len(ballot)
    return kept[: new_starts[-1]], new_starts


@kernel
def _hashes(tokens: Ints, starts: Ints, columns: Ints) -> Ints:
    hashes = np.empty(len(starts) - 1, np.int64)
    for row in range(len(hashes)):
        hashed = 0
        for column in range(len(columns)):
            hashed = mixed(hashed, columns[column, row])
        for at in range(starts[row], starts[row + 1]):
            hashed = mixed(hashed, tokens[at])
        hashes[row] = hashed
    return hashes


@kernel
def _distinct(
    order: Ints, hashes: Ints, tokens: Ints, starts: Ints, columns: Ints, counts: Floats
) -> tuple[Ints, Floats]:
    """The first row of each run of equal ballots in `order`, and the run's voters."""
    rows, voters, found, last = np.empty_like(order), np.zeros(len(order)), 0, -1
    for row in order:
        same = last >= 0 and hashes[last] == hashes[row]
        if same:
            same = starts[last + 1] - starts[last] == starts[row + 1] - starts[row]
            for at in range((starts[row + 1] - starts[row]) * same):
                same &= tokens[starts[last] + at] == tokens[starts[row] + at]
            for column in range(len(columns)):
                same &= columns[column, last] == columns[column, row]
        if not same:
            rows[found], found, last = row, found + 1, row
        voters[found - 1] += counts[row]
    return rows[:found], voters[:found]
