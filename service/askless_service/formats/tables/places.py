"""Rows whose columns are places: they hold names, or mark one name each, or one holds them all."""

import re
from collections.abc import Callable
from functools import lru_cache

from askless.v1.ballot_pb2 import Alternative
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.names import clean
from askless_service.formats.orders import OVERVOTE, level
from askless_service.formats.tables import cells, lists
from askless_service.formats.tables.layout import Layout
from askless_service.formats.tables.table import Table, key

RowReader = Callable[[list[str]], str]

CACHED_CELLS = 100_000
OVERVOTES = {"overvote", "overvoted"}
_ELECTION_HEADING = r"castvoterecord|cvr(number|id)|precinct.*|ballot(style|type).*"
# R and databases write these for nothing, but any may also be a name.
_MISSING = {"na", "nan", "null", "\\n"}
_FILLERS = {"none", "blank", "0", "-1", ".", "?", "unranked", "empty"}
# So many ballots that end by repeating one word are no slip of their voters.
_TOO_MANY_TO_SLIP = 5


def is_election(table: Table, layout: Layout) -> bool:
    """Whether these are cast-vote records, on which whoever is not ranked is worse."""
    words = {
        key(row[at]) for at in (*layout["place"], *layout["alternative"]) for row in table.sample
    }
    headed = any(re.fullmatch(_ELECTION_HEADING, key(heading)) for heading in table.headings)
    return headed or layout.has("mark") or bool(words & {"undervote", *OVERVOTES})


def names_reader(table: Table, layout: Layout, box: BallotBox) -> RowReader:
    positions, box.hand_marked = layout["place"], True
    if len(positions) == 1:
        return _list_reader(table, positions[0], box)
    rows = [
        [clean(row[at]) for at in positions if not table.no_name(row[at])] for row in table.sample
    ]
    names, missing = {name for row in rows for name in row}, _missing_words(table, rows)
    numbered = "castvoterecord" in map(key, table.headings)
    spellings: dict[str, str] = {}

    @lru_cache(CACHED_CELLS)
    def code(cell: str) -> str:
        if table.no_name(cell) or (name := clean(cell)) in missing:
            return ""
        if key(name) in OVERVOTES or _several(name, names, "|;,/&"):
            return OVERVOTE
        if _several(name, names, "="):
            return level(map(box.mention, name.split("=")))
        # ES&S adds a candidate's number on the ballots of some places, and not of others.
        if numbered and name != (first := spellings.setdefault(_unnumbered(name), name)):
            table.source.notes.append(f"{quoted(name)} is read as {quoted(first)}.")
            name = first
        return box.mention(name)

    return lambda row: "".join([code(row[at]) for at in positions])


def _unnumbered(name: str) -> str:
    return re.sub(r"\s*\(\d{3,}\)$", "", name)


def _several(cell: str, names: set[str], marks: str) -> bool:
    """Whether a cell joins names with one of these marks, and is not itself a name with a mark."""
    for mark in filter(cell.__contains__, marks):
        known = [part.strip() in names for part in cell.split(mark)]
        if all(known) or (mark == "|" and (any(known) or cell not in names)):
            return True
    return False


def _missing_words(table: Table, rows: list[list[str]]) -> set[str]:
    """The words like `NA` that only ever end a ballot. Another such word is a ValueError."""
    followed, repeated = set[str](), dict[str, int]()
    for row in filter(None, rows):
        followed.update(name for name in row if name != row[-1])
        if len(row) > 2 and row[-1] == row[-2] != row[0]:
            repeated[row[-1]] = repeated.get(row[-1], 0) + 1
    last = {row[-1] for row in rows if row} - followed
    longest = max(map(len, rows), default=0)
    missing = {name for name in last if name.lower() in _MISSING}
    for name in sorted(last - missing) if not table.source.options.place else ():
        doubtful = repeated.get(name, 0) >= _TOO_MANY_TO_SLIP or name.lower() in _FILLERS
        # In whole rankings of the same few, the last is just unloved.
        whole = all(name in row and len(set(row)) == len(row) == longest for row in rows if row)
        if doubtful and not whole and key(name) not in OVERVOTES:
            raise ValueError(
                f"{quoted(name)} only ever ends a ballot. If it marks an empty place, add "
                f"--blank {quoted(name)}. If it is an alternative, name the places with --place"
            )
    return missing


def _list_reader(table: Table, at: int, box: BallotBox) -> RowReader:
    separator = lists.find_separator(table.sampled(at))
    code = lru_cache(CACHED_CELLS)(lambda name: "" if table.no_name(name) else box.mention(name))

    def order_of(row: list[str]) -> str:
        tiers = lists.split(row[at], separator)
        return "".join([level(filter(None, map(code, tier))) for tier in tiers])

    return order_of


def marks_reader(table: Table, layout: Layout, box: BallotBox) -> RowReader:
    """A column for each candidate and place, as Dominion and Clear Ballot write them."""
    names = dict.fromkeys(layout.labels[at] for at in layout["mark"])
    codes = {name: box.declare(Alternative(id=name)) for name in names}
    columns = [(at, layout.places[at], codes[layout.labels[at]]) for at in layout["mark"]]
    columns.sort(key=lambda column: column[1])
    box.hand_marked = True

    @lru_cache(CACHED_CELLS)
    def is_marked(cell: str) -> bool:
        # Dominion may add how much of the oval was filled: `1 (93%)`.
        return not table.no_number(cell) and cells.truth(cell.partition("(")[0].strip('=" '))

    def order_of(row: list[str]) -> str:
        marked: dict[int, str] = {}
        for at, place, code in columns:
            if row[at] != "0" and is_marked(row[at]):
                marked[place] = OVERVOTE if marked.get(place, code) != code else code
        return "".join(marked.values())

    return order_of
