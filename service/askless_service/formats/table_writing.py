"""Write CSV whose columns are known only once all of its rows are."""

import csv
import marshal
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from askless_service.formats.errors import FileError
from askless_service.formats.tables.cells import guarded

# A row's cells by their headings. Users' text must be `guarded`.
Record = dict[str, str | float | None]


class NotOneRankingError(FileError):
    """A voter's ballots say more than a row of ranks can."""


def yes(mark: object) -> str | None:
    return "yes" if mark else None


def tag_cells(tags: Mapping[str, str]) -> Record:
    """Behind `tag [`, no name is a formula."""
    return {f"tag [{name}]": guarded(value) for name, value in sorted(tags.items())}


def write_table(file: TextIO, columns: Sequence[str], records: Iterable[Record]) -> None:
    """A column such as `tag *` stands for the further headings that start so, as they first come.

    Until the last row, the others wait on disk.
    """
    headings, count = dict[str, object](), 0
    with tempfile.TemporaryFile() as spool:
        for record in records:
            headings |= record
            spool.write(len(row := marshal.dumps(record)).to_bytes(8) + row)
            count += 1
        fixed = set(columns)
        further, header = [heading for heading in headings if heading not in fixed], list[str]()
        for column in columns:
            matches = (heading for heading in further if heading.startswith(column[:-1]))
            header += matches if column.endswith("*") else [column]
        # Spreadsheets set to split at semicolons would find formulas inside unquoted text.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(header)
        spool.seek(0)
        for _ in range(count):
            record = marshal.loads(spool.read(int.from_bytes(spool.read(8))))
            writer.writerow(map(record.get, header))
