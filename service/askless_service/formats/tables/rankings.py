"""Tables with one ranking in each row."""

from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.options import ENDS, End
from askless_service.formats.orders import RANKED
from askless_service.formats.tables import cells, places
from askless_service.formats.tables.gathering import Gathering, voter_of
from askless_service.formats.tables.layout import Layout, counted_rows, tags_reader
from askless_service.formats.tables.numbers import numbers_reader
from askless_service.formats.tables.table import Table


def read(table: Table, layout: Layout, box: BallotBox) -> str:
    """Add the rows to the box, and return what they were read as."""
    if layout.has("rank"):
        order_of, kind = numbers_reader(table, layout, box)
    else:
        reader = places.marks_reader if layout.has("mark") else places.names_reader
        order_of, kind = reader(table, layout, box), "rankings"
        if places.is_election(table, layout):
            box.unranked = box.unranked or "worse"
    if layout.has("task"):
        _read_tasks(table, layout, order_of, box)
        return f"{kind}, each of those shown"
    count_at, voter_at = layout.one("count"), layout.one("voter")
    unranked_at = layout.one("unranked")
    marks = {mark: at for mark in ("elicited", "fallible") for at in layout[mark]}
    tags_of = tags_reader(table, layout)
    for row in counted_rows(table, layout):
        voter = "" if voter_at is None else cells.unguarded(row[voter_at])
        unranked = None if unranked_at is None else _left_out(row[unranked_at])
        marked = {mark: cells.truth(row[at]) for mark, at in marks.items() if row[at].strip()}
        box.add(order_of(row), table.count(row, count_at), unranked, voter, tags_of(row), **marked)
    return kind


def _read_tasks(table: Table, layout: Layout, order_of: places.RowReader, box: BallotBox) -> None:
    """Each row ranks a few that a voter was shown, and adds to their other rows."""
    count_at, voter_at = layout.one("count"), layout.one("voter")
    gathering, tags_of = Gathering(table, layout, box), tags_reader(table, layout)
    for row in counted_rows(table, layout):
        count = table.count(row, count_at)
        order = box.mended(order_of(row), count)
        gathering.add(order and RANKED + order, count, voter_of(table, row, voter_at), tags_of(row))
    gathering.close()


def _left_out(cell: str) -> End | None:
    if (word := cell.strip().lower()) and word not in ENDS:
        raise ValueError(f"column 'unranked': {quoted(cell)} is neither 'worse' nor 'unknown'")
    return ENDS.get(word)
