"""The table of questions that `askless export` writes, read back to the same ballots."""

from dataclasses import dataclass, field

from askless.v1.ballot_pb2 import Alternative
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.file_ballots import Tags, counted
from askless_service.formats.orders import RANKED, SKIP, TRUNCATED, level, order_by, picked
from askless_service.formats.tables import cells
from askless_service.formats.tables.layout import AnyRole, Layout, tags_reader
from askless_service.formats.tables.table import Table

_SINGLE_COLUMNS: list[AnyRole] = [
    "voter",
    "ballot",
    "best",
    "worst",
    "answer",
    "ranks",
    "elicited",
    "fallible",
]
_RANKINGS = {"ranking": RANKED, "truncated": TRUNCATED}
_PICKS = ("", "pick", "choice")


@dataclass(slots=True)
class _Ballot:
    line: int
    count: int
    tags: Tags
    elicited: bool
    fallible: bool
    answers: list[str] = field(default_factory=list)


def find_exported(table: Table, layout: Layout) -> bool:
    """Whether this is such a table. If it is, the layout gets its roles."""
    if not {"ballot", "question", "shown_1", "answer"} <= set(table.columns.values()):
        return False
    layout.give(table, "voter", [table.find("voterid")])
    layout.give(table, "shown", table.keyed(r"shown\d+"))
    for role in _SINGLE_COLUMNS[1:]:
        layout.give(table, role, [table.find(role)])
    return True


def read(table: Table, layout: Layout, box: BallotBox) -> str:
    """Add the rows to the box, and return what they were read as. Names are taken as they are."""
    codes: dict[str, str] = {"": ""}
    ballots: dict[tuple[str, str], _Ballot] = {}
    tags_of, total = tags_reader(table, layout), 0

    def code(cell: str) -> str:
        if (name := cells.unguarded(cell)) not in codes:
            codes[name] = box.declare(Alternative(id=name))
        return codes[name]

    # A column that is absent is read from an empty cell after the last.
    positions = [(layout[role] or [-1])[0] for role in _SINGLE_COLUMNS]
    for row in table:
        voter, number, best, worst, kind, ranks, *marks = map([*row, ""].__getitem__, positions)
        if (ballot := ballots.get(owner := (cells.unguarded(voter), number))) is None:
            elicited, fallible = (bool(mark.strip()) and cells.truth(mark) for mark in marks)
            count = table.count(row, layout.one("count"))
            ballot = _Ballot(table.source.line, count, tags_of(row), elicited, fallible)
            ballots[owner] = ballot
        shown = "".join([code(row[at]) for at in layout["shown"]])
        picks = code(best), code(worst)
        ballot.answers.append(_answer(kind.strip(), shown, picks, ranks, ballot.fallible))
        total += ballot.count
    for (voter, _), ballot in ballots.items():
        table.source.line, answers = ballot.line, "".join(ballot.answers)
        marked = {"elicited": ballot.elicited, "fallible": ballot.fallible}
        box.add_answers(answers, ballot.count, voter, ballot.tags, **marked)
    return f"an export of {counted(total, 'answer')}"


def _answer(kind: str, shown: str, picks: tuple[str, str], ranks: str, fallible: bool) -> str:
    if len(set(shown)) < len(shown):
        raise ValueError("an alternative is shown twice")
    if kind in _RANKINGS:
        places = [int(rank) for rank in ranks.split() if rank.isdecimal()] or range(len(shown))
        if len(places) != len(shown):
            raise ValueError(f"{quoted(ranks)} is not a rank for each of those shown")
        return shown and _RANKINGS[kind] + order_by(zip(places, shown, strict=True))
    if kind not in (*_PICKS, "tie", "skip"):
        kinds = quoted("pick", "tie", "skip", *_RANKINGS)
        raise ValueError(f"the answer {quoted(kind)} is none of {kinds}")
    if len(shown) < 2:
        raise ValueError("a question shows at least two alternatives")
    if kind not in _PICKS:
        return RANKED + level(shown) if kind == "tie" else SKIP + shown
    if picks[0] == picks[1] or not all(pick in shown for pick in picks):
        raise ValueError("the best and the worst must be different ones of those shown")
    return picked(shown, *picks, through_middle=fallible)
