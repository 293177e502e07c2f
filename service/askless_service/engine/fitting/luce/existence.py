"""Whether the likelihood has a maximum, and the pseudo-comparisons that give it one.

Within a group, a maximum needs a path from loser to winner between any two members. Choices of
one alternative are enough for it where they alone supply the paths. Between the two, only a
fit can tell.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.fitting.luce.ladders import Indices, Ladders
from askless_service.engine.fitting.luce.likelihood import Likelihood

# For each alternative, how many rungs to look at first. Random pairs are strongly connected from
# about 2 ln m, or several times that where weights differ. Stopping there saves a third of a fit.
_FIRST_RUNGS = 64

_Vertices = NDArray[np.int32]  # As scipy numbers them.


@dataclass(frozen=True)
class Existence:
    """For each alternative: whether it ever wins and ever loses; the label of those it meets,
    however indirectly; whether that group surely lacks a maximum, and whether it surely has one;
    how many pseudo-wins and losses it would need; the label of its strong component; and its
    depth, which is less than that of any alternative of another component that it beats.

    A set-valued choice is no path for the last three, and `set_valued` says that there is one.
    """

    wins: Bools
    loses: Bools
    groups: Ints
    no_maximum: Bools
    has_maximum: Bools
    pseudo_counts: Floats
    components: Ints
    depths: Ints
    set_valued: bool


def examine(ladders: Ladders) -> Existence:
    """Which groups have a maximum, by Ford's condition on the strong components of the ballots.

    The last leaf must be in no choice. Where a few ballots settle all, the rest go unread.
    """
    rungs = _FIRST_RUNGS * ladders.leaves
    while 4 * rungs < len(ladders.rungs):
        found = _examine(ladders.head(rungs))
        if found.has_maximum.all() and found.groups.max() == 1:
            return found
        rungs *= 4
    return _examine(ladders)


def _examine(ladders: Ladders) -> Existence:
    """What `examine` returns, from all of these ladders.

    A strong component shares 1 / d pseudo-wins and as many losses among its members, where d counts
    the components on its group's longest path. That is too few to upset any such path.
    """
    leaves = ladders.leaves
    flows = Likelihood(ladders, None, np.zeros(leaves)).flows
    wins, loses = flows[:leaves].T > 0
    vertices, tails, heads, single = _arcs(
        ladders.starts, ladders.rungs, ladders.counts, leaves, flows
    )
    graph = _graph(vertices, tails, heads)
    strong = connected_components(graph, connection="strong")[1]
    weak = strong
    if np.any(strong[tails] != strong[heads]):
        weak = connected_components(graph, connection="weak")[1]
    groups = np.unique(weak[:leaves], return_inverse=True)[1]
    no_maximum = _is_split(groups, strong[:leaves])
    if not single.all():
        tails, heads = tails[single], heads[single]
        strong = connected_components(_graph(vertices, tails, heads), connection="strong")[1]
    has_maximum = ~_is_split(groups, strong[:leaves])
    components = strong[:leaves].astype(np.int64)
    pseudo_counts, depths = np.zeros(leaves), np.zeros(leaves, np.int64)
    if not has_maximum.all():
        sizes = np.bincount(components, minlength=vertices)
        depths, longest = (
            _depths(strong[tails], strong[heads], sizes)[components],
            np.full(leaves, 2),
        )
        np.maximum.at(longest, groups, depths)
        pseudo_counts = 1 / (longest[groups] * sizes[components])
    return Existence(
        wins,
        loses,
        groups,
        no_maximum,
        has_maximum,
        pseudo_counts,
        components,
        depths,
        not single.all(),
    )


def _graph(vertices: int, tails: _Vertices, heads: _Vertices) -> csr_array:
    """With each arc once. Building it through `coo_array` costs a small fit 4% of its time."""
    arcs = np.sort(tails.astype(np.int64) * vertices + heads)
    tails, heads = np.divmod(arcs[np.diff(arcs, prepend=-1) > 0], vertices)
    starts = tails.searchsorted(np.arange(vertices + 1))
    return csr_array((np.ones(len(heads)), heads, starts), shape=(vertices, vertices))


def _is_split(groups: Ints, components: _Vertices) -> Bools:
    """For each alternative, whether its group holds several components."""
    some = np.empty(len(groups), np.int64)
    some[groups] = components
    return np.bincount(groups, components != some[groups])[groups] > 0


def _depths(tails: _Vertices, heads: _Vertices, sizes: Ints) -> Ints:
    """The most components with members on any path from each component.

    scipy finishes, and so numbers, a component after all that it leads to.
    """
    crossing = np.flatnonzero(tails != heads)
    crossing = crossing[np.argsort(tails[crossing])]
    return _longest_paths(tails[crossing], heads[crossing], np.minimum(sizes, 1))


@kernel
def _longest_paths(tails: _Vertices, heads: _Vertices, own: Ints) -> Ints:
    depths = own.copy()
    for arc in range(len(tails)):
        depths[tails[arc]] = max(depths[tails[arc]], own[tails[arc]] + depths[heads[arc]])
    return depths


@kernel
def _arcs(
    starts: Indices, rungs: Indices, counts: Floats, leaves: int, flows: Floats
) -> tuple[int, _Vertices, _Vertices, Bools]:
    """The number of vertices, arcs that lead from every loser to its winners, and which of the
    arcs owe nothing to a choice of several.

    A set has a vertex that leads to its members if it wins, and one they lead to if it loses.
    """
    as_winner, as_loser = np.arange(len(flows)), np.arange(len(flows))
    arcs = np.empty((3, 4 * len(rungs)), np.int32)
    vertices, made = leaves, 0
    for ladder in range(len(starts) - 1):
        own, first, end = leaves + ladder, starts[ladder], starts[ladder + 1]
        if own < len(flows) and flows[own, 0] > 0:
            for at in range(first, end):
                made = _put(arcs, made, vertices, as_winner[rungs[at]], 0)
            as_winner[own], vertices = vertices, vertices + 1
        if not (counts[end - 1] > 0 or (own < len(flows) and flows[own, 1] > 0)):
            continue
        front = as_loser[rungs[first]]  # All rungs so far lead here.
        for at in range(first + 1, end):
            rung = np.int64(rungs[at])
            if counts[at] > 0:
                made = _put(arcs, made, front, as_winner[rung], int(rung < leaves))
            if counts[at] > 0 and rung < leaves:
                front = rung
            elif counts[at] == 0:  # A chosen set is always the last rung of a ladder not in use.
                if at == first + 1 or counts[at - 1] > 0:
                    made = _put(arcs, made, front, vertices, 1)
                    front, vertices = vertices, vertices + 1
                made = _put(arcs, made, as_loser[rung], front, 1)
        if own < len(flows):
            as_loser[own] = front
    return vertices, arcs[0, :made], arcs[1, :made], arcs[2, :made] > 0


@kernel
def _put(arcs: _Vertices, made: int, tail: int, head: int, single: int) -> int:
    arcs[0, made], arcs[1, made], arcs[2, made] = tail, head, single
    return made + 1
