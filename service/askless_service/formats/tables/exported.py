"""The table of questions that `askless export` writes, read back to the same ballots."""

from dataclasses import dataclass, field

from askless.text import counted
from askless.v1.ballot_pb2 import (
    UNRANKED_UNKNOWN,
    UNRANKED_WORSE,
    Alternative,
    AnsweredQuery,
    Ballot,
    Ranking,
)
from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.file_ballots import parts_record
from askless_service.formats.tables import cells
from askless_service.formats.tables.layout import AnyRole, Layout, tags_reader
from askless_service.formats.tables.table import Table

# Under `amends`, in a poll whose ballots accumulate.
ALWAYS = "always"

_MARKS: list[AnyRole] = ["elicited", "fallible", "amends", "unfinished"]
_COLUMNS: list[AnyRole] = [
    *_MARKS,
    *("ballot", "question", "best", "worst", "answer", "ranks", "sequence", "withdrawn"),
]
_KINDS = ("pick", "tie", "skip", "ranking", "reviewed")


@dataclass(slots=True)
class _Ballot:
    """Serialised messages, which add up when joined. Those `unasked` replace those `asked`."""

    line: int
    count: int
    fallible: bool
    rest: bytes
    asked: bytearray = field(default_factory=bytearray)
    unasked: bytes = b""


def find_exported(table: Table, layout: Layout) -> bool:
    """Whether this is such a table. If it is, the layout gets its roles."""
    if not {"ballot", "question", "shown_1", "answer"} <= set(table.columns.values()):
        return False
    layout.give(table, "voter", [table.find("voterid")])
    layout.give(table, "shown", table.keyed(r"shown\d+"))
    for role in _COLUMNS:
        layout.give(table, role, [table.find(role)])
    return True


def read(table: Table, layout: Layout, box: BallotBox) -> str:
    """Add the rows to the box, and return what they were read as. Names are taken as they are."""
    ballots: dict[tuple[str, str], _Ballot] = {}
    tags_of, withdrawn, total = tags_reader(table, layout), dict[str, bool](), 0
    for row in table:
        own = {role: row[at] if (at := layout.one(role)) is not None else "" for role in _COLUMNS}
        voter = "".join([cells.unguarded(row[at]) for at in layout["voter"]])
        if (ballot := ballots.get((voter, own["ballot"]))) is None:
            if own["amends"] == ALWAYS:
                own["amends"], box.ballot_mode = "yes", BALLOT_MODE_ACCUMULATE
            marks = {mark: bool(own[mark].strip()) and cells.truth(own[mark]) for mark in _MARKS}
            rest = Ballot(tags=dict(tags_of(row)), sequence=sum(_numbers(own["sequence"])))
            rest.elicited, rest.fallible, rest.amends, rest.unfinished = marks.values()
            count, raw = table.count(row, layout.one("count")), rest.SerializeToString()
            ballot = _Ballot(table.source.line, count, rest.fallible, raw)
            ballots[voter, own["ballot"]] = ballot
        shown = [name for at in layout["shown"] if (name := cells.unguarded(row[at]))]
        gone = _numbers(own["withdrawn"])
        withdrawn |= {name: at in gone for at, name in enumerate(shown, 1)}
        said = _said(own, shown, ballot.fallible)
        if said.HasField("reviewed_ranking"):
            ballot.rest += said.SerializeToString()
        elif own["question"].strip():
            ballot.asked += said.SerializeToString()
        else:
            ballot.unasked += said.SerializeToString()
        total += ballot.count
    for name in sorted(withdrawn):
        (box.withdrawn.append if withdrawn[name] else box.declare)(Alternative(id=name))
    while ballots:
        (voter, _), ballot = ballots.popitem()
        table.source.line = ballot.line
        whole = Ballot.FromString(ballot.rest + (ballot.unasked or ballot.asked))
        box.add_record(parts_record("", whole), ballot.count, voter)
    box.ballots.named.reverse()
    return f"an export of {counted(total, 'answer')}"


def add_answer(ballot: Ballot, answer: AnsweredQuery) -> None:
    """Adds an answer to a ballot as a session does. A best and a worst are several choices."""
    shown, best, worst = answer.shown_ids[:], answer.best_id, answer.worst_id
    if answer.tie:
        ballot.rankings.add(
            alternative_ids=shown, ranks=[1] * len(shown), unranked=UNRANKED_UNKNOWN
        )
    elif answer.skip:
        ballot.skips.add(offered_ids=shown)
    else:
        middle = [id_ for id_ in shown if id_ not in (best, worst)]
        # Fallible pairs weigh by how often they are stated, so none may be added.
        offered = [best, *middle] if ballot.fallible and middle else shown
        if best:
            ballot.choices.add(offered_ids=offered, chosen_ids=[best])
        for other in middle if worst else ():
            ballot.choices.add(offered_ids=[other, worst], chosen_ids=[other])


def _numbers(cell: str) -> list[int]:
    """pandas writes a column of whole numbers that has gaps as 1.0."""
    return [cells.whole_number(word, "point") for word in cell.split()]


def _said(own: dict[AnyRole, str], shown: list[str], fallible: bool) -> Ballot:
    """What one row says."""
    if len(set(shown)) < len(shown):
        raise ValueError("an alternative is shown twice")
    if (kind := own["answer"].strip() or "pick") not in _KINDS:
        raise ValueError(f"the answer {quoted(kind)} is none of {quoted(*_KINDS)}")
    if kind == "reviewed":
        return Ballot(reviewed_ranking=_ranking(shown, own["ranks"]))
    if kind == "ranking":
        return Ballot(rankings=[_ranking(shown, own["ranks"])])
    if len(shown) < 2:
        raise ValueError("a question shows at least two alternatives")
    answer, said = AnsweredQuery(shown_ids=shown), Ballot(fallible=fallible)
    if kind == "pick":
        answer.best_id, answer.worst_id = picks = [
            cells.unguarded(own[e]) for e in ("best", "worst")
        ]
        if picks[0] == picks[1] or not set(picks) <= {"", *shown}:
            raise ValueError("the best and the worst must be different ones of those shown")
    else:
        setattr(answer, kind, True)
    add_answer(said, answer)
    return said


def _ranking(shown: list[str], cell: str) -> Ranking:
    """Any that are shown beyond the last rank are worse than the others."""
    ranks = _numbers(cell) or list(range(1, len(shown) + 1))
    if not 0 < len(ranks) <= len(shown) or ranks != sorted(ranks) or ranks[0] < 1:
        raise ValueError(f"{quoted(cell)} are not the ranks of those shown, like '1 1 3'")
    ranking = Ranking(alternative_ids=shown[: len(ranks)], unranked=UNRANKED_UNKNOWN)
    if len(set(ranks)) < len(ranks):
        ranking.ranks.extend(ranks)
    if len(ranks) < len(shown):
        ranking.unranked = UNRANKED_WORSE
        ranking.offered_ids.extend(shown)
    return ranking
