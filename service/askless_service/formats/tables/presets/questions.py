"""Layouts of surveys and elections, in which a few of many columns make up a ranking question."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile

from askless_service.formats.errors import quoted
from askless_service.formats.names import clean, folded
from askless_service.formats.tables import cells, lists
from askless_service.formats.tables.header import QUALTRICS
from askless_service.formats.tables.layout import Layout
from askless_service.formats.tables.places import is_election
from askless_service.formats.tables.table import Table, key

# `Question [Label]`. The first form is the one that is exported, and allows any label.
_GRID_HEADING = re.compile(r"(rank) \[(.*)\]|(.*?)\[((?:[^][]|\[[^][]*\])*)\]", re.DOTALL)
# `Q1_3`. With DO, the column holds the display order.
_QUALTRICS_HEADING = re.compile(r"(.+?)([_ ]DO)?[_ ]\d+", re.IGNORECASE)
# Dominion's `Mayor [Ana(2)]`, and Clear Ballot's `Choice_6_1:Mayor:2:Number of Winners 1:Ana:NON`.
_MARK_HEADINGS = (
    re.compile(r"(?:(?P<contest>.*?) \[)?(?P<name>.+?) ?\((?P<place>\d{1,3})\)\]?"),
    re.compile(
        r"Choice_\w+:(?P<contest>.*):(?P<place>\d{1,3}):Number of Winners \d+:(?P<name>.+):.*"
    ),
)
# What R, polars and `--header 0` call columns that have no heading.
_NUMBERED_HEADING = re.compile(r"(?:V|X|column_)?(\d{1,6})")
_RANKING_HEADING = re.compile(r"rank(ings?|ed)?|order(ing)?|ballot|preferences?|vote")


def find_questions(table: Table) -> list[Layout]:
    """Every ranking question. Those that are grids come first."""
    found = _marks(table)
    used = {at for question in found for at in question["mark"]}
    free = {at: table.texts[at] for at in table.columns if at not in used}
    if not found:
        found = _grids_among(table, free)
        used = {at for question in found for at in question.labels}
        free = {at: text for at, text in free.items() if at not in used}
    return found + _places(free) + _lists(table, free)


def choose(table: Table, questions: list[Layout]) -> Layout:
    """The question that was asked for, or else the only one that holds rankings."""
    if (wanted := table.source.options.question) is not None:
        matches = _matching(questions, folded(wanted))
    else:
        matches = [each for each in questions if _holds_rankings(table, each)] or questions
    if len(matches) == 1:
        return matches[0]
    listing = "".join(
        f"\n  {number}. {quoted(each.title.partition(chr(10))[0].strip() or each.code)}: "
        + quoted(*dict.fromkeys(each.labels.values()))
        for number, each in enumerate(questions, 1)
    )
    raise table.source.error(f"choose one question with --question NUMBER:{listing}", 0)


def _holds_rankings(table: Table, question: Layout) -> bool:
    """Not a grid of ticks or of words."""
    if question.roles or _places_of(question):
        return True
    return any(map(table.figures, question.labels)) or not any(map(table.sampled, question.labels))


def _matching(questions: list[Layout], wanted: str) -> list[Layout]:
    if wanted.isdecimal() and 0 < int(wanted) <= len(questions):
        return [questions[int(wanted) - 1]]
    exact = [
        each
        for each in questions
        if wanted in (folded(each.title.partition("\n")[0]), folded(each.code))
    ]
    return exact or [each for each in questions if wanted in folded(f"{each.code} {each.title}")]


def _places_of(question: Layout) -> dict[int, int]:
    """The place that each column's label names, if all do."""
    if question.places:
        return question.places
    places = {at: _place_of(label) for at, label in question.labels.items()}
    named = {at: place for at, place in places.items() if place is not None}
    return named if len(named) == len(question.labels) else {}


def _place_of(label: str) -> int | None:
    if numbered := _NUMBERED_HEADING.fullmatch(label):
        return int(numbered[1])
    return found[0] if (found := cells.place_within(label)) else None


def labels_of(table: Table, positions: list[int]) -> dict[int, str]:
    """The alternatives that these columns stand for, if all are of one grid."""
    grids = _grids_among(table, positions)
    return grids[0].labels if grids and len(grids[0].labels) == len(positions) else {}


def _grids_among(table: Table, positions: Iterable[int]) -> list[Layout]:
    headings = {at: table.headings[at] for at in positions}
    return _qualtrics(table, headings) if table.header.tool == QUALTRICS else _grids(headings)


def settle(table: Table, question: Layout) -> None:
    """Make a question's columns places that hold names, or alternatives that hold numbers."""
    if question.roles:
        return
    labels, values, places = question.labels, table.source.options.values, _places_of(question)
    if values == "names" and not places:
        raise ValueError(
            f"--values names needs columns like '1st choice', not {quoted(*labels.values())}"
        )
    if not places or question.title == "rank" or values not in (None, "names"):
        question.roles["rank"] = list(labels)
        return
    question.roles["place"] = sorted(places, key=places.__getitem__)
    counts = [at for at in labels if len(table.figures(at)) == len(table.sample) > 0]
    if counts and any(table.sampled(at) and not table.figures(at) for at in labels):
        name = quoted(table.name(counts[0]))
        raise ValueError(
            f"{name} holds numbers, and other places names. Add --count {name} if it says how many "
            f"voters a row has, or else --ignore {name}"
        )
    held = sum(len(table.sampled(at)) for at in labels)
    numeric = held and 2 * sum(len(table.figures(at)) for at in labels) >= held
    ordinal = all(
        re.search(r"(\dst|\dnd|\drd|\dth|first|second)\b", label.lower())
        for label in [*labels.values()][:2]
    )
    if numeric and not (values or ordinal or is_election(table, question)):
        raise ValueError(
            f"the columns {quoted(*labels.values())} hold numbers. Add --values names if the "
            "columns are places and the numbers stand for alternatives, or --values ranks or "
            "--values scores if the columns are the alternatives."
            + " If this line is a ballot, add a header above it, or --header 0 as well"
            * (all(map(str.isdecimal, labels.values())) and bool(table.header.end))
        )
    if len(set(places.values())) < len(places):
        raise ValueError(f"two columns stand for one place: {quoted(*labels.values())}")
    options = table.source.options
    first, last = min(places.values()), max(places.values())
    if (first > 1 or last - first >= len(places)) and not (options.ignore or options.columns):
        raise ValueError(
            f"a place is missing among {quoted(*labels.values())}. Name all, in order, with --place"
        )


def _qualtrics(table: Table, headings: dict[int, str]) -> list[Layout]:
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for at, heading in headings.items():
        if (found := _QUALTRICS_HEADING.fullmatch(heading)) and not found[2]:
            groups[found[1]].append(at)
    questions = []
    for code, positions in groups.items():
        wordings = [re.split(" [-–] ", table.texts[at]) for at in positions]
        stems = zip(*(parts[:-1] for parts in wordings), strict=False)
        shared = [parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, stems)]
        labels = [clean(" - ".join(parts[len(shared) :])) for parts in wordings]
        if len(labels) > 1:
            by_position = dict(zip(positions, labels, strict=True))
            questions.append(Layout(labels=by_position, title=" - ".join(shared), code=code))
    return questions


def _grids(headings: dict[int, str]) -> list[Layout]:
    """Headings like `Question [Spring]`, as from Google Forms."""
    groups: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for at, heading in headings.items():
        if found := _GRID_HEADING.fullmatch(heading):
            groups[clean(found[1] or found[3])][at] = clean(found[2] or found[4] or "")
    return [
        Layout(labels=labels, title=text)
        for text, labels in groups.items()
        if len(labels) > 1 or text == "rank"
    ]


def _places(headings: dict[int, str]) -> list[Layout]:
    """Headings that name a place, and often a contest as well: `1ST CHOICE MAYOR`."""
    found = {at: named for at, text in headings.items() if (named := cells.place_within(text))}
    # A form may word the question for each place differently.
    one_question = len({place for place, _ in found.values()}) == len(found)
    contests: defaultdict[str, Layout] = defaultdict(Layout)
    for at, (place, rest) in found.items():
        question = contests["" if one_question else key(rest)]
        question.title = question.title or ("" if rest.endswith("?") and one_question else rest)
        question.labels[at], question.places[at] = headings[at], place
    return [question for question in contests.values() if len(question.labels) > 1]


def _marks(table: Table) -> list[Layout]:
    """Contests with a column of 0 and 1 for each candidate and place."""
    contests: defaultdict[str, Layout] = defaultdict(Layout)
    for at, heading in table.columns.items():
        if found := next(filter(None, (each.fullmatch(heading) for each in _MARK_HEADINGS)), None):
            contest = contests[title := found["contest"] or ""]
            contest.title = re.sub(r"\s*\(Number of positions=.*", "", title)
            contest.labels[at], contest.places[at] = clean(found["name"]), int(found["place"])
            contest.roles.setdefault("mark", []).append(at)
    return [
        contest
        for contest in contests.values()
        if 1 < len(set(contest.places.values())) < len(contest.places)
        and len(set(contest.labels.values())) < len(contest.labels)
    ]


def _lists(table: Table, headings: dict[int, str]) -> list[Layout]:
    """Columns whose cells each hold an order, as from Microsoft Forms.

    Several ticked boxes are written the same way, but they are not the same few in every cell.
    """
    questions = []
    for at, heading in headings.items():
        sample = list(dict.fromkeys(table.sampled(at)))
        try:
            separator = lists.find_separator(sample)
            orders = [lists.names(cell, separator) for cell in sample if separator]
        except ValueError:
            continue
        sets = Counter(frozenset(order) for order in orders if len(order) > 1)
        whole = max(sets.values(), default=0)
        asked = re.search(r"\b(rank|order)", heading, re.IGNORECASE) and separator != ","
        # A form may have gained or lost an option while it was open.
        usual = (
            2 * whole > len(orders)
            if asked
            else whole == len(orders) and len(set(map(tuple, orders))) > 1
        )
        if usual or (sets and _RANKING_HEADING.fullmatch(key(heading))):
            questions.append(Layout({"place": [at]}, {at: ", ".join(orders[0])}, title=heading))
    return questions
