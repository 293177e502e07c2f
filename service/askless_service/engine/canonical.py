"""One form for all profiles that say the same, so that no fit or draw depends on their order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel
from askless_service.engine.evidence import BETTER, EQUAL, OPEN, closure, covers, stated_pairs
from askless_service.engine.profile import Profile
from askless_service.engine.ragged import mixed, put
from askless_service.engine.statements import (
    BELOW,
    BESIDE,
    CHOICE,
    LINK_BITS,
    LINK_MASK,
    RANKING,
    REST,
    SKIP,
    TIED,
    group_end,
    localise,
    spell_out,
    statement_end,
)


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
        tokens, starts = _restate(profile.size, tokens, starts, joint)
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
def _restate(size: int, tokens: Ints, starts: Ints, joint: Bools) -> tuple[Ints, Ints]:
    found, new_starts, scratch = np.empty_like(tokens), np.zeros_like(starts), np.full(size, -1)
    for row in range(len(joint)):
        ballot = tokens[starts[row] : starts[row + 1]]
        if joint[row]:
            members, local = localise(spell_out(ballot), scratch)
            ballot = _from_closure(local, len(members))
            for at, token in enumerate(ballot):
                ballot[at] = members[token >> LINK_BITS] << LINK_BITS | token & LINK_MASK
        found = put(found, new_starts[row], ballot)
        new_starts[row + 1] = new_starts[row] + len(ballot)
    return found[: new_starts[-1]], new_starts


@kernel
def _say(said: list[int], members: Bools, first: int, others: int) -> int:
    """Appends the members as one group, and returns how many they are."""
    count = 0
    for member in range(len(members)):
        if members[member]:
            said.append(member << LINK_BITS | (others if count else first))
            count += 1
    return count


@kernel
def _from_closure(tokens: Ints, size: int) -> Ints:
    """The top of the ranking as far as it is established, then the rest of the Hasse diagram."""
    stated = stated_pairs(tokens)
    order, said = closure(stated, size)[0], [0][:0]
    no_better, loose, left = np.zeros(size, np.int64), np.zeros(size, np.bool_), 0
    for a in range(size):
        for b in range(size):
            no_better[a] += order[a, b] & BETTER
            loose[a] |= a != b and order[a, b] != OPEN
        left += loose[a]
    while left:
        tier = loose & (no_better == left)
        if not tier.any():
            break
        left -= _say(said, tier, BELOW if said else RANKING, TIED)
        loose &= ~tier
    level = len(said) > 0 and left > 0 and not (loose & (no_better > 1)).any()
    others, truncated = _unordered(tokens, order, loose, left if level else -1)
    if truncated:
        _say(said, loose, BELOW, BESIDE)
    else:
        rows, last = covers(stated, order), -1
        for row in range(len(rows)):
            better, worse = rows[row, 0], rows[row, 1]
            if loose[worse]:
                if better != last:
                    said.append(better << LINK_BITS | CHOICE)
                said.append(worse << LINK_BITS | (BESIDE if better == last else BELOW))
                last = better
        for a in range(size):
            if loose[a] and np.argmax(order[a] == EQUAL) == a:
                _say(said, order[a] == EQUAL, RANKING, TIED)
    return np.array(said + others)


@kernel
def _unordered(tokens: Ints, order: Bytes, loose: Bools, left: int) -> tuple[list[int], bool]:
    """What the closure does not hold: choices of several, and groups left unordered, as skips.

    If one such group has all the `left` loose alternatives, it is instead reported as the end of
    a truncated ranking.
    """
    said, truncated, start = [0][:0], False, 0
    while start < len(tokens):
        end, kind = statement_end(tokens, start), tokens[start] & LINK_MASK
        if kind == CHOICE and group_end(tokens, start) > start + 1:
            said.extend(tokens[start:end])
        while group_end(tokens, start) < end:
            start = group_end(tokens, start)
        if kind != CHOICE and tokens[end - 1] & LINK_MASK == BESIDE:
            skipped = np.zeros(len(order), np.bool_)
            for a in tokens[start:end]:
                for b in tokens[start:end]:
                    skipped[a >> LINK_BITS] |= order[a >> LINK_BITS, b >> LINK_BITS] == OPEN
            if left > 0 and not (skipped ^ loose).any():
                truncated = True
            else:
                _say(said, skipped, SKIP, BESIDE)
        start = end
    return said, truncated


@kernel
def _tidy(tokens: Ints, starts: Ints, fallible: Bools) -> tuple[Ints, Ints]:
    """Tidies each statement, and sorts each ballot's by their hashes. Hard repeats are dropped."""
    tokens, new_starts, length = tokens.copy(), np.zeros_like(starts), 0
    for row in range(len(fallible)):
        ballot = tokens[starts[row] : starts[row + 1]]
        if len(ballot) and statement_end(ballot, 0) < len(ballot):
            ballot = _sorted(ballot, fallible[row])
        if len(ballot) and statement_end(ballot, 0) == len(ballot):
            ballot = ballot[: _tidy_statement(ballot, True)]
        for token in ballot:
            tokens[length], length = token, length + 1
        new_starts[row + 1] = length
    return tokens[:length], new_starts


@kernel
def _sorted(ballot: Ints, repeats: bool) -> Ints:
    """A ballot's statements, tidied in place and then copied out in the order of their hashes."""
    keys, lengths, count, start = np.empty_like(ballot), np.empty_like(ballot), 0, 0
    # A key is the top of a statement's hash, over where the statement starts.
    bits = int(np.log2(len(ballot))) + 1
    while start < len(ballot):
        end = statement_end(ballot, start)
        lengths[start] = _tidy_statement(ballot[start:end], False)
        hashed = 0
        for at in range(start, start + lengths[start]):
            hashed = mixed(hashed, ballot[at])
        keys[count] = hashed >> bits << bits | start
        count, start = count + 1, end
    keys[:count].sort()
    found, length = np.empty_like(ballot), 0
    for at in range(count):
        if repeats or not at or keys[at] >> bits != keys[at - 1] >> bits:
            start = keys[at] & (1 << bits) - 1
            put(found, length, ballot[start : start + lengths[start]])
            length += lengths[start]
    return found[:length]


@kernel
def _tidy_statement(tokens: Ints, alone: bool) -> int:
    """Rewrites a statement in place, and returns its new length: zero if it says nothing.

    Groups are sorted, a choice between two is a ranking, and an unranked end is a REST wherever
    one can stand for it and for more than one alternative.
    """
    length, kind = len(tokens), tokens[0] & LINK_MASK
    if tokens[-1] & LINK_MASK == REST:
        offered = tokens[-1] >> LINK_BITS
        if kind == SKIP:
            return length if offered > 1 else 0
        left, total = offered, offered * (offered - 1) // 2
        for token in tokens[:-1]:
            if token >> LINK_BITS < offered:
                left, total = left - 1, total - (token >> LINK_BITS)
        if left < 2:
            tokens[-1], length = total << LINK_BITS | BELOW, length - 1 + left
    start = last = highest = 0
    while start < length:
        last, start = start, group_end(tokens, start)
        if start > last + 1:
            first, others = tokens[last] & LINK_MASK, tokens[last + 1] & LINK_MASK
            tokens[last] += others - first
            tokens[last:start].sort()
            tokens[last] += first - others
        highest = max(highest, tokens[start - 1] >> LINK_BITS)
    if length < 2 or (kind == CHOICE and not last):
        return 0
    if length == 2 and kind == CHOICE:
        tokens[0] += RANKING - CHOICE
    if tokens[length - 1] & LINK_MASK != BESIDE or kind == CHOICE:
        return length
    if not last:
        tokens[0] += SKIP - kind
    if highest + 1 > length or not (last or alone):
        return length
    tokens[max(last, 1)] = length << LINK_BITS | REST
    return max(last, 1) + 1
