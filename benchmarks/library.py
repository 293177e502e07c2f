"""The library beside choix and evalica, and the start of `askless ask`.

Run `python -m benchmarks.library`. A fit and its peer take turns, and each is given its least CPU
time on one thread. The start is timed by the clock, and so needs an idle machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import choix
import evalica
import numpy as np
import pandas as pd
import polars as pl
import psutil
from threadpoolctl import threadpool_limits

import askless
from benchmarks.luce import TOLERANCE, milliseconds, random_pairs, random_rankings
from benchmarks.meters import timed
from benchmarks.tables import heading, row

_TURNS = 4


def compare(data: str, ballots: Any, peer: str, run: Callable[[], Mapping[Any, float]]) -> None:
    """`run` gives the peer's weights, on any scale."""
    ours, theirs = [], []
    for _ in range(_TURNS):
        weights, seconds = timed(lambda: askless.fit(ballots, "plackett-luce").weights, 5)
        ours.append(seconds)
        expected, seconds = timed(run, 1)
        theirs.append(seconds)
    gaps = np.log([weight / expected[id_] for id_, weight in weights.items()])
    times = milliseconds(min(ours)), peer, milliseconds(min(theirs))
    row(data, *times, f"{min(theirs) / min(ours):.1f}×", f"{np.abs(gaps - gaps.mean()).max():.0e}")


def against_choix() -> None:
    rankings = random_rankings(10, 5000, 10)
    lists = rankings.tolist()

    def run() -> dict[int, float]:
        return dict(enumerate(np.exp(choix.ilsr_rankings(10, lists, tol=TOLERANCE))))

    compare("5,000 rankings of 10, as an array", rankings, "choix", run)
    compare("The same as lists", lists, "choix", run)


def against_evalica() -> None:
    pairs = random_pairs(1000, 200_000)
    names = np.array([f"item {number}" for number in range(1000)], object)
    outcomes = [evalica.Winner.X] * len(pairs)

    def run(frame: pd.DataFrame) -> dict[Any, float]:
        winners, losers = frame["winner"], frame["loser"]
        fit = evalica.bradley_terry(winners, losers, outcomes, tolerance=TOLERANCE, limit=10_000)
        return dict(fit.scores.items())

    for kind, cells in (("integers", pairs), ("strings", names[pairs])):
        columns = {"winner": cells[:, 0].tolist(), "loser": cells[:, 1].tolist()}
        peer = partial(run, pd.DataFrame(columns))
        for library in (pd, pl):
            data = f"200,000 pairs over 1,000 {kind}, from {library.__name__}"
            compare(data, library.DataFrame(columns), "evalica", peer)


def first_question(cache: str) -> tuple[float, float]:
    """The seconds by the clock, and those of CPU, with numba's cache in this folder."""
    command = [sys.executable, "-m", "askless_service", "ask", "a", "b", "c"]
    environment, began = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as ask:
        assert ask.stdout
        assert any("Question 1" in line for line in ask.stdout)
        seconds, used = time.perf_counter() - began, psutil.Process(ask.pid).cpu_times()
        ask.communicate("1\n" * 4)
    return seconds, used.user + used.system


def start_of_ask() -> None:
    heading("`askless ask a b c` to its first question", ["Kernels", "By the clock", "CPU"])
    fresh, later = [], []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            fresh.append(first_question(cache))
            later.append(first_question(cache))
    for name, runs in (("None compiled yet", fresh), ("Cached", later)):
        row(name, *(f"{seconds:.2f} s" for seconds in np.median(runs, axis=0)))


if __name__ == "__main__":
    columns = ["Data", "askless", "Peer", "Its time", "Ratio", "Largest difference"]
    heading("`askless.fit` beside peers", columns)
    with threadpool_limits(1):
        against_choix()
        against_evalica()
    start_of_ask()
