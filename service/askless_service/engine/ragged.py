"""Runs of unequal length in one flat array, where run i is `flat[starts[i]:starts[i + 1]]`."""

import numpy as np

from askless_service.engine.arrays import Ints


def starts_of(lengths: Ints) -> Ints:
    """Where each run starts, and last where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths)))


def gather(starts: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """The positions in these runs, one run after another, and where each then starts."""
    lengths = starts[runs + 1] - starts[runs]
    packed = starts_of(lengths)
    return np.repeat(starts[runs] - packed[:-1], lengths) + np.arange(packed[-1]), packed
