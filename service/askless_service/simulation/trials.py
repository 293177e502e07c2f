"""Replays of real ballots, as `askless simulate` and the benchmarks run them."""

import os
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from askless_service.app.priors import families
from askless_service.engine.arrays import Ints
from askless_service.engine.elicitation import Method
from askless_service.engine.fitting.schedule import GROWTH
from askless_service.engine.simulation import replay
from askless_service.formats.reading import Options, read_ballots

# Fewer comparisons than this are replayed in about the time that a process takes to start.
_WORTH_PROCESSES = 50_000


def whole_rankings(path: Path, options: Options | None = None) -> Ints:
    """One row for each voter who ranked all alternatives, or all but one, without ties."""
    options = options or Options()
    file = read_ballots(path, replace(options, unranked=options.unranked or "worse"))
    numbers = {alternative.id: at for at, alternative in enumerate(file.alternatives)}
    fewest = len(numbers) - (options.unranked != "unknown")
    rows, counts = [], []
    for ballot in file.ballots:
        for ranking in ballot.rankings[:1]:
            row = [numbers[id_] for id_ in ranking.alternative_ids]
            if len(row) >= fewest and len(set(ranking.ranks)) == len(ranking.ranks):
                rows.append(row + list(set(numbers.values()).difference(row)))
                counts.append(ballot.count or 1)
    return np.repeat(np.array(rows, np.int64).reshape(-1, len(numbers)), counts, axis=0)


class Means(NamedTuple):
    """For each voter: questions asked, those that Algorithm 1 as printed repeats, pairs right."""

    questions: float
    repeats: float
    share_right: float


@dataclass(frozen=True)
class Trial:
    """Voters arrive in a random order, and the prior is refitted as they do."""

    family: int
    method: Method
    mistakes: float = 0.0
    growth: float = GROWTH
    most_voters: int | None = None

    def run(self, rankings: Ints, seed: int, advance: Callable[[int], object] = int) -> Means:
        """`advance` is told each time that some more voters are done."""
        rng, totals = np.random.default_rng(seed), np.zeros(3)
        arriving = rng.permutation(rankings)[: self.most_voters]
        for outcome in replay(
            arriving,
            lambda profile, start: families.fit(self.family, profile, start).prior,
            self.method,
            rng,
            mistakes=self.mistakes,
            growth=self.growth,
        ):
            totals += outcome.voters * np.array(
                [outcome.questions, outcome.repeats, outcome.share_right]
            )
            advance(outcome.voters)
        return Means(*(totals / len(arriving)).tolist())


class Run(NamedTuple):
    """One trial on one poll, in one order of arrival."""

    trial: Trial
    rankings: Ints
    seed: int

    @property
    def arriving(self) -> Ints:
        """As many rankings as take part."""
        return self.rankings[: self.trial.most_voters]


def run_all(
    runs: Sequence[Run], processes: int | None, advance: Callable[[int], object]
) -> list[Means]:
    """The same results with any number of processes, which is by default one for each core."""
    processes = min(processes or os.cpu_count() or 1, len(runs))
    if processes < 2 or sum(run.arriving.size for run in runs) < _WORTH_PROCESSES:
        return [trial.run(rankings, seed, advance) for trial, rankings, seed in runs]
    found = {}
    with get_context("spawn").Pool(processes, _prepare) as pool:
        for at, means in pool.imap_unordered(_run, enumerate(runs)):
            found[at] = means
            advance(len(runs[at].arriving))
    return [found[at] for at in range(len(runs))]


def _prepare() -> None:
    # Ctrl-C reaches the whole process group, and the parent then ends its pool.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)


def _run(numbered: tuple[int, Run]) -> tuple[int, Means]:
    at, (trial, rankings, seed) = numbered
    return at, trial.run(rankings, seed)
