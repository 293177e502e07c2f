"""Ballot files as the engine reads them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.formats.reading import Options, read_ballots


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
