"""Rows of numbers under the alternatives' names: whether they are ranks or scores."""

import re
from collections.abc import Callable
from functools import lru_cache

from askless.v1.ballot_pb2 import Alternative
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.options import Values
from askless_service.formats.orders import TIE, order_by
from askless_service.formats.tables import cells
from askless_service.formats.tables.layout import Layout
from askless_service.formats.tables.places import CACHED_CELLS, RowReader
from askless_service.formats.tables.table import Table

Grid = list[list[float]]

KINDS: dict[Values | None, str] = {
    "scores": "scores, with the highest as the best",
    "ranks-from-0": "ranks, with 0 as the best",
}
_SOUNDS_LIKE_SCORES = re.compile(
    r"\b(scor(e|es|ing)|rat(e|ings?)|points|stars"
    r"|1\W+((is|being|the|for) )*(worst|least|lowest)"
    r"|([2-9]|\d\d+)\W+((is|being|the|for) )*(best|most|highest))\b",
    re.IGNORECASE,
)
_GOOD = re.compile(r"\b(best|most|highest|top|first|favou?rite)\b", re.IGNORECASE)
_BAD = re.compile(r"\b(worst|least|lowest|bottom|last|not)\b", re.IGNORECASE)
# Of random ratings on a scale as long as a list of four or more, under a third are shaped like
# ranks. That two thirds are, and at least so many, has a chance below 1 in 1,000.
_RANK_SHAPED_BALLOTS = 15


def are_whole_rankings(grid: Grid, size: int) -> bool:
    """Whether every row has each of the numbers from 1 to `size` once."""
    whole = list(range(1, size + 1))
    return bool(grid) and all(sorted(row) == whole for row in grid)


def are_strict_ranks(grid: Grid, size: int) -> bool:
    """Whether no row ties, or has a number outside 1 to `size` but 0."""
    allowed = set(range(1, size + 1))
    ranks = ([number for number in row if number] for row in grid)
    return all(len(allowed.intersection(row)) == len(row) for row in ranks)


def _are_ranks_with_ties(grid: Grid, size: int) -> bool:
    """Whether most rows count up from a sole 1 and leave the rest last, as on CIVS's ballots."""

    def shaped(row: list[float]) -> bool:
        above = set(row) - {size}
        return row.count(1) == 1 and above == set(range(1, len(above) + 1))

    used = {number for row in grid for number in row}
    if size < 4 or size not in used or not used <= set(range(1, size + 1)):
        return False
    return sum(map(shaped, grid)) >= max(_RANK_SHAPED_BALLOTS, 2 * len(grid) / 3)


def number_reader(table: Table, values: Values | None) -> Callable[[str], float | None]:
    """From a cell to its place, of which the lowest is best, or to None if it is empty."""

    def place(cell: str) -> float | None:
        if table.no_number(cell):
            return None
        if cells.is_number(cell):
            found = cells.number(cell, table.notation)
        elif (figure := cells.figure(cell)) is None:
            raise ValueError(
                f"{quoted(cell)} is not a number. If it means unranked, add "
                f"--blank {quoted(cell)}. If its column is no alternative, add --ignore COLUMN"
            )
        else:
            found = figure
        if values == "scores":
            return -found
        if values and found < (values != "ranks-from-0") and found:
            raise ValueError(
                f"{quoted(cell)} is no rank. If it means unranked, add --blank {quoted(cell)}"
            )
        return found

    return place


def numbers_reader(table: Table, layout: Layout, box: BallotBox) -> tuple[RowReader, str]:
    """How to read a row, and what its numbers are.

    Unless something says which they are, they are ranks while no ballot speaks against it.
    """
    labels = {at: layout.label(table, at) for at in layout["rank"]}
    columns = [(at, box.declare(Alternative(id=label))) for at, label in labels.items()]
    size, grid = len(columns), table.grid(labels)

    def doubt(reason: str) -> ValueError:
        return ValueError(
            f"{reason}, so these may be scores. Add --values ranks if 1 is best, or "
            f"--values scores if the highest is. The alternatives are {quoted(*labels.values())}; "
            "leave out a column that is none with --ignore COLUMN"
        )

    if (values := table.source.options.values) in ("names", "positions"):
        raise ValueError(f"--values {values} is not for the columns {quoted(*labels.values())}")
    values = values or _evident_values(table, layout, grid, doubt)
    if values in (None, "ranks"):
        _check_zeros(grid, size)
    number = number_reader(table, values)

    @lru_cache(CACHED_CELLS)
    def place(cell: str) -> float | None:
        rank = number(cell)
        if rank == 0 and values in (None, "ranks"):
            return None
        if rank and not values and (rank % 1 or not 1 <= rank <= size):
            raise doubt(f"{quoted(cell)} is no rank from 1 to {size}")
        return rank

    def order_of(row: list[str]) -> str:
        order = order_by(
            [(rank, code) for at, code in columns if (rank := place(row[at])) is not None]
        )
        if not values and TIE in order:
            raise doubt("two alternatives have the same number")
        return order

    if any(row[at].strip().lower() == cells.NO_OPINION for at in labels for row in table.sample):
        box.unranked = box.unranked or "unknown"
    zeros = values in (None, "ranks") and any(0 in row for row in grid)
    return order_of, KINDS.get(values, "ranks, with 1 as the best" + " and 0 as none" * zeros)


def _check_zeros(grid: Grid, size: int) -> None:
    """Refuse ranks whose 0 may be the best place, or the fewest points."""
    zeroed = [set(row) - {0} for row in grid if 0 in row and any(row)]
    if not zeroed or not are_strict_ranks(grid, size):
        return
    if max(map(max, grid)) == size:
        unranked = 2 * sum(1 in row for row in zeroed) > len(zeroed)
    else:
        counted_up = all(max(row) == len(row) for row in zeroed)
        unranked = counted_up and not all(row.count(0) == 1 for row in grid)
    if not unranked:
        raise ValueError(
            "'0' is no rank. Add --blank 0 if it means unranked, --values ranks-from-0 if it "
            "is the best, or --values scores if the highest is"
        )


def _evident_values(
    table: Table, layout: Layout, grid: Grid, doubt: Callable[[str], ValueError]
) -> Values | None:
    if found := _SOUNDS_LIKE_SCORES.search(layout.title):
        asks_for_ranks, sounds = False, f"the question says {quoted(found[0])}"
    else:
        asks_for_ranks, sounds = bool(re.search(r"\brank", layout.title, re.IGNORECASE)), ""
    held = {cell for at in layout["rank"] for cell in table.sampled(at)}
    if ends := sorted((label, cell) for cell in held if (label := cells.labelled(cell))):
        ((low, bottom), low_cell), ((high, top), high_cell) = ends[0], ends[-1]
        if low <= 1 and _BAD.search(bottom):
            raise doubt(f"a cell says {quoted(low_cell)}")
        if high == max(map(max, grid)) > 1 and _GOOD.match(top) and not _BAD.search(top):
            raise doubt(f"a cell says {quoted(high_cell)}")
        if not ((low == 1 and _GOOD.search(bottom)) or (high > 1 and _BAD.search(top))):
            sounds = sounds or (not asks_for_ranks and f"a cell says {quoted(low_cell)}") or ""
        elif not sounds:
            return "ranks"
    if any(map(cells.place, held)) or asks_for_ranks:
        return "ranks"
    if sounds:
        raise doubt(sounds)
    return "ranks" if _are_ranks_with_ties(grid, len(layout["rank"])) else None
