"""The likelihood of a partial order: the sum over all rankings that extend it.

A ranking is a path through states, each the set of alternatives not yet drawn. Paths that meet
share a state, so the sum is a dynamic program, and exact while no level has too many states.
A wider level is thinned at random and the survivors weighted up, which leaves the sum unbiased.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.fitting.luce.ladders import Ladders
from askless_service.engine.fitting.luce.partial_orders import PartialOrder

# A level keeps its share of this many states in all, within the two bounds. The total bounds the
# time of a pass. The widest level holds any order of 12 alternatives exactly, as C(12, 6) = 924.
_STATES, _NARROWEST, _WIDEST = 200_000, 8, 1024

# Weights only guide the thinning, so the lowest may be raised to keep them in range.
_LOWEST_LOG_WEIGHT = -200.0


@dataclass(frozen=True)
class Lattice:
    """Step e draws `drawn[e]` from the set `sources[e]` and leaves `targets[e]`. The steps are the
    last ladders of their `Ladders`.

    A path is worth the product of its steps' probabilities and `factors`. The log likelihood is
    `constant` + Σ_k voters[k] · log(the worth of all paths from the set `roots[k]`).
    """

    drawn: Ints
    targets: Ints
    sources: Ints
    factors: Floats
    roots: Ints
    voters: Floats
    constant: float
    exact: bool

    def expect(self, ladders: Ladders, shares: Floats) -> tuple[Floats, float]:
        """All rungs' expected counts and the log likelihood, from each step's probability."""
        counts, (worths, uses) = ladders.counts.copy(), np.zeros((2, ladders.sets))
        worths[: ladders.leaves], uses[self.roots] = 1.0, self.voters
        expected = counts[1 - 2 * len(shares) :: 2]
        _walk(self.sources, self.targets, shares * self.factors, worths, uses, expected)
        return counts, self.constant + float(self.voters @ np.log(worths[self.roots]))


def unfold(
    ladders: Ladders, orders: list[PartialOrder], log_weights: Floats, seed: int
) -> tuple[Ladders, Lattice]:
    """`ladders` with the orders' steps, and their lattice, thinned as `log_weights` suggest."""
    rng = np.random.default_rng(seed)
    keys = rng.integers(1 << 62, size=ladders.leaves)
    levels = sum(len(order.members) for order in orders)
    width = min(max(_STATES // levels, _NARROWEST), _WIDEST)
    pieces, roots = [], []
    sets, constant, exact = ladders.sets, 0.0, True
    for order in orders:
        own = log_weights[order.members]
        weights = np.exp(np.maximum(own - own.max(), _LOWEST_LOG_WEIGHT))
        hooks = weights + order.above @ weights
        steps, factors, log_scale, whole = _descend(
            order.above, weights, hooks, keys[order.members], width, rng.random(len(own))
        )
        *piece, kept = _name_states(steps, order.members, sets)
        pieces.append((*piece, factors[kept]))
        roots.append(piece[2][-1])
        sets += len(kept)
        constant += order.count * (log_scale + np.log(weights / hooks).sum())
        exact &= whole
    drawn, targets, sources, factors = map(np.concatenate, zip(*pieces, strict=True))
    pieces.clear()
    voters = np.array([order.count for order in orders])
    lattice = Lattice(drawn, targets, sources, factors, np.array(roots), voters, constant, exact)
    return ladders.with_pairs(drawn, targets, np.zeros(len(drawn))), lattice


@kernel
def _descend(
    above: Bools, weights: Floats, hooks: Floats, keys: Ints, width: int, offsets: Floats
) -> tuple[Ints, Floats, float, bool]:
    """Steps (state, member drawn, next state) level by level, their factors, the log of the scale
    taken out of the factors, and whether no state was dropped.

    A state's mass is the chance of reaching it times Π w_i / hooks[i] over its members, where a
    hook is the weight of i and all below. That is the chance of going on to satisfy the order
    if it is a forest, and a good guess otherwise. States are told apart by sums of random `keys`.
    """
    size = len(weights)
    blockers = np.zeros((1, size), np.int16)  # Undrawn members above each member; -1 once drawn.
    for a in range(size):
        for b in range(size):
            blockers[0, b] += above[a, b]
    masses, names = np.ones(1), np.zeros(1, np.int64)
    steps, factors = [0][:0], [0.0][:0]
    base, states, log_scale, whole = 0, 1, 0.0, True
    for level in range(size):
        moves, reached = _moves(blockers[:states], masses, names, weights, hooks, keys)
        total = reached.sum()
        chances = _chances(reached, width)
        whole &= len(reached) <= width
        if level < size - 1:  # The last draw is certain, and becomes no ladder.
            log_scale += np.log(total)
        next_blockers = np.empty((width + 1, size), np.int16)
        masses, next_names = np.empty(width + 1), np.empty(width + 1, np.int64)
        places = np.full(len(reached), -1)
        kept, met, credit = 0, 0, offsets[level]
        for move in range(len(moves)):
            state, drawn, target = moves[move, 0], moves[move, 1], moves[move, 2]
            if target == met:  # Systematic sampling, as each target is first met.
                met += 1
                credit += chances[target]
                if credit >= 1:
                    credit -= 1
                    for b in range(size):
                        next_blockers[kept, b] = blockers[state, b] - above[drawn, b]
                    next_blockers[kept, drawn] = -1
                    masses[kept] = reached[target] / total / chances[target]
                    next_names[kept], places[target] = names[state] ^ keys[drawn], kept
                    kept += 1
            if places[target] >= 0:
                for entry in (base + state, drawn, base + states + places[target]):
                    steps.append(entry)
                factors.append(hooks[drawn] / weights[drawn] / total / chances[target])
        blockers, names, base, states = next_blockers, next_names, base + states, kept
    return np.array(steps).reshape(-1, 3), np.array(factors), log_scale, whole


@kernel
def _moves(
    blockers: NDArray[np.int16],
    masses: Floats,
    names: Ints,
    weights: Floats,
    hooks: Floats,
    keys: Ints,
) -> tuple[Ints, Floats]:
    """Rows (state, member drawn, target) for every draw allowed, and the mass of each target."""
    room = 0
    for blocked in blockers.ravel():
        room += blocked == 0
    moves, reached = np.empty((room, 3), np.int64), np.zeros(room)
    slots, slot_names = np.full(2 * room, -1), np.empty(2 * room, np.int64)
    move = targets = 0
    for state in range(len(blockers)):
        remaining = 0.0
        for member in range(len(weights)):
            remaining += weights[member] * (blockers[state, member] >= 0)
        for member in range(len(weights)):
            if blockers[state, member] == 0:
                name = names[state] ^ keys[member]
                slot = name % len(slots)
                while slots[slot] >= 0 and slot_names[slot] != name:
                    slot = (slot + 1) % len(slots)
                if slots[slot] < 0:
                    slots[slot], slot_names[slot] = targets, name
                    targets += 1
                reached[slots[slot]] += masses[state] * hooks[member] / remaining
                moves[move, 0], moves[move, 1], moves[move, 2] = state, member, slots[slot]
                move += 1
    return moves, reached[:targets]


@kernel
def _chances(masses: Floats, width: int) -> Floats:
    """min(1, mass / bar) for each state, with the bar set so that they add up to `width`."""
    chances = np.ones(len(masses))
    bar, sure = np.inf, -1
    while len(masses) > width:
        heavy, light = 0, 0.0
        for mass in masses:
            heavy += mass >= bar
            light += mass * (mass < bar)
        if heavy <= sure or heavy >= width or light == 0:
            for state in range(len(masses)):
                chances[state] = min(1.0, masses[state] / bar)
            break
        bar, sure = light / (width - heavy), heavy
    return chances


@kernel
def _name_states(steps: Ints, members: Ints, first: int) -> tuple[Ints, Ints, Ints, Ints]:
    """The drawn, target and source sets and the row of each step that leads on to the end.

    They come last step first, and a state is named after the first ladder that spells it.
    """
    last = steps[-1, 2]
    sets, found = np.full(last + 1, -1), np.empty((4, len(steps)), np.int64)
    made = 0
    for row in range(len(steps) - 1, -1, -1):
        state, drawn, target = steps[row, 0], members[steps[row, 1]], steps[row, 2]
        if target == last:
            sets[state] = drawn
        elif sets[target] >= 0:
            if sets[state] < 0:
                sets[state] = first + made
            found[0, made], found[1, made] = drawn, sets[target]
            found[2, made], found[3, made] = sets[state], row
            made += 1
    return found[0, :made], found[1, :made], found[2, :made], found[3, :made]


@kernel
def _walk(
    sources: Ints, targets: Ints, odds: Floats, worths: Floats, uses: Floats, counts: Floats
) -> None:
    """Adds up the worth of all paths from each state, then sends the roots' voters down them."""
    for step in range(len(odds)):
        worths[sources[step]] += odds[step] * worths[targets[step]]
    for step in range(len(odds) - 1, -1, -1):
        source, target = sources[step], targets[step]
        counts[step] = uses[source] * odds[step] * worths[target] / max(worths[source], 1e-300)
        uses[target] += counts[step]
