"""A pandas or polars frame, read as the table in a file is."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np

from askless.names import Id
from askless_service.formats.errors import FileError
from askless_service.formats.names import clean
from askless_service.formats.options import DecimalMark
from askless_service.formats.reading import Options, read_rows
from askless_service.formats.source import Source
from askless_service.formats.tables.cells import as_cell
from askless_service.formats.tables.rows import Row
from askless_service.library.pair_frames import read_plain_pairs
from askless_service.library.read_ballots import ReadBallots

Frame = nw.DataFrame[Any]

# As in a file, the header is line 1.
_FIRST_LINE = 2
# So many rows at a time are held as text.
_CHUNK_ROWS = 10_000
# What pandas and polars call a column that had no heading in its file.
_NO_HEADING = re.compile(r"^(Unnamed: |_duplicated_)\d+$")


class _FrameSource(Source):
    def __post_init__(self) -> None:
        pass

    def error(self, cause: str, line: int | None = None) -> FileError:
        row = (self.line if line is None else line) - _FIRST_LINE
        return FileError(f"row {row}: {cause}" if row >= 0 else cause)


def as_frame(ballots: object) -> Frame | None:
    """None for what is no frame. A pandas index that has a name counts as a column."""
    frame: Any = nw.from_native(ballots, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    if (index := nw.maybe_get_index(frame)) is not None:
        named = [name for name in index.names if name is not None and name not in frame.columns]
        frame = nw.from_native(frame.to_native().reset_index(named)) if named else frame
    found: Frame = frame
    return found


def read_frame(frame: Frame, options: Options) -> ReadBallots:
    if options.header is not None:
        raise ValueError("A frame's header is its columns. Rename them, or name their roles.")
    if options == Options(unranked=options.unranked) and (pairs := read_plain_pairs(frame)):
        return pairs
    file = read_rows(_FrameSource(Path("frame"), options), _rows(frame, options.decimal))
    ids = {alternative.id for alternative in file.alternatives}
    return ReadBallots.of_file(
        file, _own_ids(frame, ids, by_place=options.values == "names" or bool(options.place))
    )


def _rows(frame: Frame, decimal: DecimalMark | None) -> Iterator[Row]:
    yield _FIRST_LINE - 1, _headings(frame)
    for start in range(0, len(frame), _CHUNK_ROWS):
        columns = [
            [as_cell(value, decimal) for value in _values(column[start : start + _CHUNK_ROWS])]
            for column in frame.iter_columns()
        ]
        yield from enumerate(map(list, zip(*columns, strict=True)), start + _FIRST_LINE)


def _headings(frame: Frame) -> list[str]:
    """The columns of `DataFrame(rankings)` are places, unless they hold numbers."""
    headings = [str(heading) for heading in frame.columns]
    unnamed = all(heading in (str(at), f"column_{at}") for at, heading in enumerate(headings))
    if unnamed and not any(dtype.is_numeric() for dtype in frame.schema.values()):
        return [f"choice {at + 1}" for at in range(len(headings))]
    return [_NO_HEADING.sub("", heading) for heading in headings]


def _values(column: nw.Series[Any]) -> list[Any]:
    """With None for every kind of missing value, and integers for whole numbers."""
    values = column.to_list()
    for at in np.flatnonzero(column.is_null().to_numpy()).tolist():
        values[at] = None
    return [_plain(value) if isinstance(value, float | np.ndarray) else value for value in values]


def _plain(value: Any) -> Any:
    """pandas makes floats of a column of integers that has a gap, and arrays of Parquet's lists."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    return int(value) if value.is_integer() else value if value == value else None


def _own_ids(frame: Frame, ids: set[str], by_place: bool) -> dict[str, Id]:
    """The heading or cell that each id was read from.

    An integer and its digits read alike, so ids are of the type that most of their columns have.
    """
    headings: dict[str, Id] = {clean(str(heading)): heading for heading in frame.columns}
    if ids <= headings.keys() and not by_place:
        return headings
    found: dict[bool, dict[str, Id]] = {False: {}, True: {}}
    columns = Counter[bool]()
    for column in frame.iter_columns():
        held = (
            v
            for cell in _values(column)
            for v in (cell if isinstance(cell, list | tuple) else [cell])
        )
        cells = {clean(str(v)): v for v in held if isinstance(v, str | int)}
        if cells and 2 * len(ids & cells.keys()) >= len(cells):
            integers = not any(isinstance(value, str) for value in cells.values())
            columns[integers] += 1
            found[integers] = cells | found[integers]
    integers = columns[True] > columns[False]
    return found[not integers] | found[integers]
