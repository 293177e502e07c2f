"""Kemeny rankings: those that agree with the most pairwise wins.

Only the margins `wins[a, b] − wins[b, a]` matter. A ranking's score is the sum of the margins of
the pairs as it orders them.
"""

from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.voting.linear_ordering import Budget, best_order

# The simplex iterations for one ranking, and as many again for its ties. They take about 4 s on 45
# alternatives and 9 s on 60. Ballots with any consensus need a small part of them.
ITERATIONS = 50_000

# The largest majority components given to the subset DP, whose table doubles with each alternative,
# and to branch and cut, whose constraints grow as the cube.
_MOST_FOR_SUBSETS, _MOST_FOR_PROGRAM = 20, 60
# Local search nearly always settles within ten sweeps. This only bounds the worst case.
_LOCAL_SEARCH_SWEEPS = 40
# Margins are scaled so that the largest count of wins is _SCALE. Scores within _ROUNDING are equal.
# _NUDGE is far above that and the solver's tolerance, and far below any real difference.
_SCALE, _ROUNDING, _NUDGE = 1e5, 1e-6, 1e-4
# The most further rankings solved for, once to find the tiers and once to find the winners.
_MOST_PROBES = 20


@dataclass(frozen=True)
class Consensus:
    """One Kemeny ranking, and where the others differ from it.

    `tiers` is the finest split of `ranking` that every optimal ranking respects, and `winners` come
    first in at least one. Unless `exact`, a better ranking or further ties may exist.
    """

    ranking: Ints
    tiers: list[list[int]]
    winners: list[int]
    exact: bool


def kemeny(wins: Floats, *, iterations: int = ITERATIONS) -> tuple[Ints, bool]:
    """A Kemeny ranking, best first, and whether it is proved optimal.

    `wins[a, b]` is the weight of voters who put a above b. `iterations` bounds branch and cut.
    """
    return _solve(_margins(wins), Budget(iterations))


def consensus(wins: Floats, *, iterations: int = ITERATIONS) -> Consensus:
    """A Kemeny ranking with its ties. The searches for other optima share `iterations` more."""
    margins = _margins(wins)
    ranking, exact = _solve(margins, Budget(iterations))
    budget = Budget(iterations)
    margins = margins[np.ix_(ranking, ranking)]
    cuts, exact = _firm_cuts(margins, budget, exact)
    tiers = np.split(ranking, np.flatnonzero(cuts) + 1)
    top = len(tiers[0])
    winners, exact = _winners(margins[:top, :top], budget, exact)
    return Consensus(ranking, [tier.tolist() for tier in tiers], ranking[winners].tolist(), exact)


def _margins(wins: Floats) -> Floats:
    margins = np.subtract(wins, wins.T, dtype=np.float64)
    margins *= _SCALE / (wins.max(initial=0) or 1)
    margins[(margins > -_ROUNDING) & (margins < _ROUNDING)] = 0
    return margins


def _solve(margins: Floats, budget: Budget) -> tuple[Ints, bool]:
    """Ranks each majority component alone: no majority runs from a later one to an earlier."""
    # Starting from Borda's order breaks ties sensibly and gives the local search its start.
    borda = np.argsort(-margins.sum(axis=1), kind="stable")
    labels = _components(margins > 0, borda)
    ranking = borda[np.argsort(labels[borda], kind="stable")]
    sizes = np.bincount(labels)
    proved = True
    for size, end in zip(sizes.tolist(), np.cumsum(sizes).tolist(), strict=True):
        if size == 1:
            continue
        members = ranking[end - size : end]
        within = margins[np.ix_(members, members)]
        if size <= _MOST_FOR_SUBSETS:
            best = _by_subsets(within)
        else:
            best, optimum = _by_local_search(within), None
            if size <= _MOST_FOR_PROGRAM and budget.iterations > 0:
                optimum = best_order(within, best, _NUDGE / 10, budget)
            best, proved = (best, False) if optimum is None else (optimum, proved)
        ranking[end - size : end] = members[best]
    return ranking, proved


def _rival(margins: Floats, favoured: Bools, budget: Budget) -> Ints | None:
    """Given that 0, 1, 2, … is optimal, the optimum with most `favoured` pairs, if it is proved."""
    ranking, proved = _solve(margins + _NUDGE * favoured - _NUDGE * favoured.T, budget)
    places = np.argsort(ranking)
    loss = margins[np.triu(places[:, None] > places)].sum()
    return ranking if proved and loss <= _ROUNDING else None


def _firm_cuts(margins: Floats, budget: Budget, exact: bool) -> tuple[Bools, bool]:
    """After which places of the optimal ranking 0, 1, 2, … every optimum has the same prefix."""
    cuts = np.diagonal(margins, 1) > 0
    for _ in range(_MOST_PROBES if exact else 0):
        tier = np.concatenate(([0], np.cumsum(cuts)))
        rival = _rival(margins, tier[:, None] > tier, budget)
        if rival is None:
            break
        kept = cuts & (np.maximum.accumulate(rival) == np.arange(len(rival)))[:-1]
        if np.array_equal(kept, cuts):
            return cuts, True
        cuts = kept
    return cuts, False


def _winners(margins: Floats, budget: Budget, exact: bool) -> tuple[Ints, bool]:
    """Which alternatives come first in some optimum, given that 0, 1, 2, … is one."""
    # A winner if it rises to the top for free; none if it would gain by sinking from there.
    wins = np.tril(margins).sum(axis=1) >= -_ROUNDING
    doubtful = np.flatnonzero(~wins & (margins.sum(axis=1) >= -_ROUNDING))
    for candidate in doubtful[: _MOST_PROBES if exact else 0]:
        favoured = np.zeros(margins.shape, np.bool_)
        favoured[candidate] = True
        rival = _rival(margins, favoured, budget)
        if rival is None:
            return np.flatnonzero(wins), False
        wins[rival[0]] = True
    return np.flatnonzero(wins), exact and len(doubtful) <= _MOST_PROBES


@kernel
def _components(beats: Bools, preferred: Ints) -> Ints:
    """Numbers the strong components so that none beats an earlier one (Kosaraju's algorithm).

    scipy's `connected_components` promises no order, and its 85 µs on ten alternatives, against
    1.4 µs here, would be paid several times in each of hundreds of recounts.
    """
    size = len(beats)
    stack, finished = np.empty(size, np.int64), np.empty(size, np.int64)
    tried, labels = np.zeros(size, np.int64), np.full(size, -1)
    done = 0
    for root in preferred:
        stack[0], depth = root, int(tried[root] == 0)
        while depth:
            node = stack[depth - 1]
            if tried[node] == size:
                finished[done] = node
                done, depth = done + 1, depth - 1
                continue
            other = preferred[tried[node]]
            tried[node] += 1
            if tried[other] == 0 and beats[other, node]:
                stack[depth] = other
                depth += 1
    label = size
    for at in range(size - 1, -1, -1):
        if labels[finished[at]] >= 0:
            continue
        label -= 1
        stack[0], labels[finished[at]], depth = finished[at], label, 1
        while depth:
            depth -= 1
            node = stack[depth]
            for other in range(size):
                if labels[other] < 0 and beats[node, other]:
                    stack[depth], labels[other] = other, label
                    depth += 1
    for node in range(size):
        labels[node] -= label
    return labels


@kernel
def _by_subsets(margins: Floats) -> Ints:
    """An optimum, from the best score of each set of alternatives as the top of the ranking.

    Most sets are never reached: in an optimum, nothing gains by moving to either end.
    """
    size = len(margins)
    scores, lasts = np.full(1 << size, -np.inf), np.empty(1 << size, np.int8)
    scores[0] = 0.0
    for top in range(1 << size):
        if scores[top] == -np.inf:
            continue
        for new in range(size):
            if top >> new & 1:
                continue
            over_top = over_rest = 0.0
            for other in range(size):
                inside = top >> other & 1
                over_top += margins[new, other] * inside
                over_rest += margins[new, other] * (1 - inside)
            grown, score = top | 1 << new, scores[top] + over_rest
            if max(over_top, -over_rest) <= _ROUNDING and score > scores[grown]:
                scores[grown], lasts[grown] = score, new
    ranking, top = np.empty(size, np.int64), (1 << size) - 1
    for place in range(size - 1, -1, -1):
        ranking[place] = lasts[top]
        top ^= 1 << ranking[place]
    return ranking


@kernel
def _by_local_search(margins: Floats) -> Ints:
    """Moves one alternative at a time to its best place, until none gains or the sweeps run out."""
    size = len(margins)
    ranking = np.arange(size)
    for _ in range(_LOCAL_SEARCH_SWEEPS):
        moved = False
        for mover in range(size):
            # `score` is the mover's, as it sinks from the top past each of the others.
            score = best_score = own_score = 0.0
            passed = best = own = 0
            for other in ranking:
                if other == mover:
                    own, own_score = passed, score
                    continue
                score -= margins[mover, other]
                passed += 1
                if score > best_score:
                    best, best_score = passed, score
            if best_score > own_score + _ROUNDING:
                step = 1 if best > own else -1
                for place in range(own, best, step):
                    ranking[place] = ranking[place + step]
                ranking[best], moved = mover, True
        if not moved:
            break
    return ranking
