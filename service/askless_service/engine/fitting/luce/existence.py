"""Whether the likelihood has a maximum, and the imaginary comparisons that give it one.

Within a group, a maximum needs a path from loser to winner between any two members. Choices of
one alternative are enough for it where they alone supply the paths. Between the two, only a
fit can tell.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from askless_service.engine.arrays import Bools, Floats, Ints, kernel
from askless_service.engine.fitting.luce.choices import Choices
from askless_service.engine.fitting.luce.likelihood import Likelihood


@dataclass(frozen=True)
class Existence:
    """For each alternative: whether it ever wins and ever loses; the label of those it meets,
    however indirectly; whether that group surely lacks a maximum, and whether it surely has one;
    and how many imaginary wins and losses it would need.
    """

    wins: Bools
    loses: Bools
    groups: Ints
    lacking: Bools
    certain: Bools
    imaginary: Floats


def examine(choices: Choices) -> Existence:
    """A strong component shares 1 / d imaginary wins and as many losses among its members, where d
    counts the components on its group's longest path. That is too few to upset any such path.
    """
    leaves = choices.leaves
    flows = Likelihood(choices, None, np.zeros(leaves)).flows
    wins, loses = flows[:leaves].T > 0
    vertices, tails, heads, single = _arcs(choices.chosen, choices.others, choices.counts, flows)
    graph = _graph(vertices, tails, heads)
    strong = connected_components(graph, connection="strong")[1]
    groups = strong[:leaves]
    if np.any(strong[tails] != strong[heads]):
        groups = connected_components(graph, connection="weak")[1][:leaves]
    groups = np.unique(groups, return_inverse=True)[1]
    lacking = _is_split(groups, strong[:leaves])
    if not single.all():
        tails, heads = tails[single], heads[single]
        strong = connected_components(_graph(vertices, tails, heads), connection="strong")[1]
    certain = ~_is_split(groups, strong[:leaves])
    imaginary = np.zeros(leaves)
    if not certain.all():
        sizes = np.bincount(strong[:leaves], minlength=vertices)
        depths = np.full(leaves, 2)
        np.maximum.at(depths, groups, _depths(strong[tails], strong[heads], sizes)[strong[:leaves]])
        imaginary = 1 / (depths[groups] * sizes[strong[:leaves]])
    return Existence(wins, loses, groups, lacking, certain, imaginary)


def _graph(vertices: int, tails: Ints, heads: Ints) -> coo_array:
    return coo_array((np.ones(len(tails)), (tails, heads)), shape=(vertices, vertices)).tocsr()


def _is_split(groups: Ints, components: Ints) -> Bools:
    """For each alternative, whether its group holds several components."""
    some = np.empty(len(groups), np.int64)
    some[groups] = components
    return np.bincount(groups, components != some[groups])[groups] > 0


def _depths(tails: Ints, heads: Ints, sizes: Ints) -> Ints:
    """The most components with members on any path from each component.

    scipy finishes, and so numbers, a component after all that it leads to.
    """
    crossing = np.flatnonzero(tails != heads)
    crossing = crossing[np.argsort(tails[crossing])]
    return _lengthen(tails[crossing], heads[crossing], np.minimum(sizes, 1))


@kernel
def _lengthen(tails: Ints, heads: Ints, own: Ints) -> Ints:
    depths = own.copy()
    for arc in range(len(tails)):
        depths[tails[arc]] = max(depths[tails[arc]], own[tails[arc]] + depths[heads[arc]])
    return depths


@kernel
def _arcs(
    chosen: Ints, others: Ints, counts: Floats, flows: Floats
) -> tuple[int, Ints, Ints, Bools]:
    """The number of vertices, arcs that lead from every loser to its winners, and which of the
    arcs owe nothing to a choice of several.

    A union has a vertex that leads to its members if it wins, and one they lead to if it loses.
    """
    leaves = vertices = len(flows) - len(counts)
    as_winner, as_loser = np.arange(len(flows)), np.arange(len(flows))
    tails, heads = np.empty(5 * len(counts), np.int32), np.empty(5 * len(counts), np.int32)
    single = np.empty(5 * len(counts), np.bool_)
    arcs = 0
    for n in range(len(counts)):
        if counts[n] > 0:
            tails[arcs], heads[arcs] = as_loser[others[n]], as_winner[chosen[n]]
            single[arcs] = chosen[n] < leaves
            arcs += 1
        if flows[leaves + n, 0] > 0:
            for part in (chosen[n], others[n]):
                tails[arcs], heads[arcs], single[arcs] = vertices, as_winner[part], False
                arcs += 1
            as_winner[leaves + n] = vertices
            vertices += 1
        if flows[leaves + n, 1] > 0:
            for part in (chosen[n], others[n]):
                tails[arcs], heads[arcs], single[arcs] = as_loser[part], vertices, True
                arcs += 1
            as_loser[leaves + n] = vertices
            vertices += 1
    return vertices, tails[:arcs], heads[:arcs], single[:arcs]
