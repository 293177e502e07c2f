"""Ballots as partial orders, each over only the alternatives that it mentions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel, leaf
from askless_service.engine.evidence import BETTER, EQUAL, OPEN, WORSE, closure, stated_pairs
from askless_service.engine.profile import Profile
from askless_service.engine.ragged import starts_of
from askless_service.engine.statements import (
    BELOW,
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
from askless_service.engine.voting.beatpaths import beatpaths

# A pair that the voter chose to leave unordered: skipped, or left unranked at the bottom.
DECLINED = 4


class Orders(NamedTuple):
    """Ballot i has k members, `members[starts[i]:starts[i + 1]]`, and k × k cells at `corners[i]`.

    A cell says how one member stands to another: OPEN, BETTER, WORSE, EQUAL or DECLINED. On the
    diagonal, OPEN marks a member that is compared with nothing. The members beat every other
    alternative below `rests[i]`, and pairs of those others are declined.
    """

    members: Ints
    starts: Ints
    cells: Bytes
    corners: Ints
    rests: Ints
    weights: Floats


def widths(profile: Profile) -> Ints:
    """How many members each ballot has."""
    return _widths(profile.size, profile.tokens, profile.starts)


def read(profile: Profile, *, trusting: bool, whole: bool = False) -> Orders:
    """With `trusting`, fallible answers settle pairs as others do. Without, they leave them open.

    With `whole`, every ballot's members are all the alternatives, in ascending order.
    """
    sizes = np.full(len(profile), profile.size) if whole else widths(profile)
    starts, corners = starts_of(sizes), starts_of(sizes**2)
    members, cells = np.empty(starts[-1], np.int64), np.zeros(corners[-1], np.uint8)
    orders = Orders(members, starts, cells, corners, np.zeros_like(sizes), profile.counts)
    _read(orders, profile.size, profile.tokens, profile.starts, profile.fallible, trusting, whole)
    return orders


def joined(parts: Sequence[Orders]) -> Orders:
    """The ballots of all the parts, in turn."""
    members, _, cells, _, rests, weights = map(np.concatenate, zip(*parts, strict=True))
    sizes = np.concatenate([np.diff(part.starts) for part in parts])
    return Orders(members, starts_of(sizes), cells, starts_of(sizes**2), rests, weights)


def of_cells(cells: Bytes) -> Orders:
    """Ballots of one voter each, from their squares of cells over all the alternatives."""
    count, size, _ = cells.shape
    members, rows = np.tile(np.arange(size), count), np.arange(count + 1)
    rests = np.zeros(count, np.int64)
    return Orders(members, rows * size, cells.ravel(), rows * size**2, rests, np.ones(count))


@kernel
def ballot_of(orders: Orders, row: int) -> tuple[Ints, Bytes]:
    """One ballot's members, and its cells as a square."""
    members = orders.members[orders.starts[row] : orders.starts[row + 1]]
    cells = orders.cells[orders.corners[row] : orders.corners[row + 1]]
    return members, cells.reshape(len(members), len(members))


@kernel
def cutoff(order: Bytes) -> tuple[int, Bools]:
    """For a truncated ranking, its last ranked member and which are unranked. Else -1 and none.

    An alternative that was not on offer would have been ranked only if it beats that last one.
    Counting it against each of the unranked instead would give it wins that no other can get.
    """
    size = len(order)
    unranked, beaten_by = np.zeros(size, np.bool_), np.zeros(size, np.int64)
    declines = 0
    for cell in order.ravel():
        declines += cell == DECLINED
    for a in range(size if declines else 0):
        declined = beats = unknown = False
        for b in range(size):
            beaten_by[a] += order[a, b] == WORSE
            declined |= order[a, b] == DECLINED
            beats |= order[a, b] == BETTER
            unknown |= order[a, b] == OPEN and order[b, b] != OPEN
        unranked[a] = declined and beaten_by[a] > 0 and not (beats or unknown)
    last = -1
    for a in range(size if unranked.any() else 0):
        if order[a, a] != OPEN and not unranked[a] and (last < 0 or beaten_by[a] > beaten_by[last]):
            last = a
    return last, unranked


@leaf
def _is_one_ranking(ballot: Ints) -> bool:
    if len(ballot) == 0 or ballot[0] & LINK_MASK != RANKING:
        return False
    return statement_end(ballot, 0) == len(ballot)


@kernel
def _listed(ballot: Ints) -> tuple[Ints, int]:
    """A truncated ranking and its REST number, apart. Any other ballot spelt out, and zero."""
    if len(ballot) == 2 and ballot[0] & LINK_MASK == SKIP and ballot[1] & LINK_MASK == REST:
        return ballot[:0], ballot[1] >> LINK_BITS
    if not _is_one_ranking(ballot) or ballot[-1] & LINK_MASK != REST:
        return spell_out(ballot), 0
    rest = ballot[-1] >> LINK_BITS
    for token in ballot[:-1]:
        if token >> LINK_BITS >= rest:
            return spell_out(ballot), 0
    return ballot[:-1], rest


@kernel
def _widths(size: int, tokens: Ints, starts: Ints) -> Ints:
    found, last_seen = np.zeros(len(starts) - 1, np.int64), np.full(size, -1)
    for row in range(len(found)):
        for token in _listed(tokens[starts[row] : starts[row + 1]])[0]:
            found[row] += last_seen[token >> LINK_BITS] != row
            last_seen[token >> LINK_BITS] = row
    return found


@kernel
def _read(
    orders: Orders,
    size: int,
    tokens: Ints,
    starts: Ints,
    fallible: Bools,
    trusting: bool,
    whole: bool,
) -> None:
    scratch = np.full(size, -1)
    plain = _read_plain_rankings(orders, tokens, starts, fallible | whole)
    for row, done in enumerate(plain):
        if done:
            continue
        members, order = ballot_of(orders, row)
        ballot = tokens[starts[row] : starts[row + 1]]
        if whole:
            found, local = np.arange(size), spell_out(ballot)
        else:
            ballot, orders.rests[row] = _listed(ballot)
            found, local = localise(ballot, scratch)
        for at, member in enumerate(found):
            members[at] = member
        _write_statements(local, orders.rests[row] > 0, order)
        if not _is_one_ranking(local) or (
            fallible[row] and len(local) == 2 and not orders.rests[row]
        ):
            _reconcile(local, fallible[row], trusting or not fallible[row], order)


@kernel
def _read_plain_rankings(orders: Orders, tokens: Ints, starts: Ints, passed_over: Bools) -> Bools:
    """Which ballots it read: those that are one ranking without ties, whole or truncated.

    They are most ballots of a large election, and need none of the general way's allocations.
    """
    members, firsts, cells, corners, rests, _ = orders
    plain = np.zeros(len(passed_over), np.bool_)
    for row in range(len(plain)):
        start, end, length = starts[row], starts[row + 1], firsts[row + 1] - firsts[row]
        truncated = end > start and tokens[end - 1] & LINK_MASK == REST
        if passed_over[row] or end - start < 2 or length != end - start - truncated:
            continue
        rest, strict = (tokens[end - 1] >> LINK_BITS) * truncated, True
        for i in range(length):
            strict &= tokens[start + i] & LINK_MASK == (BELOW if i else RANKING)
            strict &= not truncated or tokens[start + i] >> LINK_BITS < rest
        if strict:
            plain[row], rests[row] = True, rest
            for i in range(length):
                members[firsts[row] + i], own = (
                    tokens[start + i] >> LINK_BITS,
                    corners[row] + i * length,
                )
                for j in range(length):
                    cells[own + j] = WORSE if j < i else BETTER
                cells[own + i] = EQUAL
    return plain


@leaf
def _write_statements(tokens: Ints, truncated: bool, order: Bytes) -> None:
    """Fills the cells of the pairs that appear together in a statement."""
    start = end = kind = 0
    while start < len(tokens):
        lower = group_end(tokens, start)
        if start == end:
            kind, end = tokens[start] & LINK_MASK, statement_end(tokens, start)
            if kind == CHOICE and lower - start > 1:
                start = end
                continue
        declined = kind == SKIP or (kind == RANKING and lower == end and not truncated)
        for at in range(start, lower):
            a = tokens[at] >> LINK_BITS
            if truncated:
                order[a, a] = EQUAL
            for other in range(at + 1, end):
                b = tokens[other] >> LINK_BITS
                if other >= lower:
                    order[a, b], order[b, a] = BETTER, WORSE
                    order[a, a] = order[b, b] = EQUAL
                elif tokens[other] & LINK_MASK == TIED:
                    order[a, b] = order[b, a] = order[a, a] = order[b, b] = EQUAL
                elif declined and order[a, b] == OPEN:
                    order[a, b] = order[b, a] = DECLINED
        start = lower


@kernel
def _reconcile(tokens: Ints, fallible: bool, implies: bool, order: Bytes) -> None:
    """Makes several statements one order: by beatpaths if fallible, else the later one wins."""
    size, stated = len(order), stated_pairs(tokens)
    closed = beatpaths(stated, size) if fallible else closure(stated, size)[0]
    for a in range(size):
        closed[a, a] = order[a, a]
    cells, settled = order.ravel(), closed.ravel()
    for at in range(len(cells)):
        cell, known = cells[at], settled[at]
        replaced = ((cell > OPEN) & (cell < DECLINED)) | (implies & (known != OPEN))
        cells[at] = known * (implies | (known == EQUAL)) if replaced else cell
