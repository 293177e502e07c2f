"""The header of a table, among the titles above it and the second rows that some tools add."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median_low
from sys import getsizeof

from askless_service.engine.memo import memoised
from askless_service.formats.names import clean
from askless_service.formats.tables import cells

QUALTRICS = "Qualtrics export"
# No title or note runs longer than this.
_TITLE_ROWS = 30


@memoised(mebibytes=16, size=lambda *texts: sum(map(getsizeof, texts)))
def key(heading: str) -> str:
    """A heading without case, spacing or punctuation: `Session ID` gives `sessionid`."""
    return re.sub(r"[\W_]+", "", clean(heading).casefold()) or heading.strip()


def extent(row: list[str]) -> int:
    """How many cells a row has, but for empty ones at its end."""
    return max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0)


@dataclass
class Header:
    """A header of two rows is made one, with headings like `Question [Label]`."""

    headings: list[str]
    start: int
    end: int
    """The positions of its first row, and of the first row of data."""
    tool: str = ""
    """What wrote the table, where the header shows it."""
    texts: list[str] = field(default_factory=list)
    """The wording of each column, where the headings are only codes."""


def find_header(rows: list[list[str]], start: int | None = None) -> Header:
    """The header of a table with these first rows. It is at `start`, if that is given."""
    starts = range(min(len(rows), _TITLE_ROWS)) if start is None else [start]
    for at in starts:
        if header := _dominion(rows, at):
            return header
    single = _position(rows[:_TITLE_ROWS]) if start is None else start
    for at in starts:
        if at <= single and (header := _qualtrics(rows, at) or _stacked(rows, at)):
            return header
    return Header(rows[single], single, single + 1)


def _position(rows: list[list[str]]) -> int:
    """Titles, notes and group headings above the header are narrow, or have gaps."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    extents = [extent(row) for row in rows]
    for at, (row, below) in enumerate(pairwise(rows)):
        narrow = 2 * filled[at] <= max(filled) or extents[at] < median_low(extents[at + 1 :])
        gaps = not all(cell.strip() for cell in row[1 : extents[at + 1]])
        if not (narrow or (gaps and not any(map(cells.is_number, below)))):
            return at
    return filled.index(max(filled))


def _qualtrics(rows: list[list[str]], at: int) -> Header | None:
    """Codes like `Q1_3`, `Question - Name` below them, and often a row of JSON."""
    texts, ids = [*rows[at + 1 : at + 3], [], []][:2]
    has_json = '{"ImportId"' in "".join(ids) or "{'ImportId'" in "".join(ids)
    described = {"startdate", "responseid"} & set(map(key, texts))
    if not (has_json or described) or extent(rows[at]) < extent(texts):
        return None
    return Header(rows[at], at, at + 2 + has_json, QUALTRICS, texts)


def _stacked(rows: list[list[str]], at: int) -> Header | None:
    """Each question over the first of its columns, and their labels below, as by SurveyMonkey."""
    if at + 1 == len(rows):
        return None
    width = max(extent(rows[at]), extent(rows[at + 1]))
    top, below = ([*map(clean, row), *[""] * width][:width] for row in rows[at : at + 2])
    first = next((column for column, label in enumerate(below) if label), 0)
    monkey = key(top[0]) == "respondentid"
    if not (first and all(top[: first + 1])) or (all(top) and not monkey):
        return None
    if not monkey and any(cells.figure(label) for label in below if not cells.place(label)):
        return None
    headings, question = [], ""
    for text, label in zip(top, below, strict=True):
        question = text or question
        headings.append(f"{question} [{label}]" if label else text)
    return Header(headings, at, at + 2, "SurveyMonkey export" if monkey else "")


def _dominion(rows: list[list[str]], at: int) -> Header | None:
    """A row of contests, one of candidates, and one that starts with `CvrNumber`."""
    if at < 2 or key(rows[at][0]) != "cvrnumber" or rows[at - 1][0].strip():
        return None
    width = max(map(len, rows[at - 2 : at + 1]))
    padded = ([*row, *[""] * width][:width] for row in rows[at - 2 : at + 1])
    headings = [
        f"{contest} [{name}]" if name.strip() else own
        for contest, name, own in zip(*padded, strict=True)
    ]
    return Header(headings, at - 2, at + 1, "Dominion cast-vote record")
