"""Read a file of any shape: ballots, or alternatives with their attributes."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from askless.v1.poll_pb2 import Attribute
from askless_service.formats import abif, blt, json_lines, preflib
from askless_service.formats.alternatives import AlternativesFile, from_json, from_table
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.file_ballots import BallotFile
from askless_service.formats.json_records import record_rows
from askless_service.formats.options import ROLES, Format, Options
from askless_service.formats.source import Progress, Source
from askless_service.formats.tables import choices, exported, long_form, rankings
from askless_service.formats.tables.layout import AnyRole, Layout, described
from askless_service.formats.tables.presets.finding import find_layout
from askless_service.formats.tables.rows import Row
from askless_service.formats.tables.table import Table

__all__ = ["AlternativesFile", "BallotFile", "Options", "read_alternatives", "read_ballots"]

_NO_OPTIONS = Options()
_READERS = {
    "preflib": (preflib.read, "PrefLib"),
    "blt": (blt.read, "BLT"),
    "abif": (abif.read, "ABIF"),
    "jsonl": (json_lines.read, "JSON Lines"),
}
# The first of these roles that a table has says what its rows are.
_TABLE_READERS: dict[AnyRole, Callable[[Table, Layout, BallotBox], str]] = {
    "answer": exported.read,
    "alternative": long_form.read,
    "place": rankings.read,
    "rank": rankings.read,
    "mark": rankings.read,
    "shown": choices.read,
    "best": choices.read,
}
_FOR_TABLES = ("question", "values", "blank", "header", *ROLES)
# How each format begins, once comments are gone. Whatever matches none is a table.
_OPENINGS: dict[Format, str] = {
    "preflib": r"\d+\n\d+ *,|\d+ *: *[\d{][\d{} ]*,",
    "blt": r"\d+[ \t]+\d+\s*(#.*)?\n",
    "abif": r"(\{.*\n)*(=.*:|\d+ *[:*](.*>|.*\n(\d+ *[:*]|=|$)))",
    "jsonl": r'\{.*"(alternatives"\s*:\s*\[\s*[]{]|attributes"\s*:\s*\[|rankings"\s*:\s*\[\s*\{)',
    "json": r"\{|\[\s*[][{]",
}
_OPENING_LINES = 200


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
            read, name = _READERS[file_format]
            if given := [flag for flag in _FOR_TABLES if getattr(options, flag) not in (None, ())]:
                source.notes.append(f"This is no table, so --{given[0]} has no effect.")
            read(source, box)
            box.how = f"as {name}"
        elif file_format == "json":
            _read_table(Table(source, rows=record_rows(source)), box)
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


def read_alternatives(
    path: Path, options: Options = _NO_OPTIONS, known: Sequence[Attribute] = ()
) -> AlternativesFile:
    """Alternatives and their attributes from CSV, xlsx or JSON, or a FileError.

    Given a poll's `known` attributes, columns are matched to those, and any other is metadata.
    """
    source = Source(path, options)
    with source.locating_errors():
        if _is_workbook(source):
            return from_table(Table(source, workbook=True), known)
        if re.match(r'\{|\[\s*([]{"]|$)', next(source.filled_lines(), "")):
            return from_json(source, known)
        return from_table(Table(source, workbook=False), known)


def _read_table(table: Table, box: BallotBox) -> None:
    layout = find_layout(table)
    box.title = layout.title.partition("\n")[0] if layout.title != "rank" else ""
    read = next(read for role, read in _TABLE_READERS.items() if layout.has(role))
    box.how = described(table, layout, read(table, layout, box))
    if read is not exported.read:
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
    text = source.opening()
    head = list(islice(filter(None, map(str.strip, re.split("[\r\n]", text))), _OPENING_LINES))
    opening = "".join(line + "\n" for line in head if not line.startswith(("#", "//", "```")))
    found = next((name for name, start in _OPENINGS.items() if re.match(start, opening)), None)
    named = any(re.match(r"#\s*ALTERNATIVE NAME \d", line, re.IGNORECASE) for line in head)
    return "preflib" if named and found != "blt" else found or "csv"
