"""Passes over the ladders of `Ladders`, which store nothing for each rung.

A rung's share is its part of the weight of itself and the rungs before it, and its `other` is
the rest. `totals` holds the weight of every set that is used, or if `in_logs` its logarithm.
"""

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.fitting.luce.ladders import Indices

# Times the least share outside log space, e⁻⁶⁰⁰, this is still a normal float.
_SMALLEST_PRODUCT = 1e-40


@kernel
def _add_rung(total: float, weight: float, in_logs: bool) -> tuple[float, float, float]:
    """The running total with one more rung, and that rung's share and other."""
    if not in_logs:
        total, before = total + weight, total
        return total, weight / total, before / total
    ratio = np.exp(-abs(weight - total))
    more, less = 1 / (1 + ratio), ratio / (1 + ratio)
    if weight > total:
        return weight + np.log1p(ratio), more, less
    return total + np.log1p(ratio), less, more


@kernel
def add_up(starts: Indices, rungs: Indices, leaves: int, totals: Floats, in_logs: bool) -> None:
    """Fills in the totals of the sets after the leaves."""
    for ladder in range(len(totals) - leaves):
        total = totals[rungs[starts[ladder]]]
        for at in range(starts[ladder] + 1, starts[ladder + 1]):
            total = _add_rung(total, totals[rungs[at]], in_logs)[0]
        totals[leaves + ladder] = total


@kernel
def log_likelihood(
    starts: Indices, rungs: Indices, counts: Floats, totals: Floats, in_logs: bool
) -> float:
    """Σ count · log(share). Shares of equal count are multiplied, to take few logarithms."""
    value, product, count = 0.0, 1.0, 0.0
    for ladder in range(len(starts) - 1):
        first = starts[np.uint64(ladder)]
        total = totals[rungs[first]]
        for step in range(1, np.int64(starts[np.uint64(ladder + 1)] - first)):
            at = first + np.uint64(step)
            total, share, _ = _add_rung(total, totals[rungs[at]], in_logs)
            if in_logs:
                value += counts[at] * (totals[rungs[at]] - total)
            elif counts[at] == count and product > _SMALLEST_PRODUCT:
                product *= share
            elif counts[at]:
                value, product, count = value + count * np.log(product), share, counts[at]
    return float(value + count * np.log(product))


@kernel
def send_flows(
    starts: Indices,
    rungs: Indices,
    counts: Floats,
    leaves: int,
    longest: int,
    totals: Floats,
    in_logs: bool,
    flows: Floats,
) -> None:
    """Adds each set's inflow and outflow to `flows`.

    A choice moves count · other into its rung, out of the rungs before it. Each set hands its
    flows down to its rungs in proportion to their weights.
    """
    shares, others = np.empty(longest), np.empty(longest)
    for ladder in range(len(starts) - 2, -1, -1):
        first = starts[np.uint64(ladder)]
        size = np.int64(starts[np.uint64(ladder + 1)] - first)
        total = totals[rungs[first]]
        if size == 2 and leaves + ladder >= len(flows):
            # For a plain pair the loops below would take twice as long as its arithmetic.
            top = first + np.uint64(1)
            moved = counts[top] * _add_rung(total, totals[rungs[top]], in_logs)[2]
            flows[rungs[top], 0] += moved
            flows[rungs[first], 1] += moved
            continue
        for step in range(1, size):
            at = np.uint64(step)
            total, shares[at], others[at] = _add_rung(total, totals[rungs[first + at]], in_logs)
        inflow = outflow = 0.0
        if leaves + ladder < len(flows):
            inflow, outflow = flows[leaves + ladder, 0], flows[leaves + ladder, 1]
        for step in range(1, size):
            at = np.uint64(size - step)
            rung, share, other = rungs[first + at], shares[at], others[at]
            moved = counts[first + at] * other
            flows[rung, 0] += inflow * share + moved
            flows[rung, 1] += outflow * share
            inflow, outflow = inflow * other, outflow * other + moved
        flows[rungs[first], 0] += inflow
        flows[rungs[first], 1] += outflow


@kernel
def add_hessian_product(
    starts: Indices,
    rungs: Indices,
    counts: Floats,
    leaves: int,
    longest: int,
    totals: Floats,
    in_logs: bool,
    flows: Floats,
    means: Floats,
    forces: Floats,
) -> None:
    """Adds minus the Hessian times v to `forces`, where `means` starts with v.

    By the law of total variance, minus the Hessian is Σ load · share · other · g gᵀ over the
    rungs. Here g is the distribution of the rung's weight less that of the rungs before it, and
    the load counts the choices that are expected to fall among all these, less those seen to.
    """
    shares, others, gaps = np.empty(longest), np.empty(longest), np.empty(longest)
    inner, ladders = len(means) - leaves, len(starts) - 1
    for turn in range(inner + ladders):  # Up the inner sets for their means, then down all.
        ladder = turn if turn < inner else inner + ladders - 1 - turn
        first = starts[np.uint64(ladder)]
        size = np.int64(starts[np.uint64(ladder + 1)] - first)
        total, mean = totals[rungs[first]], means[rungs[first]]
        if size == 2 and ladder >= inner:  # A plain pair, as in `send_flows`.
            top = first + np.uint64(1)
            _, share, other = _add_rung(total, totals[rungs[top]], in_logs)
            tension = counts[top] * other * share * (means[rungs[top]] - mean)
            forces[rungs[top]] += tension
            forces[rungs[first]] -= tension
            continue
        for step in range(1, size):
            at = np.uint64(step)
            rung = rungs[first + at]
            total, share, other = _add_rung(total, totals[rung], in_logs)
            shares[at], others[at], gaps[at] = share, other, means[rung] - mean
            mean = mean * other + means[rung] * share
        load = force = 0.0
        if ladder < inner:
            means[leaves + ladder], force = mean, forces[leaves + ladder]
            load = flows[leaves + ladder, 1] - flows[leaves + ladder, 0]
        if turn < inner:
            continue
        for step in range(1, size):
            at = np.uint64(size - step)
            load = (load + counts[first + at]) * others[at]
            tension = load * shares[at] * gaps[at]
            forces[rungs[first + at]] += force * shares[at] + tension
            force = force * others[at] - tension
        forces[rungs[first]] += force


@kernel
def edges(
    starts: Indices,
    rungs: Indices,
    counts: Floats,
    leaves: int,
    longest: int,
    totals: Floats,
    in_logs: bool,
    flows: Floats,
) -> tuple[Ints, Ints, Floats]:
    """The Hessian's terms as edges, between a heavy member of a rung and one of those before."""
    count = len(rungs) - len(starts) + 1
    uppers, lowers, weights = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    heavy, others = np.arange(len(totals)), np.empty(longest)
    for ladder in range(len(starts) - 1):
        first, end = np.int64(starts[ladder]), np.int64(starts[ladder + 1])
        total, heaviest = totals[rungs[first]], np.int64(rungs[first])
        for at in range(first + 1, end):
            edge, rung = at - ladder - 1, np.int64(rungs[at])
            total, weights[edge], others[at - first] = _add_rung(total, totals[rung], in_logs)
            uppers[edge], lowers[edge] = heavy[rung], heavy[heaviest]
            heaviest = rung if totals[rung] > totals[heaviest] else heaviest
        load = 0.0
        if leaves + ladder < len(totals):
            heavy[leaves + ladder] = heavy[heaviest]
            load = flows[leaves + ladder, 1] - flows[leaves + ladder, 0]
        for at in range(end - 1, first, -1):
            load = (load + counts[at]) * others[at - first]
            weights[at - ladder - 1] *= abs(load)
    return uppers, lowers, weights
