"""Tables with one voter's ranking in each row."""

import re
from collections.abc import Callable
from functools import lru_cache

from askless.v1.ballot_pb2 import Alternative
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.options import ENDS, End, Values
from askless_service.formats.orders import TIE, order_by
from askless_service.formats.tables import cells
from askless_service.formats.tables.questions import Question, choose_question, mostly_numbers
from askless_service.formats.tables.table import Table

_SOUNDS_LIKE_SCORES = re.compile(
    r"\b(scor(e|es|ing)|rat(e|ings?)|points|stars"
    r"|1\W+((is|being|the|for) )*(worst|least|lowest)"
    r"|([2-9]|\d\d+)\W+((is|being|the|for) )*(best|most|highest))\b",
    re.IGNORECASE,
)
# Qualtrics writes them as text or as numbers.
_TRIAL_STATUSES = {"Survey Preview", "Survey Test", "Spam", "1", "2", "8"}

RowReader = Callable[[list[str]], str]


def read(table: Table, box: BallotBox) -> None:
    count_at = table.take("count", "votes", "voters", "ballots")
    voter_at, unranked_at = table.take("voterid"), table.take("unranked")
    question = choose_question(table)
    found = {mark: table.find(mark) for mark in ("elicited", "fallible")}
    marks = {mark: at for mark, at in found.items() if at is not None and at not in question.labels}
    # Beside plain headings, "Weight" may well be one of the alternatives.
    if count_at is None and (weight_at := table.find("weight")) not in question.labels:
        count_at = weight_at
    status_at = table.find("status") if question.code else None
    box.title = "" if question.title == "rank" else question.title
    by_place = _holds_names(table, question)
    order_of = _names_reader(question, box) if by_place else _numbers_reader(table, question, box)
    trials = 0
    for row in table:
        if status_at is not None and row[status_at] in _TRIAL_STATUSES:
            trials += 1
        else:
            voter = "" if voter_at is None else cells.unguarded(row[voter_at])
            unranked = None if unranked_at is None else _left_out(row[unranked_at])
            marked = {mark: cells.truth(row[at]) for mark, at in marks.items() if row[at].strip()}
            box.add(order_of(row), table.count(row, count_at), unranked, voter, **marked)
    if trials:
        table.source.notes.append(f"Previews, tests and spam are left out: {trials:,}.")


def _left_out(cell: str) -> End | None:
    if (word := cell.strip().lower()) and word not in ENDS:
        raise ValueError(f"column 'unranked': {quoted(cell)} is neither 'worse' nor 'unknown'")
    return ENDS.get(word)


def _holds_names(table: Table, question: Question) -> bool:
    """Whether the columns are places that hold names, not alternatives that hold numbers."""
    labels, values = list(question.labels.values()), table.source.options.values
    numbered = all(cells.place(label) or label.isdecimal() for label in labels)
    if values == "names" and not numbered:
        raise ValueError(f"--values names needs columns like '1st choice', not {quoted(*labels)}")
    if values or not numbered or question.text == "rank":
        return values == "names"
    sample = [cell for at in question.labels for cell in table.sampled(at)]
    if sample and mostly_numbers(sample):
        raise ValueError(
            f"the columns {quoted(*labels)} hold numbers. Add --values names if the columns are "
            "places and the numbers stand for alternatives, or --values ranks or --values scores "
            "if the columns are the alternatives. If this line is a ballot, add a header above it"
        )
    return True


def _names_reader(question: Question, box: BallotBox) -> RowReader:
    places = [(cells.place(label) or int(label), at) for at, label in question.labels.items()]
    if len(dict(places)) < len(places):
        raise ValueError(f"two columns stand for one place: {quoted(*question.labels.values())}")
    positions = [at for _, at in sorted(places)]

    @lru_cache(maxsize=100_000)
    def code(cell: str) -> str:
        return "" if cells.no_name(cell) else box.mention(cell)

    return lambda row: "".join([code(row[at]) for at in positions])


def _numbers_reader(table: Table, question: Question, box: BallotBox) -> RowReader:
    """Unless something says which they are, numbers are ranks while no ballot speaks against it."""
    labels = question.labels
    columns = [
        (at, box.declare(Alternative(id=label or f"Column {at + 1}")))
        for at, label in labels.items()
    ]
    values = table.source.options.values or _evident_values(table, question)

    def doubt(reason: str) -> ValueError:
        return ValueError(
            f"{reason}, so these may be scores. Add --values ranks if 1 is best, or "
            f"--values scores if the highest is. The alternatives are {quoted(*labels.values())}; "
            "leave out a column that is none with --ignore COLUMN"
        )

    @lru_cache(maxsize=100_000)
    def place(cell: str) -> float | None:
        if cells.no_number(cell):
            return None
        if values == "scores":
            return -cells.number(cell, table.notation)
        rank = cells.place(cell) or cells.number(cell, table.notation)
        if not values and (rank % 1 or not 1 <= rank <= len(columns)):
            raise doubt(f"{quoted(cell)} is no rank from 1 to {len(columns)}")
        if rank < 1:
            raise ValueError(f"{quoted(cell)} is no rank: the best is 1, and an empty cell is none")
        return rank

    def order_of(row: list[str]) -> str:
        order = order_by(
            [(rank, code) for at, code in columns if (rank := place(row[at])) is not None]
        )
        if not values and TIE in order:
            raise doubt("two alternatives have the same number")
        return order

    if not values:
        if found := _SOUNDS_LIKE_SCORES.search(question.text):
            raise doubt(f"the question says {quoted(found[0])}")
        table.source.notes.append("The numbers are read as ranks, with 1 as the best.")
    return order_of


def _evident_values(table: Table, question: Question) -> Values | None:
    ordinals = any(cells.place(cell) for at in question.labels for cell in set(table.sampled(at)))
    asks_for_ranks = re.search(r"\brank", question.text, re.IGNORECASE)
    if ordinals or (asks_for_ranks and not _SOUNDS_LIKE_SCORES.search(question.text)):
        return "ranks"
    return None
