"""One form for all profiles that say the same, so that no fit or draw depends on their order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel, leaf
from askless_service.engine.profile import Profile
from askless_service.engine.ragged import mixed
from askless_service.engine.restating import restate
from askless_service.engine.statements import (
    BELOW,
    BESIDE,
    CHOICE,
    LINK_BITS,
    LINK_MASK,
    RANKING,
    REST,
    SKIP,
    group_end,
    statement_end,
)

# Knuth's gaps for Shell's sort: 1, 4, 13, 40 and so on.
_GAP_RATIO = 3


def canonical_order(profile: Profile, ids: Sequence[str] | None = None) -> Ints:
    """The alternatives by id, or else by number.

    Those that truncated ballots were not offered go last, so that each REST stays one token.
    """
    order = np.arange(profile.size)
    if ids is not None:
        order[:] = sorted(range(profile.size), key=ids.__getitem__)
    may_end_level = profile.links() & (1 << REST | 1 << SKIP | 1 << BESIDE) > 0
    if not may_end_level.any():
        return order
    ballots = normalised(profile.where(may_end_level))
    coverage = _coverage(profile.size, ballots.tokens, ballots.starts, ballots.counts)
    return order[np.argsort(-coverage[order], kind="stable")]


def numbering(order: Ints, size: int) -> Ints:
    """For each of `size` alternatives its position in `order`, or -1."""
    numbers = np.full(size, -1)
    numbers[order] = np.arange(len(order))
    return numbers


def canonical(profile: Profile, order: Ints) -> Profile:
    """The ballots in normal form, merged and sorted, with `order[i]` as alternative i."""
    if not np.array_equal(order, np.arange(profile.size)):
        profile = profile.renumbered(numbering(order, profile.size))
    # Rebinding frees the renumbered copy before merging makes another.
    profile = normalised(profile)
    return profile.merged()


def normalised(profile: Profile) -> Profile:
    """Each ballot in the one form of all that mean the same.

    A hard ballot is restated from its closure, and is one ranking if it amounts to one. A fallible
    one keeps every answer, in an order that depends on them alone.
    """
    tokens, starts = _as_strict_rankings(profile.tokens, profile.starts), profile.starts
    if len(tokens) == len(profile.tokens):
        return replace(profile, tokens=tokens)
    tokens = profile.tokens
    if (joint := _are_joint(tokens, starts) & ~profile.fallible).any():
        tokens, starts = restate(profile.size, tokens, starts, joint)
    tokens, starts = _tidy(tokens, starts, profile.fallible)
    return replace(profile, tokens=tokens, starts=starts)


def normal_form(tokens: Sequence[int], size: int, fallible: bool) -> list[int]:
    """As `normalised`, for one ballot."""
    normal: list[int] = normalised(Profile.of(size, [tokens], None, [fallible])).tokens.tolist()
    return normal


@kernel
def _coverage(size: int, tokens: Ints, starts: Ints, counts: Floats) -> Floats:
    """For each alternative, the length of the unranked ends of all ballots that offered it."""
    coverage, rests = np.zeros(size), np.zeros(size + 1)
    for row, count in enumerate(counts):
        ballot, end = tokens[starts[row] : starts[row + 1]], 1
        if not len(ballot) or ballot[0] & LINK_MASK == CHOICE:
            continue
        if statement_end(ballot, 0) < len(ballot):
            continue
        if ballot[-1] & LINK_MASK == REST:
            offered = ballot[-1] >> LINK_BITS
            listed = 0 if ballot[0] & LINK_MASK == SKIP else len(ballot) - 1
            rests[offered] += count * (offered - listed)
        while ballot[-end] & LINK_MASK == BESIDE:
            end += 1
        for token in ballot[: len(ballot) * (end > 1)]:
            coverage[token >> LINK_BITS] += count * end
    for alternative in range(size - 1, -1, -1):
        rests[alternative] += rests[alternative + 1]
        coverage[alternative] += rests[alternative + 1]
    return coverage


@kernel
def _as_strict_rankings(tokens: Ints, starts: Ints) -> Ints:
    """The normal form of the leading ballots that each just order some alternatives."""
    found = np.empty_like(tokens)
    for row in range(len(starts) - 1):
        first, end = starts[row], starts[row + 1]
        if end == first:
            continue
        kind = tokens[first] & LINK_MASK
        plain = (kind == RANKING and end > first + 1) or (kind == CHOICE and end == first + 2)
        found[first] = tokens[first] - kind + RANKING
        for at in range(first + 1, end):
            found[at] = tokens[at]
            plain &= tokens[at] & LINK_MASK == BELOW
        if not plain:
            return found[:first]
    return found


@kernel
def _are_joint(tokens: Ints, starts: Ints) -> Bools:
    """Which ballots are more than one plain ranking or choice."""
    found = np.zeros(len(starts) - 1, np.bool_)
    for row in range(len(found)):
        for at in range(starts[row] + 1, starts[row + 1]):
            before, link = tokens[at - 1] & LINK_MASK, tokens[at] & LINK_MASK
            found[row] |= link <= SKIP or (before == BESIDE and link != BESIDE)
    return found


@kernel
def _tidy(tokens: Ints, starts: Ints, fallible: Bools) -> tuple[Ints, Ints]:
    """Tidies each statement, and sorts each ballot's by their hashes. Hard repeats are dropped."""
    longest = 0
    for row in range(len(fallible)):
        longest = max(longest, starts[row + 1] - starts[row])
    found, new_starts = np.empty_like(tokens), np.zeros_like(starts)
    ballot, keys, ends = np.empty((3, longest), np.int64)
    for row in range(len(fallible)):
        length, first = starts[row + 1] - starts[row], new_starts[row]
        for at in range(length):
            ballot[at] = tokens[starts[row] + at]
        own, bits, count, start = ballot[:length], 1, 0, 0
        while length >> bits:
            bits += 1
        while start < length:
            end = statement_end(own, start)
            ends[start], hashed = _tidy_statement(ballot, start, end, end - start == length), 0
            for at in range(start, ends[start]):
                hashed = mixed(hashed, ballot[at])
            # A key is the top of a statement's hash, over where the statement starts.
            keys[count] = hashed >> bits << bits | start
            count, start = count + (ends[start] > start), end
        _sort(keys, 0, count)
        end = first
        for at in range(count):
            if fallible[row] or not at or keys[at] >> bits != keys[at - 1] >> bits:
                start = keys[at] & (1 << bits) - 1
                for source in range(start, ends[start]):
                    found[end], end = ballot[source], end + 1
        if 0 < end - first < length and statement_end(found[:end], first) == end:
            end = _tidy_statement(found, first, end, True)
        new_starts[row + 1] = end
    return found[: new_starts[-1]], new_starts


@leaf
def _sort(values: Ints, start: int, end: int) -> None:
    """Sorts a stretch in place by Shell's method, as numba's own sort allocates."""
    gap = 1
    while _GAP_RATIO * gap < (end - start) // 2:
        gap = _GAP_RATIO * gap + 1
    while gap:
        for last in range(start + gap, end):
            value, at = values[last], last
            while at >= start + gap and values[at - gap] > value:
                values[at], at = values[at - gap], at - gap
            values[at] = value
        gap //= _GAP_RATIO


@leaf
def _tidy_statement(tokens: Ints, start: int, end: int, alone: bool) -> int:
    """Rewrites a statement in place, and returns its new end: its start if it says nothing.

    Groups are sorted, a choice between two is a ranking, and an unranked end is a REST wherever
    one can stand for it and for more than one alternative.
    """
    kind = tokens[start] & LINK_MASK
    if tokens[end - 1] & LINK_MASK == REST:
        offered = tokens[end - 1] >> LINK_BITS
        if kind == SKIP:
            return end if offered > 1 else start
        left, total = offered, offered * (offered - 1) // 2
        for at in range(start, end - 1):
            if tokens[at] >> LINK_BITS < offered:
                left, total = left - 1, total - (tokens[at] >> LINK_BITS)
        if left < 2:
            tokens[end - 1], end = total << LINK_BITS | BELOW, end - 1 + left
    group = after = start
    highest = 0
    while after < end:
        group, after = after, group_end(tokens[:end], after)
        if after > group + 1:
            first, others = tokens[group] & LINK_MASK, tokens[group + 1] & LINK_MASK
            tokens[group] += others - first
            _sort(tokens, group, after)
            tokens[group] += first - others
        highest = max(highest, tokens[after - 1] >> LINK_BITS)
    length, is_one_group = end - start, group == start
    if length < 2 or (kind == CHOICE and is_one_group):
        return start
    if length == 2 and kind == CHOICE:
        tokens[start] += RANKING - CHOICE
    if tokens[end - 1] & LINK_MASK != BESIDE or kind == CHOICE:
        return end
    if is_one_group:
        tokens[start] += SKIP - kind
    if highest + 1 > length or (is_one_group and not alone):
        return end
    tokens[group + is_one_group] = length << LINK_BITS | REST
    return group + is_one_group + 1
