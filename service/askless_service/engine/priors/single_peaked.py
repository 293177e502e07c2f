"""Mallows noise around a reference drawn uniformly from the rankings single-peaked on an axis.

Such a reference is built worst first, by taking either end of what is left of the axis. What is
left is always an interval, so a sum over all 2^(size − 1) references takes O(size²) steps.
"""

from dataclasses import dataclass
from math import exp, log, log1p

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.lazy import cached_property
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.mallows import Mallows, carry_over, utility_gap
from askless_service.engine.priors.thurstone import Thurstone

# The Gaussian stand-in: its most components and factors, and the references it is fitted to.
_GAUSSIANS, _FACTORS, _REFERENCES = 8, 6, 1024


@dataclass(frozen=True, eq=False)
class SinglePeaked(Prior):
    """`axis` lists the alternatives from left to right. `phi` is in (0, 1], and 1 is uniform."""

    axis: Ints
    phi: float

    @property
    def size(self) -> int:
        return len(self.axis)

    def sample(self, count: int, rng: np.random.Generator) -> Ints:
        references = self._references(count, rng)
        return self.axis[np.take_along_axis(references, self._noise.sample(count, rng), axis=1)]

    def log_likelihood(self, rankings: Ints) -> Floats:
        places = np.argsort(self._spots[rankings], axis=1)
        sums = np.array([_log_sums(row, log(self.phi), np.zeros(self.size))[0] for row in places])
        return np.asarray(sums - self._log_normaliser(self.size))

    def insertion_order(self) -> Ints:
        """From the middle of the axis outwards."""
        offsets = np.abs(2 * np.arange(self.size) - (self.size - 1))
        return self.axis[np.argsort(offsets, kind="stable")]

    def log_slots(self, chain: Ints, newcomer: int) -> Floats:
        """Mallows noise on these alternatives alone, around the reference's order of them.

        That is exact without noise, at φ = 1, and for the last newcomer. With up to 6 alternatives,
        the slots given the chain are within 0.02 of the truth in total variation on average, and
        within 0.09 for every chain.

        A newcomer that lies between two of the chain, as it never does in the insertion order,
        is simply expected beside its nearest neighbour on the axis.
        """
        size, log_phi = len(chain), log(self.phi)
        if not size:
            return np.zeros(1)
        spot = int(self._spots[newcomer])
        offsets = self._spots[chain] - spot
        if offsets.min() < 0 < offsets.max():
            away = np.abs(np.arange(size + 1) - np.argmin(np.abs(offsets)) - 0.5) * log_phi
            log_chain = _log_sums(np.argsort(offsets), log_phi, np.zeros(size))[0]
            away += log_chain - self._log_normaliser(size) - np.logaddexp.reduce(away)
            return np.asarray(away)
        # Seen so that the newcomer is on the right. Any gaps in the chain count as further left.
        beyond = self.size - 1 - spot if offsets[0] < 0 else spot
        before = self.size - 1 - size - beyond
        runs = self._log_runs(before, beyond), self._log_runs(beyond, before)
        sums = _log_slot_sums(np.argsort(-np.abs(offsets)), log_phi, *runs)
        return np.asarray(sums - self._log_normaliser(size + 1))

    def reindexed(self, sources: Ints) -> "SinglePeaked":
        """New alternatives go halfway from an end of the axis to its middle: a middling rank."""
        return SinglePeaked(carry_over(self._spots, sources, 0.25), self.phi)

    def utilities(self) -> Thurstone:
        """One Gaussian for each range of peaks, from the moments of sampled references."""
        references = self._references(_REFERENCES, np.random.default_rng(0))
        utilities = utility_gap(self.phi) * ((self.size - 1) / 2 - np.argsort(references, axis=1))
        peaks = references[:, 0]
        edges = np.quantile(peaks, np.arange(1, _GAUSSIANS) / _GAUSSIANS)
        ranges = peaks if self.size <= _GAUSSIANS else np.searchsorted(edges, peaks)
        _, ranges = np.unique(ranges, return_inverse=True)
        parts = [_gaussian(utilities[ranges == at]) for at in range(ranges.max() + 1)]
        means, factors, variances = (
            np.array(part)[:, self._spots] for part in zip(*parts, strict=True)
        )
        return Thurstone(np.bincount(ranges) / _REFERENCES, means, factors, variances)

    @cached_property
    def _spots(self) -> Ints:
        """Where each alternative lies on the axis."""
        return np.argsort(self.axis)

    @cached_property
    def _noise(self) -> Mallows:
        return Mallows(np.arange(self.size), self.phi)

    @cached_property
    def _log_factorials(self) -> Floats:
        return np.concatenate(([0.0], np.cumsum(np.log(np.arange(1, self.size)))))

    def _log_runs(self, near: int, far: int) -> Floats:
        """For an interval with `near` spots beyond one end and `far` beyond the other: for each j,
        the log of how much likelier than in isolation a reference starts by taking just j from the
        near end. The peak is often outside the interval, so long runs are common.

        The factor is C(near + far + j, far) / 2^(near + far). A run to the far end has
        Σ C(size − 1, i) over i ≤ far in place of that coefficient.
        """
        logs, outside = self._log_factorials, near + far
        runs = logs[outside:] - logs[far] - logs[near : self.size - far]
        runs[-1] = np.logaddexp.reduce((logs[-1] - logs - logs[::-1])[: far + 1])
        return np.asarray(runs - outside * log(2))

    def _log_normaliser(self, size: int) -> float:
        return float(self._noise.log_normalisers[size] + (size - 1) * log(2))

    def _references(self, count: int, rng: np.random.Generator) -> Ints:
        """Single-peaked rankings of the spots on the axis, best first."""
        from_left = rng.integers(2, size=(count, self.size))
        lefts, rights = np.cumsum(from_left, axis=1), np.cumsum(1 - from_left, axis=1)
        return np.where(from_left, lefts - 1, self.size - rights)[:, ::-1]


def _gaussian(utilities: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, factors and variances of rows of utilities along the axis, plus unit noise.

    What the factors miss is mostly shared between neighbours. Only the part in which neighbours
    differ goes on the diagonal, or the order along each side of the peak would be blurred.
    All is then scaled to variances of one.
    """
    size = utilities.shape[1]
    mean = utilities.mean(axis=0)
    spread = (utilities - mean) / np.sqrt(len(utilities))
    left, scales, directions = np.linalg.svd(spread, full_matrices=False)
    rank = min(_FACTORS, len(scales))
    factors = np.zeros((size, min(_FACTORS, size)))
    factors[:, :rank] = directions[:rank].T * scales[:rank]
    missed = spread - left[:, :rank] @ factors[:, :rank].T
    scale = np.sqrt(1 + np.square(np.diff(missed, axis=1)).sum() / (2 * size))
    return mean / scale, factors / scale, np.ones(size)


@kernel
def _log_add(a: float, b: float) -> float:
    gap = abs(a - b)
    return max(a, b) + (log1p(exp(-gap)) if gap < 37 else 0.0)


@kernel
def _log_sums(places: Ints, log_phi: float, runs: Floats) -> Floats:
    """For each l, log Σ φ^d over the references single-peaked on the axis from l to its end.

    `places` gives the ranking's place of each spot on the axis. With b(x) the number of the
    interval that the ranking puts below x: S[l, r] = φ^b(l) S[l + 1, r] + φ^b(r) S[l, r − 1].
    For l = 0, a reference that starts with just j from the right has the log weight `runs[j]`.
    """
    sums, below_left = np.zeros(len(places)), np.zeros(len(places))
    sums[0] = runs[-1]
    for right in range(len(places)):
        below_right = 0
        for left in range(right - 1, -1, -1):
            below_left[left] += places[right] > places[left]
            below_right += places[left] > places[right]
            from_left = sums[left + 1] + below_left[left] * log_phi
            if left == 0:
                from_left += runs[-1 - right]
            sums[left] = _log_add(from_left, sums[left] + below_right * log_phi)
    return sums


@kernel
def _log_slot_sums(places: Ints, log_phi: float, left_runs: Floats, right_runs: Floats) -> Floats:
    """log Σ φ^d for each slot of a newcomer that extends the axis on the right.

    A reference takes some spots from the left and then the newcomer. What remains is an interval
    without the newcomer, whose sum serves every slot.
    """
    size = len(places)
    remainders, below = _log_sums(places, log_phi, right_runs[1:]), np.zeros(size, np.int64)
    for left in range(size):
        if left:
            remainders[left] += left_runs[left]
        for other in range(left + 1, size):
            below[left] += places[other] > places[left]
    sums = np.empty(size + 1)
    for slot in range(size + 1):
        total, distance, below_newcomer = -np.inf, 0, size - slot
        for left in range(size):
            total = _log_add(total, (distance + below_newcomer) * log_phi + remainders[left])
            distance += below[left] + (places[left] < slot)
            below_newcomer -= places[left] >= slot
        sums[slot] = _log_add(total, distance * log_phi + left_runs[size])
    return sums
