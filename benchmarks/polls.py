"""The PrefLib polls that the benchmarks replay."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from askless_service.engine.arrays import Ints
from askless_service.simulation.trials import whole_rankings


class Poll(NamedTuple):
    """A poll's whole rankings, one row for each voter, and its row of reference.csv if any."""

    name: str
    size: int
    rankings: Ints
    reference: dict[str, str]


def load(folder: Path) -> Iterator[Poll]:
    """Every PrefLib file in the folder."""
    table = folder / "reference.csv"
    lines = table.read_text().splitlines() if table.exists() else []
    references = {row["file"]: row for row in csv.DictReader(lines)}
    for path in sorted(folder.glob("*.[st]o[ci]")):
        rankings = whole_rankings(path)
        yield Poll(path.stem, rankings.shape[1], rankings, references.get(path.name, {}))


def large(folder: Path) -> Iterator[Poll]:
    """Those with 9 or more alternatives and 500 or more whole rankings."""
    return (poll for poll in load(folder) if poll.size >= 9 and len(poll.rankings) >= 500)
