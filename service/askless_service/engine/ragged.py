"""Runs of unequal length in one flat array, where run i is `flat[starts[i]:starts[i + 1]]`."""

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel


def starts_of(lengths: Ints) -> Ints:
    """Where each run starts, and last where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths)))


@kernel
def gather(starts: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """The positions in these runs, one run after another, and where each then starts."""
    packed = np.zeros(len(runs) + 1, np.int64)
    for at, run in enumerate(runs):
        packed[at + 1] = packed[at] + starts[run + 1] - starts[run]
    positions = np.empty(packed[-1], np.int64)
    for at, run in enumerate(runs):
        for offset in range(packed[at + 1] - packed[at]):
            positions[packed[at] + offset] = starts[run] + offset
    return positions, packed


@kernel
def put(flat: Ints, start: int, run: Ints) -> Ints:
    """`flat` with a run written at `start`: the same array, or a larger copy if it was full."""
    if start + len(run) > len(flat):
        flat, full = np.empty(2 * (start + len(run)), np.int64), flat
        for at in range(start):
            flat[at] = full[at]
    for at, value in enumerate(run):
        flat[start + at] = value
    return flat


@kernel
def mixed(hashed: int, value: int) -> int:
    """A 64-bit hash that has taken in one more value, by multiplying and folding."""
    hashed = (hashed + value + 1) * 6364136223846793005
    return hashed ^ hashed >> 32 & 0xFFFFFFFF


def totals(groups: Ints, size: int, rows: Floats) -> Floats:
    """For each of `size` groups, the sum of the rows that are in it."""
    found = np.zeros((size, *rows.shape[1:]))
    flat = found.reshape(size, -1)
    _add_rows(
        flat,
        np.ascontiguousarray(groups),
        np.ascontiguousarray(rows).reshape(len(rows), flat.shape[1]),
    )
    return found


@kernel
def _add_rows(found: Floats, groups: Ints, rows: Floats) -> None:
    for at, group in enumerate(groups):
        for x in range(rows.shape[1]):
            found[group, x] += rows[at, x]
