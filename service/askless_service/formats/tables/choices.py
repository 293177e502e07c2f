"""Tables with one question in each row: a pair, or a few of which the best or worst was picked."""

from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile, zip_longest
from operator import itemgetter

from askless.text import counted
from askless.v1.ballot_pb2 import Alternative
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.names import clean, folded
from askless_service.formats.orders import RANKED, level, picked
from askless_service.formats.tables import cells, lists
from askless_service.formats.tables.gathering import Gathering, voter_of
from askless_service.formats.tables.layout import Layout, counted_rows, tags_reader
from askless_service.formats.tables.places import CACHED_CELLS
from askless_service.formats.tables.table import Table, key

_TIES = {"tie", "tied", "tiebothbad", "bothbad", "bothgood", "draw", "equal"}
_TIE = -1
_ITSELF = "Rows that compare an alternative with itself are left out"

# A row's answers, each with how often it was given. None if it compares one with itself.
Answers = list[tuple[str, int]] | None
# A row, or those cells of it that say what was asked and answered.
Cells = dict[int, str]


def read(table: Table, layout: Layout, box: BallotBox) -> str:
    """Add the rows to the box, and return what they were read as."""
    reader = _by_wins if layout.has("wins") else _by_pick if layout.has("shown") else _by_outcome
    answers_in = reader(table, layout, box)
    used = [at for role in ("shown", "best", "worst", "wins", "ties", "id") for at in layout[role]]
    cells_of, count_at, voter_at = itemgetter(*used), layout.one("count"), layout.one("voter")
    answers_of = lru_cache(CACHED_CELLS)(lambda own: answers_in(dict(zip(used, own, strict=True))))
    gathering, tags_of = Gathering(table, layout, box), tags_reader(table, layout)
    for row in counted_rows(table, layout):
        if (answers := answers_of(cells_of(row))) is None:
            box.noted[_ITSELF] += 1
            continue
        count, voter, tags = (
            table.count(row, count_at),
            voter_of(table, row, voter_at),
            tags_of(row),
        )
        for answer, times in answers:
            gathering.add(answer, times * count, voter, tags)
    gathering.close()
    return counted(gathering.total, "comparison" if len(layout["shown"]) in (0, 2) else "choice")


def _says_tie(table: Table, layout: Layout, row: Cells) -> bool:
    return any(not table.no_number(row[at]) and cells.truth(row[at]) for at in layout["ties"])


def _by_outcome(table: Table, layout: Layout, box: BallotBox) -> Callable[[Cells], Answers]:
    """One column has the winner of two, and one the loser."""
    sides = list(zip_longest(layout["best"] + layout["worst"], layout["id"]))
    by_id: dict[str, str] = {}

    def code(row: Cells, name_at: int, id_at: int | None) -> str:
        """Where there are ids as well as names, they tell equal names apart."""
        if id_at is None or table.no_name(id_ := row[id_at].strip()):
            return box.mention(row[name_at])
        if id_ not in by_id:
            by_id[id_] = box.declare(Alternative(id=clean(row[name_at]) or id_))
        return by_id[id_]

    def answers(row: Cells) -> Answers:
        if all(table.no_name(row[at]) for at, _ in sides):
            return [("", 1)]
        if all(table.no_name(row[at]) or key(row[at]) in _TIES for at, _ in sides):
            raise ValueError("this row does not say who tied. Name their columns with --shown")
        winner, loser = (code(row, *side) for side in sides)
        if winner == loser:
            return None
        tied = _says_tie(table, layout, row)
        return [(RANKED + level(winner + loser) if tied else picked("", winner, loser), 1)]

    return answers


def _shown_reader(table: Table, layout: Layout) -> Callable[[Cells], list[str]]:
    """From a row to the names of those shown, with "" in an empty position."""
    positions = layout["shown"]
    if len(positions) == 1:
        separator = lists.find_separator(table.sampled(positions[0]))
        return lambda row: lists.names(row[positions[0]], separator)
    return lambda row: ["" if table.no_name(row[at]) else row[at] for at in positions]


def _codes(names: list[str], box: BallotBox) -> list[str]:
    codes = [name and box.mention(name) for name in names]
    if sum(map(bool, codes)) == 1:
        raise ValueError(f"{quoted(max(names))} is shown alone, or an alternative has no name")
    return codes


def _by_wins(table: Table, layout: Layout, box: BallotBox) -> Callable[[Cells], Answers]:
    """How often each of those shown won. One column alone has 1, 0 or 0.5 for the first of two."""
    shown_in, wins = _shown_reader(table, layout), layout["wins"]
    if len(layout["shown"]) not in ((2,) if len(wins) == 1 else (len(wins),)):
        raise ValueError("--wins takes a column for each of those --shown, or one for a pair")

    def times(cell: str) -> int:
        if table.no_number(cell):
            return 0
        if cell.strip().lower() in ("true", "false"):
            return int(cells.truth(cell))
        return cells.whole_number(cell, table.notation)

    def answers(row: Cells) -> Answers:
        codes = _codes(shown_in(row), box)
        if len(shown := "".join(set(codes))) == 1:
            return None
        ties = sum(times(row[at]) for at in layout["ties"])
        if len(wins) > 1:
            won = [times(row[at]) for at in wins]
        elif table.no_number(cell := row[wins[0]]):
            won = [0, 0]
        elif cells.figure(cell) == 0.5 or ties:
            won, ties = [0, 0], 1
        else:
            won = [int(first := cells.truth(cell.removesuffix(".0"))), int(not first)]
        if any(n and not code for code, n in zip(codes, won, strict=True)):
            raise ValueError("an alternative has wins, but no name")
        found = [(picked(shown, code, ""), n) for code, n in zip(codes, won, strict=True) if n]
        return found + [(RANKED + level(shown), ties)] * bool(ties and shown) or [("", 1)]

    return answers


def _by_pick(table: Table, layout: Layout, box: BallotBox) -> Callable[[Cells], Answers]:
    """The best, the worst or both, each told by its name or by its position."""
    shown_in, positions = _shown_reader(table, layout), _positions(table, layout)
    by_name, by_position = _how_told(table, layout, shown_in, positions)

    def position(cell: str, names: list[str]) -> int | None:
        named = _position_of(cell, names) if by_name else None
        meant = positions.get(key(cell)) if by_position or key(cell) in _TIES else None
        if named is not None and meant is not None and named != meant:
            raise ValueError(
                f"the winner {quoted(cell)} is both a name and a verdict. Add --values names, or "
                "--values positions if it says which of those shown was picked"
            )
        if (found := meant if named is None else named) is None and table.no_name(cell):
            return None
        if found is None or not (found == _TIE or "".join(names[found : found + 1])):
            sides = [table.headings[at] for at in layout["shown"]] if by_position else []
            advice = ". If 1 and 0 say whether the first won, name the column with --wins"
            raise ValueError(
                f"the {'winner' if len(names) == 2 else 'pick'} {quoted(cell)} "
                f"is none of {quoted(*filter(None, names), *sides, 'tie')}"
                + advice
                * (cell.strip() in ("0", "0.5") and len(names) == 2)
            )
        return found

    def answers(row: Cells) -> Answers:
        codes = _codes(names := shown_in(row), box)
        best, worst = (
            None if (at := layout.one(role)) is None else position(row[at], names)
            for role in ("best", "worst")
        )
        if len(shown := "".join(set(codes))) == 1:
            return None
        if shown and (_TIE in (best, worst) or _says_tie(table, layout, row)):
            return [(RANKED + level(shown), 1)]
        top, bottom = ("" if at in (None, _TIE) else codes[at or 0] for at in (best, worst))
        if top and top == bottom:
            return None
        return [(picked(shown, top, bottom) if top or bottom else "", 1)]

    return answers


def _position_of(cell: str, names: list[str]) -> int | None:
    for spelt in (clean, folded):
        if cell.strip() and spelt(cell) in (spellings := list(map(spelt, names))):
            return spellings.index(spelt(cell))
    return None


def _positions(table: Table, layout: Layout) -> dict[str, int]:
    """The position that each word stands for: `model_a`, `a`, `left`, or `1` under `item1`."""
    headings = [key(table.headings[at]) for at in layout["shown"]]
    positions = dict.fromkeys(_TIES, _TIE)
    if table.source.options.values == "positions":
        most = max(len(headings), 26)
        positions |= {word: at for at in range(most) for word in (str(at + 1), chr(ord("a") + at))}
    if len(headings) == 2:
        positions |= {"left": 0, "right": 1}
    if len(headings) > 1:
        start = _shared_letters(headings)
        end = _shared_letters([heading[start:][::-1] for heading in headings])
        positions |= {text[start : len(text) - end]: at for at, text in enumerate(headings)}
        positions |= {text: at for at, text in enumerate(headings)}
    positions.pop("", None)
    return positions


def _shared_letters(texts: list[str]) -> int:
    """How many letters all of these start with."""
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))))


def _how_told(
    table: Table, layout: Layout, shown_in: Callable[[Cells], list[str]], positions: dict[str, int]
) -> tuple[bool, bool]:
    """Whether picks may be names, and whether positions. If only one fits all, it is that one."""
    if (values := table.source.options.values) in ("names", "positions"):
        return values == "names", values == "positions"
    names = sides = True
    for row in table.sample:
        for at in layout["best"] + layout["worst"]:
            if not table.no_name(cell := row[at]) and key(cell) not in _TIES:
                names &= _position_of(cell, shown_in(dict(enumerate(row)))) is not None
                sides &= key(cell) in positions
    return names or not sides, sides or not names
