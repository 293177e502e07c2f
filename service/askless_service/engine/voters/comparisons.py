"""Many voters' comparisons in flat arrays."""

from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.ragged import gather


@dataclass(frozen=True)
class Comparisons:
    """Voter i made the comparisons `pairs[starts[i]:starts[i + 1]]`, and counts `counts[i]` times.

    A pair is (better, worse), as rows of `values`, the alternatives' raw values. `linked[row]` says
    that a pair is part of the same consistent order as the pair before it, such as a ranking or a
    session of hard answers. Within such a run an alternative keeps one e; between runs e is drawn
    afresh, so fallible answers, which may repeat and contradict each other, are never linked.
    `opens[row]` marks the first comparison of a ballot, and a voter's ballots come oldest first.
    """

    values: Floats
    pairs: Ints
    linked: Bools
    starts: Ints
    counts: Floats
    opens: Bools

    @classmethod
    def of_answers(cls, answers: Floats) -> Self:
        """Separate answers, equally many from all, as [voter, answer, better or worse, value]."""
        voters, each, _, attributes = answers.shape
        pairs = np.arange(2 * voters * each).reshape(-1, 2)
        values, starts = answers.reshape(-1, attributes), np.arange(voters + 1) * each
        never = np.zeros(len(pairs), np.bool_)
        return cls(values, pairs, never, starts, np.ones(voters), never)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def keys(self) -> NDArray[np.uint64]:
        """For each voter, a digest of the values that they compared, in order."""
        digests = (
            blake2b(self.values[self.pairs[first:end]].tobytes(), digest_size=8).digest()
            for first, end in pairwise(self.starts.tolist())
        )
        return np.frombuffer(b"".join(digests), "<u8")

    @property
    def compared(self) -> Floats:
        """The rows of `values` that are in some pair."""
        rows = np.zeros(len(self.values), np.bool_)
        rows[self.pairs] = True
        return self.values[rows]

    def take(self, voters: Ints, counts: Floats) -> "Comparisons":
        """Some of the voters, with new counts."""
        return self.spans(self.starts[voters], self.starts[voters + 1], counts)

    def latest(self, most: int) -> "Comparisons":
        """Each voter's last so many, and the rest of a run that begins before those."""
        if np.diff(self.starts).max(initial=0) <= most:
            return self
        ends, runs = self.starts[1:], np.flatnonzero(~self.linked)
        firsts = runs[np.searchsorted(runs, np.maximum(ends - most, 0), "right") - 1]
        return self.spans(np.maximum(firsts, self.starts[:-1]), ends, self.counts)

    def spans(self, firsts: Ints, ends: Ints, counts: Floats) -> "Comparisons":
        """Each stretch `pairs[firsts[i]:ends[i]]` as a voter of its own."""
        rows, starts = gather(np.column_stack((firsts, ends)).ravel(), 2 * np.arange(len(ends)))
        pairs, linked, opens = self.pairs[rows], self.linked[rows], self.opens[rows]
        return Comparisons(self.values, pairs, linked, starts, counts, opens)
