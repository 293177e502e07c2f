"""Which columns of a table make up a ranking question."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

from askless_service.formats.errors import quoted
from askless_service.formats.names import clean, folded
from askless_service.formats.tables import cells
from askless_service.formats.tables.table import Table, key

# `Question [Label]`. The first form is the one that is exported, and allows any label.
_GRID_HEADING = re.compile(r"(rank) \[(.*)\]|(.*?)\[((?:[^][]|\[[^][]*\])*)\]", re.DOTALL)
# `Q1_3`. With DO, the column holds the display order.
_QUALTRICS_HEADING = re.compile(r"(.+?)([_ ]DO)?[_ ]\d+", re.IGNORECASE)
_PERSON = "voter|respondent|response|participant|user|judge|student|ballot|session|submission|row"
_NOT_AN_ALTERNATIVE = re.compile(
    rf"(({_PERSON})(id|no|number|name)?|id|no|nr|number|#|index|unnamed\d*|timestamp|name"
    r"|email(address)?|comments?|notes?|remarks?|)"
)


@dataclass(frozen=True)
class Question:
    text: str
    labels: dict[int, str]
    """By position, what each of its columns stands for: an alternative, or a place."""
    code: str = ""

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].strip() or self.code


def choose_question(table: Table) -> Question:
    questions = _qualtrics(table) or _grids(table) or _plain(table)
    if not questions:
        raise ValueError(
            f"found no ballots: {table.listing}. Expected a column of ranks for each alternative, "
            "columns like '1st choice', or pairs like 'winner,loser' or 'left,right,winner'. "
            "If this is no table, name its format with --file-format"
        )
    wanted = table.source.options.question
    matches = questions if wanted is None else _matching(questions, folded(wanted))
    if len(matches) == 1:
        return matches[0]
    listing = "".join(
        f"\n  {number}. {quoted(question.title)}: {quoted(*question.labels.values())}"
        for number, question in enumerate(questions, 1)
    )
    raise table.source.error(f"choose one question with --question NUMBER:{listing}", 0)


def _matching(questions: list[Question], wanted: str) -> list[Question]:
    if wanted.isdecimal() and 0 < int(wanted) <= len(questions):
        return [questions[int(wanted) - 1]]
    exact = [each for each in questions if wanted in (folded(each.title), folded(each.code))]
    return exact or [each for each in questions if wanted in folded(f"{each.code} {each.text}")]


def _qualtrics(table: Table) -> list[Question]:
    """Codes like `Q1_3` in the header, `Question - Name` below them, and often a row of JSON."""
    has_json = len(table.sample) > 1 and '{"ImportId"' in "".join(table.sample[1][1])
    described = {key(cell) for _, row in table.sample[:1] for cell in row} & {
        "startdate",
        "responseid",
    }
    if not (has_json or described):
        return []
    texts = dict(enumerate(table.sample[0][1]))
    del table.sample[: 1 + has_json]
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for at, heading in table.columns.items():
        if (found := _QUALTRICS_HEADING.fullmatch(heading)) and not found[2]:
            groups[found[1]].append(at)
    questions = []
    for code, positions in groups.items():
        wordings = [re.split(" [-–] ", texts.get(at) or table.columns[at]) for at in positions]
        stems = zip(*(parts[:-1] for parts in wordings), strict=False)
        shared = [parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, stems)]
        labels = [clean(" - ".join(parts[len(shared) :])) for parts in wordings]
        if len(labels) > 1:
            text = " - ".join(shared)
            questions.append(Question(text, dict(zip(positions, labels, strict=True)), code))
    return questions


def _grids(table: Table) -> list[Question]:
    """Headings like `Question [Spring]`, as from Google Forms."""
    groups: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for at, heading in table.columns.items():
        if found := _GRID_HEADING.fullmatch(heading):
            groups[clean(found[1] or found[3])][at] = clean(found[2] or found[4] or "")
    return [
        Question(text, labels)
        for text, labels in groups.items()
        if len(labels) > 1 or text == "rank"
    ]


def _plain(table: Table) -> list[Question]:
    """Headings that are places, or else the columns of numbers, headed by alternatives."""
    labels = {at: heading for at, heading in table.columns.items() if cells.place(heading)}
    if len(labels) < 2:
        labels = {
            at: heading
            for at, heading in table.columns.items()
            if not _NOT_AN_ALTERNATIVE.fullmatch(key(heading)) and mostly_numbers(table.sampled(at))
        }
        if unused := [name for at, name in table.columns.items() if name and at not in labels]:
            table.source.notes.append(f"These columns are not alternatives: {quoted(*unused)}.")
    return [Question("", labels)] if len(labels) > 1 else []


def mostly_numbers(sample: list[str]) -> bool:
    """Whether cells are ranks or scores, but for slips. Those of an empty column are."""
    numeric = {cell for cell in set(sample) if cells.is_number(cell) or cells.place(cell)}
    return 2 * sum(cell in numeric for cell in sample) >= len(sample)
