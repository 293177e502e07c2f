"""The best few alternatives to show at once, when the voter picks the best and maybe the worst."""

import math

import numpy as np

from askless_service.engine.arrays import Bools, Ints, kernel
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import BETTER, WORSE
from askless_service.engine.strategies.pairs import best_pair, window

_SAMPLES = 256
_STARTS = 3


def best_set(belief: Belief, most: int, ask_worst: bool, rng: np.random.Generator) -> list[int]:
    """Up to `most` alternatives whose answer has the most entropy. Empty if nothing is askable.

    Two whose order is known share a screen only where the worst is asked too: then one of them
    can still be the best, and the other the worst.
    """
    members = window(belief)
    allowed = belief.evidence.askable.take(members, 0).take(members, 1)
    if not allowed.any():
        return []
    if ask_worst:
        order = belief.evidence.order.take(members, 0).take(members, 1)
        allowed |= (order == BETTER) | (order == WORSE)
    rankings = belief.sample(members, _SAMPLES, rng)
    seeds = rng.permutation(np.flatnonzero(belief.evidence.askable[members].any(1)))[:_STARTS]
    chosen = _search(rankings, allowed, seeds, most, ask_worst)
    shown: list[int] = members[chosen].tolist()
    return shown if len(shown) > 2 else best_pair(belief, False, rng)


@kernel
def _best_addition(
    places: Ints, allowed: Bools, chosen: Ints, ask_worst: bool
) -> tuple[int, float]:
    """The alternative that, shown with `chosen`, gives the sampled answers most entropy."""
    size, samples = places.shape
    new = len(chosen)
    top, bottom = np.full(samples, size * 8), np.full(samples, -1)
    for at, member in enumerate(chosen):
        for row in range(samples):
            top[row] = min(top[row], places[member, row] * 8 + at)
            bottom[row] = max(bottom[row], places[member, row] * 8 + at)
    best, most, counts = -1, 0.0, np.zeros(64, np.int64)
    for candidate in range(size):
        fits = True
        for member in chosen:
            fits &= allowed[candidate, member]
        if not fits:
            continue
        for row in range(samples):
            place = places[candidate, row] * 8 + new
            counts[(min(top[row], place) & 7) * 8 + (max(bottom[row], place) & 7) * ask_worst] += 1
        entropy = 0.0
        for answer in range(8 * new + 8):
            if counts[answer]:
                entropy += counts[answer] / samples * math.log(samples / counts[answer])
                counts[answer] = 0
        if entropy > most:
            best, most = candidate, entropy
    return best, most


@kernel
def _search(rankings: Ints, allowed: Bools, seeds: Ints, most: int, ask_worst: bool) -> Ints:
    """From each seed, adds the best alternative while that helps, then rechooses each in turn."""
    samples, size = rankings.shape
    places = np.empty((size, samples), np.int64)
    for row in range(samples):
        for place in range(size):
            places[rankings[row, place], row] = place
    best, best_entropy = seeds[:0].copy(), 0.0
    for seed in seeds:
        chosen, count, entropy = np.full(most, seed), 1, 0.0
        for _ in range(2 * most):
            added, reached = -1, 0.0
            if count < most:
                added, reached = _best_addition(places, allowed, chosen[:count], ask_worst)
            if reached > entropy + 1e-9:
                count += 1
            elif count > 1:
                oldest = chosen[0]
                for at in range(count - 1):
                    chosen[at] = chosen[at + 1]
                added, reached = _best_addition(places, allowed, chosen[: count - 1], ask_worst)
                if reached <= entropy:
                    added, reached = oldest, entropy
            else:
                break
            chosen[count - 1], entropy = added, reached
        if entropy > best_entropy:
            best, best_entropy = chosen[:count].copy(), entropy
    return best
