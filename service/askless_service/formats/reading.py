"""Read a file of any shape: ballots, or alternatives with their attributes."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from askless_service.formats import abif, blt, json_lines, preflib
from askless_service.formats.alternatives import AlternativesFile, from_json, from_table
from askless_service.formats.ballot_box import BallotBox, BallotFile
from askless_service.formats.options import Format, Options
from askless_service.formats.source import Progress, Source
from askless_service.formats.tables import pairs, rankings
from askless_service.formats.tables.rows import Row
from askless_service.formats.tables.table import Table

__all__ = ["AlternativesFile", "BallotFile", "Options", "read_alternatives", "read_ballots"]

_NO_OPTIONS = Options()
_READERS = {"preflib": preflib.read, "blt": blt.read, "abif": abif.read, "jsonl": json_lines.read}
# How each format begins, once comments are gone. Whatever matches none is a table.
_OPENINGS: dict[Format, str] = {
    "preflib": r"\d+\n\d+ *,|\d+ *: *[\d{][\d{} ]*,",
    "blt": r"\d+[ \t]+\d+\s*(#.*)?\n",
    "abif": r"(\{.*\n)*(=.*:|\d+ *[:*](.*>|.*\n(\d+ *[:*]|=|$)))",
    "jsonl": r'\{|(.*\n)?[ []*\{"',
}


def read_ballots(
    path: Path, options: Options = _NO_OPTIONS, progress: Progress | None = None
) -> BallotFile:
    """Check the whole file and return what it holds, or raise a FileError.

    `progress` is called now and then with the number of bytes read since its last call.
    """
    source = Source(path, options, progress)
    box = BallotBox(source)
    with source.locating_errors():
        file_format = options.file_format or _recognise(source)
        if file_format in _READERS:
            _READERS[file_format](source, box)
        else:
            _read_table(Table(source, workbook=file_format == "xlsx"), box)
        source.report(path.stat().st_size)
    return box.close()


def read_rows(source: Source, rows: Iterator[Row]) -> BallotFile:
    """As `read_ballots`, for a table that is in no file."""
    box = BallotBox(source)
    with source.locating_errors():
        _read_table(Table(source, rows=rows), box)
    return box.close()


def read_alternatives(path: Path, options: Options = _NO_OPTIONS) -> AlternativesFile:
    """Alternatives and their attributes from CSV, xlsx or JSON, or a FileError."""
    source = Source(path, options)
    with source.locating_errors():
        if _is_workbook(source):
            return from_table(Table(source, workbook=True))
        if re.match(r'\{|\[\s*([]{"]|$)', next(source.filled_lines(), "")):
            return from_json(source)
        return from_table(Table(source, workbook=False))


def _read_table(table: Table, box: BallotBox) -> None:
    if comparison := pairs.find_comparison(table, box):
        pairs.read(table, comparison, box)
    else:
        rankings.read(table, box)
    box.limit_named_voters()


def _is_workbook(source: Source) -> bool:
    with source.path.open("rb") as file:
        signature = file.read(4)
    if signature == b"\xd0\xcf\x11\xe0":
        raise source.error("this is an old or a locked workbook. Save it as xlsx or CSV", 0)
    return signature == b"PK\x03\x04"


def _recognise(source: Source) -> Format:
    if _is_workbook(source):
        return "xlsx"
    head = list(islice(source.filled_lines(), 200))
    if any(re.match(r"#\s*ALTERNATIVE NAME \d", line, re.IGNORECASE) for line in head):
        return "preflib"
    opening = "".join(line + "\n" for line in head if not line.startswith("#"))
    return next((name for name, start in _OPENINGS.items() if re.match(start, opening)), "csv")
