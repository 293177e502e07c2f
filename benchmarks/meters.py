"""What this process uses of the machine."""

import resource
import statistics
import time
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


def timed(work: Callable[[], _Result], runs: int = 5) -> tuple[_Result, float]:
    """The result, and the least seconds of CPU that a run took."""
    seconds = []
    for _ in range(runs):
        began = time.process_time()
        result = work()
        seconds.append(time.process_time() - began)
    return result, min(seconds)


def peak_megabytes() -> float:
    """The most memory held so far. Needs Linux."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def clock_seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The median time of a call, by the clock."""
    taken = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        taken.append(time.perf_counter() - began)
    return statistics.median(taken)
