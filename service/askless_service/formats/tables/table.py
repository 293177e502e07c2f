"""A header and its rows, found among the titles and gaps that people leave in a sheet."""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from statistics import median_low

from askless_service.formats.errors import quoted
from askless_service.formats.names import clean
from askless_service.formats.source import Source
from askless_service.formats.tables import cells
from askless_service.formats.tables.rows import Row, find_delimiter, sheet_rows, text_rows

_SAMPLE_ROWS = 1000


def key(heading: str) -> str:
    """A heading without case, spacing or punctuation: `Session ID` gives `sessionid`."""
    return re.sub(r"[\W_]+", "", clean(heading).casefold()) or heading.strip()


class Table:
    """Iterate over it once, for the rows. Meanwhile its source's line is that of the row."""

    def __init__(
        self, source: Source, *, workbook: bool = False, rows: Iterator[Row] | None = None
    ) -> None:
        """The `rows` are by default those of the source's file."""
        self.source = source
        self.notation: cells.Notation = source.options.decimal
        if workbook:
            rows = sheet_rows(source)
        elif rows is None:
            rows = text_rows(source, delimiter := find_delimiter(source))
            if delimiter == ";":  # Written by spreadsheets where the comma is the decimal mark.
                self.notation = self.notation or "either"
        self._rest = (row for row in rows if _has_data(row[1]))
        head = list(islice(self._rest, _SAMPLE_ROWS))
        if not head:
            raise source.error("the file is empty", 0)
        start = _header_position([row for _, row in head[:30]])
        self.header_line, self._headings = head[start]
        source.line = self.header_line
        self.sample: list[Row] = head[start + 1 :]
        """The first rows. A reader removes those that are further headers."""
        self.columns = dict(enumerate(map(clean, self._headings)))
        """The headings by position. A reader removes those that it has found a use for."""
        for heading in source.options.ignore:
            if self.take(key(heading)) is None:
                raise ValueError(f"there is no column {quoted(heading)} to ignore: {self.listing}")

    @property
    def listing(self) -> str:
        return f"the columns are {quoted(*filter(None, map(clean, self._headings)))}"

    def find(self, *keys: str) -> int | None:
        """The position of the column with the first of these keys that any has."""
        for wanted in keys:
            found = [at for at, heading in self.columns.items() if key(heading) == wanted]
            if len(found) > 1:
                raise ValueError(f"two columns are called {quoted(self.columns[found[0]])}")
            if found:
                return found[0]
        return None

    def take(self, *keys: str) -> int | None:
        """Find a column and remove it from `columns`."""
        if (at := self.find(*keys)) is not None:
            del self.columns[at]
        return at

    def sampled(self, at: int) -> list[str]:
        """The first cells of a column that hold anything."""
        return [row[at] for _, row in self.sample if at < len(row) and not cells.no_number(row[at])]

    def count(self, row: list[str], at: int | None) -> int:
        """How many voters a row stands for, given the column that says so, if any."""
        try:
            return 1 if at is None else cells.whole_number(row[at], self.notation)
        except ValueError as error:
            raise ValueError(f"column {quoted(self._headings[at or 0])}: {error}") from None

    def __iter__(self) -> Iterator[list[str]]:
        headings, width = self._headings, len(self._headings)
        for line, row in chain(self.sample, self._rest):
            self.source.line = line
            if len(row) != width:
                if _extent(row) > width:
                    raise ValueError(
                        f"this row has {_extent(row)} cells, and the header {width}. "
                        "A cell that holds the delimiter must be in quotes"
                    )
                row = row[:width] + [""] * (width - len(row))
            if cells.is_summary(row):
                self.source.notes.append(f"Line {line} is left out, as a summary of the rest.")
            # Files that were joined end to end repeat the header.
            elif row[-1] != headings[-1] or [row[0].lstrip("\ufeff"), *row[1:]] != headings:
                yield row


def _has_data(row: list[str]) -> bool:
    if len(row) == 1 and row[0].startswith(("# ", "```")):
        return False
    return bool("".join(row).strip(" \t\r\n\xa0\x1a"))


def _extent(row: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0)


def _header_position(rows: list[list[str]]) -> int:
    """Titles, notes and group headings above the header are narrow, or have gaps."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    extents = [_extent(row) for row in rows]
    for at, (row, below) in enumerate(pairwise(rows)):
        narrow = 2 * filled[at] <= max(filled) or extents[at] < median_low(extents[at + 1 :])
        gaps = not all(cell.strip() for cell in row[1 : extents[at + 1]])
        if not (narrow or (gaps and not any(map(cells.is_number, below)))):
            return at
    return filled.index(max(filled))
