"""A header and its rows, found among the titles and gaps that people leave in a sheet."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain, islice

from askless.text import counted
from askless_service.formats.errors import quoted
from askless_service.formats.names import clean, folded
from askless_service.formats.source import Source
from askless_service.formats.tables import cells
from askless_service.formats.tables.header import Header, extent, find_header, key
from askless_service.formats.tables.rows import Row, find_delimiter, sheet_rows, text_rows

__all__ = ["Table", "key"]

_SAMPLE_ROWS = 1000


class Table:
    """Iterate over it once, for the rows. Meanwhile its source's line is that of the row."""

    def __init__(
        self, source: Source, *, workbook: bool = False, rows: Iterator[Row] | None = None
    ) -> None:
        """The `rows` are by default those of the source's file."""
        self.source, options, delimiter = source, source.options, ""
        self.notation: cells.Notation = options.decimal
        if workbook:
            rows = sheet_rows(source)
        elif rows is None:
            rows = text_rows(source, delimiter := find_delimiter(source))
            if delimiter == ";":  # Written by spreadsheets where the comma is the decimal mark.
                self.notation = self.notation or "either"
        self._rest = (row for row in rows if row[0] >= (options.header or 0) and _has_data(row[1]))
        head = list(islice(self._rest, _SAMPLE_ROWS))
        if not head:
            raise source.error("the file is empty", 0)
        self.header = self._header([row for _, row in head])
        self.header_line, self._repeated = head[self.header.start]
        self._first = head[self.header.end :]
        widths = {len(row) for _, row in self._first}
        self.even_width = widths.pop() if delimiter and len(widths) == 1 else 0
        """How many cells each of the first rows of a text has, if all have as many."""
        if delimiter == "," and 1 < self.even_width < len(self.header.headings):
            self._mend_unquoted_header()
        source.line = self.header_line
        self.headings = [clean(heading) for heading in self.header.headings]
        self.texts = [
            clean(text) or heading
            for heading, text in zip(self.headings, self._fitted(self.header.texts), strict=False)
        ]
        """Each column's wording, which is its heading unless that is a code."""
        self.sample = [row for _, short in self._first if self._is_data(row := self._fitted(short))]
        """The first rows."""
        self.columns = dict(enumerate(self.headings))
        """The headings by position. A reader removes those that it has found a use for."""
        self._blanks = {folded(cell) for cell in options.blank}
        self._figure = cache(cells.figure)
        self.sampled = cache(self._sampled)
        self.claim(options.ignore, "to ignore")

    def _header(self, rows: list[list[str]]) -> Header:
        if self.source.options.header == 0:
            return Header([str(at + 1) for at in range(max(map(len, rows)))], 0, 0)
        given = self.source.options.header or self.source.unit == "record"
        return find_header(rows, 0 if given else None)

    def _mend_unquoted_header(self) -> None:
        """CIVS joins names with commas and quotes none, not even `Lee, Ann`."""
        line = next(islice(self.source.lines(), self.header_line - 1, None)).rstrip("\r\n")
        if '"' not in line and len(names := re.split(",(?! )", line)) == self.even_width:
            self.header.headings = names

    @property
    def listing(self) -> str:
        return f"the columns are {quoted(*filter(None, self.headings))}"

    def name(self, at: int) -> str:
        """What a flag can call a column."""
        heading = self.headings[at]
        return heading if heading and self.headings.count(heading) == 1 else f"#{at + 1}"

    def find(self, *keys: str) -> int | None:
        """The position of the column with the first of these keys that any has."""
        for wanted in keys:
            found = self.keyed(re.escape(wanted))
            if len(found) > 1:
                raise ValueError(f"two columns are called {quoted(self.columns[found[0]])}")
            if found:
                return found[0]
        return None

    def keyed(self, pattern: str) -> list[int]:
        """The positions of the columns whose keys match a regular expression."""
        matches = re.compile(pattern).fullmatch
        return [at for at, heading in self.columns.items() if matches(key(heading))]

    def claim(self, names: Iterable[str], purpose: str) -> list[int]:
        """Remove from `columns` those that a user names, and return their positions."""
        positions: list[int] = []
        for name in names:
            if not (found := self._called(clean(name))):
                raise ValueError(f"there is no column {quoted(name)} {purpose}: {self.listing}")
            for at in found:
                del self.columns[at]
            positions += found
        return positions

    def _called(self, name: str) -> list[int]:
        """By heading, by number as in `#3`, or by a pattern as in `rank*`."""
        found = [at for at, heading in self.columns.items() if heading == name]
        if not found and re.fullmatch(r"#\d+", name):
            return [at for at in self.columns if at + 1 == int(name[1:])]
        if not found and "*" in name:
            pattern = re.sub(r"[\[?]", r"[\g<0>]", name.casefold())
            return [
                at for at, text in self.columns.items() if fnmatchcase(text.casefold(), pattern)
            ]
        found = found or self.keyed(re.escape(key(name)))
        found = found or [at for at in self.columns if key(self.texts[at]) == key(name)]
        if len(found) > 1:
            numbers = quoted(*(f"#{at + 1}" for at in found))
            raise ValueError(f"several columns are called {quoted(name)}. Name one of {numbers}")
        return found

    def no_name(self, cell: str) -> bool:
        return cells.no_name(cell) or (bool(self._blanks) and folded(cell) in self._blanks)

    def no_number(self, cell: str) -> bool:
        return cells.no_number(cell) or self.no_name(cell)

    def _sampled(self, at: int) -> list[str]:
        """The first cells of a column that hold anything."""
        empty = set(filter(self.no_number, {row[at] for row in self.sample}))
        return [row[at] for row in self.sample if row[at] not in empty]

    def figures(self, at: int) -> list[float]:
        """The numbers among a column's first cells."""
        return [found for cell in self.sampled(at) if (found := self._figure(cell)) is not None]

    def grid(self, positions: Iterable[int]) -> list[list[float]]:
        """The numbers that each of the first rows has in these columns, if it has any."""
        filled = {at: set(self.sampled(at)) for at in positions}
        rows = (
            [self._figure(row[at]) for at, held in filled.items() if row[at] in held]
            for row in self.sample
        )
        return list(filter(None, ([one for one in row if one is not None] for row in rows)))

    def count(self, row: list[str], at: int | None) -> int:
        """How many voters a row stands for, given the column that says so, if any."""
        try:
            return 1 if at is None else cells.whole_number(row[at], self.notation)
        except ValueError as error:
            raise ValueError(f"column {quoted(self.name(at or 0))}: {error}") from None

    def __iter__(self) -> Iterator[list[str]]:
        width = len(self.headings)
        for line, row in chain(self._first, self._rest):
            self.source.line = line
            if len(row) != width:
                if extent(row) > width:
                    raise ValueError(
                        f"this row has {counted(extent(row), 'cell')}, and the header {width}. "
                        "A cell that holds the delimiter must be in quotes"
                    )
                row = self._fitted(row)
            if self._is_data(row):
                yield row
            elif cells.is_summary(row):
                self.source.notes.append(f"Line {line} is left out, as a summary of the rest.")

    def _fitted(self, row: list[str]) -> list[str]:
        return row[: len(self.headings)] + [""] * (len(self.headings) - len(row))

    def _is_data(self, row: list[str]) -> bool:
        """Files that were joined end to end repeat the header."""
        header = self._repeated
        if self.header.end and row[-1] == header[-1] and row[1:] == header[1:]:
            return row[0].lstrip("\ufeff") != header[0]
        return not cells.is_summary(row)


def _has_data(row: list[str]) -> bool:
    if len(row) == 1 and row[0].startswith(("# ", "```")):
        return False
    return bool("".join(row).strip(" \t\r\n\xa0\x1a"))
