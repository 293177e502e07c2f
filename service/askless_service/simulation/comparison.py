"""Several methods on several polls, as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from askless_service.engine.arrays import Ints
from askless_service.engine.priors.uniform import log2_factorial
from askless_service.simulation.trials import Means, Run, Trial

Row = dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    """Each trial, named by its family and strategy, on each file's rankings."""

    polls: Sequence[tuple[Path, Ints]]
    trials: Mapping[tuple[str, str], Trial]

    def runs(self, seeds: Sequence[int]) -> list[Run]:
        """One for each poll, trial and order of arrival."""
        cases = product(self.polls, self.trials.values(), seeds)
        return [Run(trial, rankings, seed) for (_, rankings), trial, seed in cases]

    def rows(self, results: Sequence[Means], count_repeats: bool) -> list[Row]:
        """One for each poll and trial: the mean of its `results`, which are those of `runs`."""
        cases = list(product(self.polls, self.trials.items()))
        seeds, rows = len(results) // len(cases), []
        for at, ((file, rankings), ((family, strategy), trial)) in enumerate(cases):
            own = results[at * seeds : (at + 1) * seeds]
            questions = fmean(means.questions + means.repeats * count_repeats for means in own)
            bound = log2_factorial(rankings.shape[1])
            rows.append(
                {
                    "file": str(file),
                    "alternatives": rankings.shape[1],
                    "voters": len(rankings[: trial.most_voters]),
                    "family": family,
                    "strategy": strategy,
                    "questions": questions,
                    "log2_factorial": bound,
                    "saving": 1 - questions / bound,
                    "pairs_right": fmean(means.share_right for means in own),
                }
            )
        return rows
