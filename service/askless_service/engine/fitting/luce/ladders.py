"""Statements as choices between sets, with the sets built from each other.

A ladder lists sets worst first, and each of them may have been chosen over all before it. One
running sum gives all its denominators, so a ranking of k costs k, and nothing is ever subtracted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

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

# Unsigned indices spare a kernel the check for negative ones.
Indices = NDArray[np.uint32]

_EMPTY = -1

# The most rungs that a group needs for each member after its first. Each of a tie takes five
# unions of two rungs, so a tie of two takes 20.
_MOST_RUNGS = 20


@dataclass(frozen=True)
class Ladders:
    """Set i < `leaves` is alternative i. Set `leaves` + n is the union of ladder n, whose rungs
    are the earlier sets `rungs[starts[n]:starts[n + 1]]`.

    The log likelihood is Σ_j counts[j] · log(w(rung j) / w(rung j and those before it)).
    """

    leaves: int
    starts: Indices
    rungs: Indices
    counts: Floats

    @classmethod
    def of(cls, profile: Profile, leaves: int) -> "Ladders":
        """Every statement as an independent observation. `leaves` may exceed the profile's size."""
        tokens, starts = profile.tokens, profile.starts
        ladders = cls(leaves, np.zeros(1, np.uint32), np.empty(0, np.uint32), np.empty(0))
        if count_links(tokens, REST, REST):
            width = 1 << int(leaves).bit_length()
            # Heap node h is the range of its children 2h and 2h + 1; h ≥ width is one alternative.
            ranges = np.arange(leaves + width - 1, leaves - 1, -1)
            ranges = np.append(ranges, np.minimum(np.arange(width), leaves - 1))
            ladders = ladders.with_pairs(ranges[:1:-2], ranges[-2:1:-2], np.zeros(width - 1))
            tokens, starts = _rests_as_ranges(tokens, starts, ranges)
        room = _room(tokens)
        bounds, rungs, counts = np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room)
        made = _build(tokens, starts, profile.counts, ladders.sets, bounds, rungs, counts)
        return ladders._followed_by(
            bounds[: made + 1], rungs[: bounds[made]], counts[: bounds[made]]
        )

    @property
    def sets(self) -> int:
        return self.leaves + len(self.starts) - 1

    @cached_property
    def used(self) -> int:
        """No set from this one on is a rung, so nobody needs its weight."""
        return max(self.leaves, int(self.rungs.max(initial=0)) + 1)

    @cached_property
    def longest(self) -> int:
        return int(np.diff(self.starts).max(initial=0))

    def with_pairs(self, chosen: Ints, others: Ints, counts: Floats) -> "Ladders":
        """These ladders and more of two rungs: `chosen[n]` over `others[n]`, `counts[n]` times."""
        if not len(counts):
            return self
        return self._followed_by(
            np.arange(0, 2 * len(counts) + 1, 2, dtype=np.uint32),
            np.column_stack([others, chosen]).astype(np.uint32).ravel(),
            np.column_stack([np.zeros(len(counts)), counts]).ravel(),
        )

    def head(self, rungs: int) -> "Ladders":
        """The first ladders, with about this many rungs."""
        starts = self.starts[: self.starts.searchsorted(np.uint32(rungs)) + 1]
        return Ladders(self.leaves, starts, self.rungs[: starts[-1]], self.counts[: starts[-1]])

    def _followed_by(self, starts: Indices, rungs: Indices, counts: Floats) -> "Ladders":
        if len(self.rungs):
            starts = np.append(self.starts[:-1], starts + len(self.rungs))
            rungs, counts = np.append(self.rungs, rungs), np.append(self.counts, counts)
        return Ladders(self.leaves, starts, rungs, counts)


@kernel
def count_links(tokens: Ints, lowest: int, highest: int) -> int:
    """How many tokens have a link in this range."""
    found = 0
    for at in range(len(tokens)):
        found += (lowest <= tokens[at] & LINK_MASK) & (tokens[at] & LINK_MASK <= highest)
    return found


@kernel
def _rests_as_ranges(tokens: Ints, starts: Ints, ranges: Ints) -> tuple[Ints, Ints]:
    """Tokens and starts with each REST replaced by a group of sets from the heap `ranges`.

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
def _room(tokens: Ints) -> int:
    """More than the rungs that `_build` writes. A last group in no order needs one a member."""
    room, last_group = len(tokens) + 1, True
    for back in range(len(tokens)):
        link = tokens[np.uint64(len(tokens) - 1 - back)] & LINK_MASK
        if link < TIED:
            last_group = link <= SKIP
        elif link == TIED or not last_group:
            room += _MOST_RUNGS
    return room


@kernel
def _build(
    tokens: Ints,
    starts: Ints,
    voters: Floats,
    first: int,
    bounds: Indices,
    rungs: Indices,
    counts: Floats,
) -> int:
    """The number of ladders written, as sets from `first` on, for statements without a REST."""
    made = length = bounds[0] = 0
    for row in range(len(voters)):
        end = starts[row + 1]
        for start in range(end - 1, starts[row] - 1, -1):
            link = tokens[np.uint64(start)] & LINK_MASK
            if link >= TIED:
                continue
            lowest = length == bounds[np.uint64(made)]
            if link == SKIP:
                pass
            elif end - start == 1:
                rungs[np.uint64(length)] = tokens[np.uint64(start)] >> LINK_BITS
                counts[np.uint64(length)] = 0.0 if lowest else voters[row]
                length += 1
            elif lowest and tokens[end - 1] & LINK_MASK == BESIDE:
                for at in range(start, end):
                    rungs[length], counts[length] = tokens[at] >> LINK_BITS, 0.0
                    length += 1
            else:
                made, length = _add_group(
                    tokens[start:end], voters[row], first, bounds, rungs, counts, made, length
                )
            if link <= SKIP and length > bounds[np.uint64(made)]:
                made += 1
                bounds[np.uint64(made)] = length
            end = start
    return made


@kernel
def _add_group(
    group: Ints,
    voters: float,
    first: int,
    bounds: Indices,
    rungs: Indices,
    counts: Floats,
    made: int,
    length: int,
) -> tuple[int, int]:
    """The new `made` and `length`, with a chosen set or a tie put above the open ladder L.

    A tie T of k counts, for each member i, as 1/k choices of i from T ∪ L and 1 − 1/k choices
    of i from {i} ∪ L. For k = 2 this is the mean over the orders of T.
    """
    below, size = _EMPTY, len(group)
    if length > bounds[made]:
        below, made = first + made, made + 1
        bounds[made] = length
    state = np.array([made, length])

    def union(chosen: int, others: int, count: float) -> int:
        if chosen == _EMPTY or others == _EMPTY:
            return max(chosen, others)
        at = state[1]
        rungs[at], rungs[at + 1], counts[at], counts[at + 1] = others, chosen, 0.0, count
        state[0], state[1] = state[0] + 1, at + 2
        bounds[state[0]] = at + 2
        return int(first + state[0] - 1)

    is_choice = group[0] & LINK_MASK == CHOICE
    suffixes = np.full(size + 1, _EMPTY if is_choice else below)
    for at in range(size - 1, -1, -1):
        suffixes[at] = union(group[at] >> LINK_BITS, suffixes[at + 1], 0.0)
    if is_choice:
        union(suffixes[0], below, voters)
        return state[0], state[1]
    prefix = _EMPTY
    for at in range(size):
        member = group[at] >> LINK_BITS
        union(member, union(prefix, suffixes[at + 1], 0.0), voters / size)
        union(member, below, voters * (1 - 1 / size))
        prefix = union(member, prefix, 0.0)
    rungs[state[1]], counts[state[1]] = suffixes[0], 0.0
    return state[0], state[1] + 1
