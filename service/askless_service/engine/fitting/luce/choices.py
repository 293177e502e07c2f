"""Statements as choices between sets, with the sets built from each other.

Every set is the union of two earlier ones, so one pass adds up the weights of them all, and
nothing is ever subtracted. A ranking of k costs k − 1 unions: each suffix extends the next.
"""

from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.profile import Profile
from askless_service.engine.statements import (
    BELOW,
    BESIDE,
    CHOICE,
    LINK_BITS,
    LINK_MASK,
    REST,
    SKIP,
    TIED,
)

_EMPTY = -1


@dataclass(frozen=True)
class Choices:
    """Set i < `leaves` is alternative i. Set `leaves` + n is the union of `chosen[n]` and
    `others[n]`, and `counts[n]` times, maybe none, its best was found in `chosen[n]`.

    The log likelihood is Σ_n counts[n] · log(w(chosen[n]) / (w(chosen[n]) + w(others[n]))).
    """

    leaves: int
    chosen: Ints
    others: Ints
    counts: Floats

    @classmethod
    def of(cls, profile: Profile, leaves: int) -> "Choices":
        """Every statement as an independent observation. `leaves` may exceed the profile's size."""
        tokens, starts = profile.tokens, profile.starts
        choices = cls(leaves, np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        if np.any(tokens & LINK_MASK == REST):
            width = 1 << leaves.bit_length()
            # Heap node h is the range of its children 2h and 2h + 1; h ≥ width is one alternative.
            ranges = np.arange(leaves + width - 1, leaves - 1, -1)
            ranges = np.append(ranges, np.minimum(np.arange(width), leaves - 1))
            choices = choices.extended(ranges[:1:-2], ranges[-2:1:-2], np.zeros(width - 1))
            tokens, starts = _rests_as_ranges(tokens, starts, ranges)
        return choices.extended(*_unions(tokens, starts, profile.counts, choices.sets))

    @property
    def sets(self) -> int:
        return self.leaves + len(self.counts)

    def extended(self, chosen: Ints, others: Ints, counts: Floats) -> "Choices":
        """These choices, followed by more."""
        if not len(self.counts):
            return Choices(self.leaves, *map(np.ascontiguousarray, (chosen, others, counts)))
        if not len(counts):
            return self
        return Choices(
            self.leaves,
            np.append(self.chosen, chosen),
            np.append(self.others, others),
            np.append(self.counts, counts),
        )


@kernel
def _rests_as_ranges(tokens: Ints, starts: Ints, ranges: Ints) -> tuple[Ints, Ints]:
    """Replaces each REST by a group of the sets in the heap `ranges` that make it up.

    After k listed alternatives of m, there are O(k log(m / k)) of them.
    """
    width = len(ranges) // 2
    listed_in = np.full(2 * width, -1)  # The last statement that listed a member of each range.
    written, new_starts = [0][:0], np.zeros(len(starts), np.int64)
    statement = 0
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            number, link = tokens[at] >> LINK_BITS, tokens[at] & LINK_MASK
            if link != REST:
                statement += link <= SKIP
                node = width + number
                while node and listed_in[node] != statement:
                    listed_in[node] = statement
                    node >>= 1
                written.append(tokens[at])
                continue
            link, first = BELOW, 0
            while first < number:
                node, span = width + first, 1
                while not node & 1 and first + 2 * span <= number:
                    if listed_in[node >> 1] == statement:
                        break
                    node, span = node >> 1, 2 * span
                if listed_in[node] != statement:
                    written.append(ranges[node] << LINK_BITS | link)
                    link = BESIDE
                first += span
        new_starts[row + 1] = len(written)
    return np.array(written), new_starts


@kernel
def _unions(tokens: Ints, starts: Ints, voters: Floats, first: int) -> tuple[Ints, Ints, Floats]:
    """The unions, numbered from `first`, of statements without a REST, each read from its end.

    A tie T of k above a set L counts, for each member i, as 1/k choices of i from T ∪ L and
    1 − 1/k choices of i from {i} ∪ L. For k ≤ 2 this is the mean over the orders of T.
    """
    room = len(tokens)
    for token in tokens:
        room += 8 * (token & LINK_MASK >= TIED)
    chosen, others, counts = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    made = np.zeros(1, np.int64)

    def union(a: int, b: int, count: float) -> int:
        if a == _EMPTY or b == _EMPTY:
            return max(a, b)
        chosen[made[0]], others[made[0]], counts[made[0]] = a, b, count
        made[0] += 1
        return int(first + made[0] - 1)

    suffixes = np.empty(len(tokens) + 1, np.int64)
    for row in range(len(voters)):
        below, end = _EMPTY, starts[row + 1]
        for start in range(end - 1, starts[row] - 1, -1):
            link = tokens[start] & LINK_MASK
            if link >= TIED:
                continue
            size = end - start
            unordered = below == _EMPTY and tokens[end - 1] & LINK_MASK == BESIDE
            if size == 1 or link == CHOICE or unordered:
                group = _EMPTY
                for at in range(start, end):
                    group = union(tokens[at] >> LINK_BITS, group, 0.0)
                below = union(group, below, voters[row])
            else:
                suffixes[size] = below
                for at in range(size - 1, -1, -1):
                    suffixes[at] = union(tokens[start + at] >> LINK_BITS, suffixes[at + 1], 0.0)
                prefix = _EMPTY
                for at in range(size):
                    member = tokens[start + at] >> LINK_BITS
                    union(member, union(prefix, suffixes[at + 1], 0.0), voters[row] / size)
                    union(member, below, voters[row] * (1 - 1 / size))
                    prefix = union(member, prefix, 0.0)
                below = suffixes[0]
            if link <= SKIP:
                below = _EMPTY
            end = start
    return chosen[: made[0]], others[: made[0]], counts[: made[0]]
