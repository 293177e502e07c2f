"""Tables with one alternative in each row, beside the rank, score or pick that a voter gave it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.file_ballots import Tags
from askless_service.formats.options import Values
from askless_service.formats.orders import OVERVOTE, RANKED, order_by, picked
from askless_service.formats.tables import cells
from askless_service.formats.tables.gathering import Gathering, voter_of
from askless_service.formats.tables.layout import Layout, counted_rows, listed, tags_reader
from askless_service.formats.tables.numbers import KINDS, number_reader
from askless_service.formats.tables.places import CACHED_CELLS, OVERVOTES, is_election
from askless_service.formats.tables.table import Table, key

RANK_HEADING = r"rank(ing)?|place|position|pos"
SCORE_HEADING = r"score|rating|points|stars"
_BEST, _WORST = -1.0, 1.0


@dataclass(slots=True)
class _Question:
    """The rows of one voter and task."""

    line: int
    count: int
    tags: Tags
    codes: str = ""
    places: list[float] = field(default_factory=list)


def read(table: Table, layout: Layout, box: BallotBox) -> str:
    """Add the rows to the box, and return what they were read as."""
    values = _values(table, layout)
    election = is_election(table, layout)
    if election:
        box.hand_marked, box.unranked = True, box.unranked or "worse"
    gathering = Gathering(table, layout, box)
    for (voter, _), question in _questions(table, layout, values, box).items():
        table.source.line, codes = question.line, question.codes
        if not election and len(set(codes)) < len(codes):
            twice = box.alternatives[Counter(codes).most_common(1)[0][0]].id
            raise ValueError(
                f"one voter has {quoted(twice)} twice. If they answered several questions, name "
                "the column that tells them apart with --task"
            )
        places = list(zip(question.places, codes, strict=True))
        if not values:
            gathering.add(_pick(places), question.count, voter, question.tags)
            continue
        order = order_by(_with_overvotes(places) if election else places)
        if layout.has("task"):
            order = box.mended(order, question.count)
            gathering.add(order and RANKED + order, question.count, voter, question.tags)
        else:
            box.add(order, question.count, None, voter, question.tags)
    gathering.close()
    kind = KINDS.get(values, "ranks, with 1 as the best") if values else "choices"
    return f"{kind}, and a row for each alternative"


def _values(table: Table, layout: Layout) -> Values | None:
    """What the `rank` columns hold, if there are any."""
    if not layout.has("voter", "task") and len(layout["rank"]) < 2:
        raise ValueError("name the column that says which rows go together: --voter or --task")
    if not layout.has("rank"):
        return None
    if (values := table.source.options.values) in ("ranks", *KINDS):
        return values
    heading = key(table.headings[layout["rank"][0]])
    if re.fullmatch(f"{RANK_HEADING}|{SCORE_HEADING}", heading):
        return "ranks" if re.fullmatch(RANK_HEADING, heading) else "scores"
    raise ValueError(
        f"say what {listed(table, layout['rank'])} holds: --values ranks if 1 is best, or "
        "--values scores if the highest is"
    )


def _questions(
    table: Table, layout: Layout, values: Values | None, box: BallotBox
) -> dict[tuple[str, object], _Question]:
    """By voter and task. Where there are several `rank` columns, each is a voter of its own."""
    name_at, voter_at, task_at = layout["alternative"][0], layout.one("voter"), layout.one("task")
    number, tags_of = (
        lru_cache(CACHED_CELLS)(number_reader(table, values)),
        tags_reader(table, layout),
    )
    questions: dict[tuple[str, object], _Question] = {}
    columns = layout["rank"] or [name_at]
    for row in counted_rows(table, layout):
        voter, task = (
            voter_of(table, row, voter_at),
            "" if task_at is None else row[task_at].strip(),
        )
        if not (voter or task or len(columns) > 1):
            raise ValueError("this row does not say whose it is")
        name = row[name_at]
        code = (
            "" if table.no_name(name) else OVERVOTE if key(name) in OVERVOTES else box.mention(name)
        )
        for at in columns:
            place = number(row[at]) if values else _mark(table, layout, row)
            if place == 0 and values == "ranks":
                raise ValueError(
                    "'0' is no rank. Add --blank 0 if it means unranked, or "
                    "--values ranks-from-0 if it is the best"
                )
            group = ("", (voter, task, at)) if len(columns) > 1 else (voter, task)
            if (question := questions.get(group)) is None:
                count = table.count(row, layout.one("count"))
                question = questions[group] = _Question(table.source.line, count, tags_of(row))
            if code and place is not None:
                question.codes += code
                question.places.append(place)
    return questions


def _mark(table: Table, layout: Layout, row: list[str]) -> float:
    best, worst = (
        any(not table.no_number(row[at]) and cells.truth(row[at]) for at in layout[role])
        for role in ("best", "worst")
    )
    if best and worst:
        raise ValueError("this row is marked as both the best and the worst")
    return _BEST * best + _WORST * worst


def _pick(marks: list[tuple[float, str]]) -> str:
    best, worst = ("".join(code for mark, code in marks if mark == end) for end in (_BEST, _WORST))
    if len(best) > 1 or len(worst) > 1:
        raise ValueError(
            "several of one question's rows are picked. If they are of several questions, name "
            "the column that tells them apart with --task"
        )
    shown = "".join(code for _, code in marks)
    return picked(shown, best, worst) if len(shown) > 1 and (best or worst) else ""


def _with_overvotes(places: list[tuple[float, str]]) -> list[tuple[float, str]]:
    marked: dict[float, str] = {}
    for place, code in places:
        marked[place] = OVERVOTE if marked.get(place, code) != code else code
    return list(marked.items())
