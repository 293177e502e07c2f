"""Counts what ballots state. The work follows each ballot's length, not the poll's."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel, leaf
from askless_service.engine.evidence import BETTER, OPEN, WORSE
from askless_service.engine.profile import Profile
from askless_service.engine.voting.first_choices import FirstChoices
from askless_service.engine.voting.orders import Orders, ballot_of, joined, read, widths
from askless_service.engine.voting.rules import Reads, Rule
from askless_service.engine.voting.votes import FirstRound, Pairwise, TooLargeError, Votes

# A ballot that mentions k alternatives has k² cells. These bound a count's time and its memory.
MOST_CELLS_VISITED = 10_000_000_000
MOST_CELLS_KEPT = 300_000_000

_BATCH_CELLS = 2_000_000
# Up to this many cells, papers are copied into one batch, which hundreds of recounts read sooner.
_MOST_JOINED_CELLS = 50_000_000


def batches(profile: Profile, sizes: Ints) -> Iterator[Profile]:
    """Runs of ballots that are small enough to read at once, given each one's members."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes**2) // _BATCH_CELLS)) + 1
    for first, last in pairwise([0, *cuts.tolist(), len(profile)]):
        yield profile.take(np.arange(first, last))


def leaves_unasked(profile: Profile) -> bool:
    """Whether some elicited ballot leaves a pair open, so that a stated count would mislead."""
    elicited = profile.where(profile.elicited)
    return any(
        _incomplete(read(batch, trusting=False), profile.size).any()
        for batch in batches(elicited, check_widths(elicited))
    )


def are_incomplete(profile: Profile) -> Bools:
    """Which ballots leave a pair open, as an estimating `Count` has it."""
    parts = (read(batch, trusting=False) for batch in batches(profile, widths(profile)))
    return np.concatenate([_incomplete(orders, profile.size) for orders in parts])


def squared_net_wins(profile: Profile) -> Floats:
    """For each alternative, the sum over the voters of its (wins − losses)²."""
    squares, truncated = np.zeros(profile.size), np.zeros(profile.size + 1)
    for batch in batches(profile, check_widths(profile)):
        _add_squares(read(batch, trusting=True), squares, truncated)
    return squares + np.cumsum(truncated[::-1])[-2::-1]


def check_widths(profile: Profile) -> Ints:
    """How many members each ballot has. Raises TooLargeError if they are too many to count."""
    sizes = widths(profile)
    check_cells(int(sizes @ sizes))
    return sizes


class Count:
    """One pass over the ballots, which gathers what a rule will need.

    `wins[a, b]` is the weight that prefers a to b. If the count is `estimating`, `unasked[a, b]`
    is the weight for which the pair is open, and `incomplete` marks the ballots with such pairs.
    Where the ballots are a sample, a caller puts the whole's sums in place of these, and says how
    many voters the incomplete ones are `worth`.
    """

    worth = math.inf

    def __init__(self, rule: Rule, profile: Profile, *, estimating: bool) -> None:
        size, sizes = profile.size, check_widths(profile)
        self._rule, self.voters = rule, profile.voters
        self.wins, self.firsts, self._kept = np.zeros((size, size)), np.zeros(size), list[Orders]()
        self.unasked = np.zeros((size, size) if estimating else (0, 0))
        incomplete, truncated = [np.zeros(0, np.bool_)], np.zeros(size + 1)
        for batch in batches(profile, sizes):
            orders = read(batch, trusting=not estimating)
            _add_wins(orders, self.wins)
            if estimating:
                _deduct_settled(orders, self.unasked)
                incomplete.append(_incomplete(orders, size))
                truncated += np.bincount(orders.rests, orders.weights, size + 1)
                orders = orders._replace(weights=orders.weights * ~incomplete[-1])
            if orders.weights.any():
                self._gather(orders)
        self.incomplete = np.concatenate(incomplete)
        # A ballot whose REST number is at most a or b does not cover their pair.
        uncovered = np.cumsum(truncated[:size])
        for a, row in enumerate(self.unasked):
            row += np.maximum(uncovered, uncovered[a])
            row[a] = 0

    def _gather(self, orders: Orders) -> None:
        size = len(self.wins)
        if self._rule.reads is Reads.FIRST_ROUND:
            self.firsts += _first_choices([orders], np.ones(size, np.bool_))[:size]
        elif not self._rule.is_pairwise:
            self._kept.append(orders)
            most = min(MOST_CELLS_KEPT, MOST_CELLS_VISITED // size)
            check_cells(sum(len(kept.cells) for kept in self._kept), most, "instant runoff and STV")

    def pairwise(self) -> Votes:
        """The margins of `wins` as they now stand."""
        return Pairwise(self.wins - self.wins.T, self.voters)

    def choosers(self) -> Votes:
        """For a rule that reads first choices, all the ballots that are not `incomplete`."""
        if self._rule.reads is Reads.FIRST_ROUND:
            return FirstRound(self.firsts)
        return PartialOrders(len(self.wins), self._kept)


def check_cells(cells: int, most: int = 0, what: str = "a tally") -> None:
    if cells > (most := most or MOST_CELLS_VISITED):
        raise TooLargeError(
            f"for {what}, the squares of the ballots' lengths may add up to at most {most:,}"
        )


class PartialOrders(Votes):
    """Votes that are partial orders."""

    def __init__(self, size: int, orders: list[Orders]) -> None:
        self.size, self.voters = size, float(sum(part.weights.sum() for part in orders))
        self.entries = sum(len(part.cells) for part in orders)
        self._orders, self._counted = orders, dict[bytes, Floats]()

    @cached_property
    def margins(self) -> Floats:
        wins = np.zeros((self.size, self.size))
        for orders in self._orders:
            _add_wins(orders, wins)
        return wins - wins.T

    def first_choices(self, standing: Bools) -> Floats:
        return self._count(standing)[:-1]

    def exhausted(self, standing: Bools) -> float:
        return float(self._count(standing)[-1])

    @cached_property
    def papers(self) -> list[Orders]:
        small = len(self._orders) > 1 and self.entries <= _MOST_JOINED_CELLS
        return [joined(self._orders)] if small else self._orders

    def _count(self, standing: Bools) -> Floats:
        key = np.packbits(standing).tobytes()
        if key not in self._counted:
            self._counted[key] = _first_choices(self._orders, standing)
        return self._counted[key]


def _first_choices(parts: list[Orders], standing: Bools) -> Floats:
    """The votes, and after them the exhausted weight."""
    found = FirstChoices(standing)
    for orders in parts:
        found.add(orders)
    return np.append(found.votes(), found.exhausted)


@leaf
def _add_wins(orders: Orders, wins: Floats) -> None:
    for row, weight in enumerate(orders.weights):
        rest = orders.rests[row]
        for a in orders.members[orders.starts[row] : orders.starts[row + 1] if rest else 0]:
            for b in range(rest):
                wins[a, b] += weight
        _add_cells(orders, row, BETTER, rest > 0, wins)


@leaf
def _add_cells(orders: Orders, row: int, wanted: int, counted: bool, sums: Floats) -> None:
    """Adds a ballot's weight to its pairs with the wanted cell, less that `counted` for all."""
    members, cells = orders.members[orders.starts[row] : orders.starts[row + 1]], orders.cells
    weight, at = orders.weights[row], orders.corners[row]
    for a in members:
        own = sums[a]
        for b in members:
            # Unsigned indices spare the test for a negative one, which is half of this loop.
            own[np.uint64(b)] += weight * (int(cells[np.uint64(at)] == wanted) - int(counted))
            at += 1


@kernel
def _add_squares(orders: Orders, squares: Floats, truncated: Floats) -> None:
    """`truncated[rest]` gets the square that each unranked alternative below `rest` has."""
    for row, weight in enumerate(orders.weights):
        members, order = ballot_of(orders, row)
        rest = orders.rests[row]
        truncated[rest] += weight * len(members) ** 2
        for i, a in enumerate(members):
            net = max(rest - len(members), 0)
            for j in range(len(members)):
                net += int(order[i, j] == BETTER) - int(order[i, j] == WORSE)
            squares[a] += weight * (net**2 - len(members) ** 2 * (rest > 0))


@leaf
def _deduct_settled(orders: Orders, unasked: Floats) -> None:
    """Corrects, among the members, a count that takes a pair as open unless a REST covers it."""
    for row, rest in enumerate(orders.rests):
        _add_cells(orders, row, OPEN, rest == 0, unasked)


@kernel
def _incomplete(orders: Orders, size: int) -> Bools:
    """Which ballots leave any pair open."""
    _, starts, cells, corners, rests, _ = orders
    found = np.empty(len(rests), np.bool_)
    for row in range(len(found)):
        width = starts[row + 1] - starts[row]
        found[row] = max(rests[row], width, 1) < size
        for i in range(width):
            if found[row]:
                break
            for j in range(i):
                found[row] |= cells[corners[row] + i * width + j] == OPEN
    return found
