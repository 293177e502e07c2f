"""Approximate Gaussian elimination of a graph's Laplacian, in the manner of Kyng and Sachdeva.

Eliminating a vertex joins its neighbours in a clique. A sampled tree with the same expectation
takes the clique's place, so the graph never grows. On a chain the result is exact.
"""

from collections.abc import Callable

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel

# Its multiples modulo 1 spread evenly, and so stand in for random numbers.
_GOLDEN = (5**0.5 - 1) / 2


def approximate_inverse(size: int, a: Ints, b: Ints, weights: Floats) -> Callable[[Floats], Floats]:
    """A function from y to roughly the x with L x = y.

    L has an edge of `weights[e]` between `a[e]` and `b[e]`.
    """
    real = (weights > 0) & (a != b)
    a, b = a[real], b[real]
    # Vertices go in scattered order, those of fewer edges first.
    degrees = np.bincount(a, minlength=size) + np.bincount(b, minlength=size)
    order = np.argsort(np.log2(degrees + 1).round() + np.arange(size) * _GOLDEN % 1)
    places = np.argsort(order)
    a, b = places[a], places[b]
    factor = _eliminate(size, np.minimum(a, b), np.maximum(a, b), weights[real])
    return lambda target: _substitute(*factor, target[order])[places]


@kernel
def _eliminate(
    size: int, lows: Ints, highs: Ints, weights: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """Each vertex's span of later neighbours, those, their shares of its pivot, and the pivots."""
    heads, links = np.full(size, -1), np.empty(len(lows), np.int64)
    for edge in range(len(lows)):
        links[edge], heads[lows[edge]] = heads[lows[edge]], edge
    starts, pivots = np.zeros(size + 1, np.int64), np.zeros(size)
    neighbours, shares = [0][:0], [0.0][:0]
    places = np.full(size, -1)
    edges, ends = np.empty(size, np.int64), np.empty(size, np.int64)
    pulls, tails = np.empty(size), np.empty(size + 1)
    draw = 0.0
    for vertex in range(size):
        degree, edge = 0, heads[vertex]
        while edge >= 0:
            if places[highs[edge]] < 0:
                places[highs[edge]] = degree
                edges[degree], ends[degree], pulls[degree] = edge, highs[edge], 0.0
                degree += 1
            pulls[places[highs[edge]]] += weights[edge]
            edge = links[edge]
        rising = np.argsort(pulls[:degree])
        tails[degree] = 0.0
        for at in range(degree - 1, -1, -1):
            tails[at] = tails[at + 1] + pulls[rising[at]]
        for at in range(degree):
            end, share = ends[rising[at]], pulls[rising[at]] / max(tails[0], 1e-300)
            places[end] = -1
            neighbours.append(end)
            shares.append(share)
            if at + 1 < degree:  # Join it to one heavier neighbour, drawn by weight.
                draw = (draw + _GOLDEN) % 1
                low, high = at + 1, degree
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (
                        (middle, high) if tails[middle] > draw * tails[at + 1] else (low, middle)
                    )
                edge, partner = edges[at], ends[rising[low]]
                highs[edge], weights[edge] = max(end, partner), share * tails[at + 1]
                links[edge], heads[min(end, partner)] = heads[min(end, partner)], edge
        starts[vertex + 1], pivots[vertex] = len(neighbours), tails[0]
    return starts, np.array(neighbours), np.array(shares), pivots


@kernel
def _substitute(
    starts: Ints, neighbours: Ints, shares: Floats, pivots: Floats, values: Floats
) -> Floats:
    for vertex in range(len(pivots)):
        for at in range(starts[vertex], starts[vertex + 1]):
            values[neighbours[at]] += shares[at] * values[vertex]
    for vertex in range(len(pivots) - 1, -1, -1):
        value = values[vertex] / pivots[vertex] if pivots[vertex] > 0 else 0.0
        for at in range(starts[vertex], starts[vertex + 1]):
            value += shares[at] * values[neighbours[at]]
        values[vertex] = value
    return values
