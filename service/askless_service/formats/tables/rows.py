"""The rows of a delimited text or of a workbook, as text, each with the line it starts on."""

import csv
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from askless_service.formats.errors import quoted
from askless_service.formats.names import folded
from askless_service.formats.source import Source
from askless_service.formats.tables.cells import as_cell

if TYPE_CHECKING:
    from openpyxl import Workbook

Row = tuple[int, list[str]]

# Arena files hold whole conversations, and the csv module stops at 128 KiB.
csv.field_size_limit(max(csv.field_size_limit(), 2**26))
# Silencing openpyxl's warnings for each row would be slow.
_SHEET_ROWS_AT_ONCE = 1024
# Enough to get well past any titles and notes above a table.
_LINES_FOR_DELIMITER, _ROWS_FOR_SHEET = 500, 100


def find_delimiter(source: Source) -> str:
    """The delimiter that splits most of the first rows into equally many cells."""
    head = list(islice(source.lines(), _LINES_FOR_DELIMITER))
    if head and (stated := re.fullmatch(r'"?sep=(.)"?[\r\n]+', head[0])):
        return stated[1]

    def regularity(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            rows = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
            widths.update(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0)

    best = max("\t;|,", key=regularity)
    return best if regularity(best) else ","


def text_rows(source: Source, delimiter: str) -> Iterator[Row]:
    # Without `strict`, a quote that is never closed would swallow the rest of the file.
    reader = csv.reader(source.lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if line > 1 or not "".join(cells).startswith("sep="):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise source.error(f"a quote is misplaced or never closed ({error})", line) from error


def sheet_rows(source: Source) -> Iterator[Row]:
    import openpyxl

    decimal = source.options.decimal
    with source.path.open("rb") as file:
        try:
            # openpyxl warns of styles and extensions, and does so as late as it reads them.
            with warnings.catch_warnings(action="ignore"):
                workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
                sheet = workbook[_sheet_name(workbook, source)]
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            while True:
                with warnings.catch_warnings(action="ignore"):
                    some = list(islice(rows, _SHEET_ROWS_AT_ONCE))
                if not some:
                    return
                source.report(file.tell())
                for line, values in some:
                    yield line, [as_cell(value, decimal) for value in values]
        except (BadZipFile, KeyError, OSError, SyntaxError, zlib.error) as error:
            raise source.error(f"not a readable xlsx workbook ({error})", 0) from error


def _sheet_name(workbook: "Workbook", source: Source) -> str:
    """The sheet that was asked for, or else the only one that holds a table."""
    wanted = source.options.sheet
    tables: list[str] = []
    lists: list[str] = []
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # Some programs state too few rows.
        if wanted and folded(sheet.title) == folded(wanted):
            return sheet.title
        if sheet.sheet_state == "visible":
            rows = islice(sheet.iter_rows(values_only=True), _ROWS_FOR_SHEET)
            width = max((len(row) - row.count(None) for row in rows), default=0)
            if width:
                (tables if width > 1 else lists).append(sheet.title)
    names = tables or lists or workbook.sheetnames[:1]
    if wanted or len(names) > 1:
        raise source.error(f"choose a sheet with --sheet: {quoted(*tables, *lists)}", 0)
    return names[0]
