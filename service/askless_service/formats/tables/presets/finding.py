"""A table's layout: the roles that the user names, and the rest from the preset that fits."""

import re
from collections import Counter

from askless_service.formats.errors import quoted
from askless_service.formats.names import folded
from askless_service.formats.tables import cells
from askless_service.formats.tables.exported import find_exported
from askless_service.formats.tables.header import QUALTRICS
from askless_service.formats.tables.layout import Layout, listed, named_layout
from askless_service.formats.tables.numbers import are_whole_rankings
from askless_service.formats.tables.presets import headings, questions
from askless_service.formats.tables.presets.comparisons import (
    BEST_HEADINGS,
    find_comparisons,
    find_long_form,
)
from askless_service.formats.tables.presets.plain import find_plain, numeric_columns
from askless_service.formats.tables.table import Table, key


def find_layout(table: Table) -> Layout:
    """The role of every column that has one. Where one is in doubt, a ValueError asks for it."""
    layout = named_layout(table)
    _check_named(layout)
    named = layout.has("place", "rank", "best", "worst", "wins", "alternative")
    _find_tags_and_status(table, layout)
    if layout.has("alternative"):
        find_long_form(table, layout)
    elif layout.has("place", "rank"):
        layout.labels |= questions.labels_of(table, layout["rank"])
        _find_ranking_roles(table, layout)
    elif not named and find_exported(table, layout):
        pass
    elif find_comparisons(table, layout):
        people = (person + end for person in (*headings.PEOPLE, "session") for end in ("id", ""))
        layout.give(table, "voter", [table.find(*people)])
    elif layout.has("shown", "best", "worst", "wins", "ties"):
        raise ValueError(
            "a question needs --best and --worst, or --shown with either of them or with --wins"
        )
    elif not find_long_form(table, layout):
        _find_question(table, layout)
        _find_ranking_roles(table, layout)
    _find_count(table, layout)
    if not named:
        _check_no_hidden_count(table, layout)
    return layout


def _check_named(layout: Layout) -> None:
    asks = layout.has("shown", "best", "worst", "wins", "ties")
    kinds = layout.has("place") + layout.has("rank") + asks
    by_row = layout.has("alternative") and layout.has("place", "shown", "wins", "ties")
    if kinds > 1 or by_row or (layout.has("wins") and layout.has("best", "worst")):
        roles = ", ".join(
            f"--{role}" for role in layout.roles if role not in ("voter", "count", "tag")
        )
        raise ValueError(f"these do not go together: {roles}")


def _find_tags_and_status(table: Table, layout: Layout) -> None:
    for at, heading in list(table.columns.items()):
        if found := re.fullmatch(r"tag \[(.+)\]", heading, re.DOTALL):
            layout.roles.setdefault("tag", []).append(at)
            layout.labels[at] = found[1]
            del table.columns[at]
    if table.header.tool == QUALTRICS or "responseid" in map(key, table.headings):
        wordings = {at: {key(table.headings[at]), key(table.texts[at])} for at in table.columns}
        layout.give(table, "status", [at for at, own in wordings.items() if "status" in own][:1])


def _find_question(table: Table, layout: Layout) -> None:
    """Give the layout the columns of the one ranking question."""
    found = questions.find_questions(table)
    if table.source.options.header == 0 and not found:
        found = [Layout(labels=dict(table.columns))]
    numeric = [at for at in numeric_columns(table) if not headings.is_reserved(table.headings[at])]
    # `Plan [a]` and `Plan [b]` may be two of the names in a plain table.
    part = len(found) == 1 and set(found[0].labels) < set(numeric)
    if found and not (part and are_whole_rankings(table.grid(numeric), len(numeric))):
        question = questions.choose(table, found)
    elif not (question := find_plain(table) or Layout()).labels:
        raise ValueError(
            f"found no ballots: {table.listing}. {headings.NAME_THE_ROLES}. If these are not the "
            "headings, give their line with --header N, or add --header 0 if there are none. "
            "If this is no table, name its format with --file-format"
        )
    questions.settle(table, question)
    for role, positions in question.roles.items():
        layout.give(table, role, positions)
    layout.labels |= question.labels
    layout.places = question.places
    layout.title = question.title
    layout.code = question.code
    _check_no_hidden_place(table, layout, {at for other in found for at in other.labels})


def _find_ranking_roles(table: Table, layout: Layout) -> None:
    """The columns of an export, and the voter."""
    layout.give(table, "voter", [table.find("voterid")])
    for role in ("unranked", "elicited", "fallible"):
        layout.give(table, role, [table.find(role)])
    people = table.keyed(f"(?:{'|'.join(headings.PEOPLE)})(?:id)?")
    for at in () if layout.has("voter") else people:
        if repeated := [cell for cell, rows in Counter(table.sampled(at)).items() if rows > 1]:
            name = quoted(table.name(at))
            raise ValueError(
                f"{name} has {quoted(repeated[0])} on several rows. Add --voter {name} if only a "
                f"voter's last row counts, or --ignore {name} if every row does"
            )


def _find_count(table: Table, layout: Layout) -> None:
    if layout.has("count"):
        return
    found = table.keyed("|".join(headings.COUNTS))
    found = [at for at in found if key(table.headings[at]) == "count" or table.figures(at)]
    found += [at for at in table.keyed("|".join(headings.MAY_BE_COUNTS)) if table.figures(at)]
    if len(found) > 1:
        names = quoted(*map(table.name, found))
        raise ValueError(f"any of {names} may say how many voters a row has. Name one with --count")
    survey = table.header.tool or any(
        "time" in key(table.texts[at]) for at in table.columns if at not in found
    )
    if found and survey and key(table.headings[found[0]]) in headings.MAY_BE_ANSWERS:
        raise _doubtful_count(table, found[0])
    layout.give(table, "count", found)


def _doubtful_count(table: Table, at: int) -> ValueError:
    name = quoted(table.name(at))
    return ValueError(
        f"cannot tell what the numbers under {name} are. Add --count {name} if they say how many "
        f"voters a row has, --tag {name} if they describe the voter, or else --ignore {name}"
    )


def _check_no_hidden_count(table: Table, layout: Layout) -> None:
    """Refuse a column of whole numbers that may be counts under a heading that no preset knows."""
    if layout.has("count", "wins", "mark") or table.source.options.question:
        return
    responses = (headings.ONE_RESPONSE.fullmatch(key(text)) for text in table.texts)
    one_response = layout.has("voter") or any(responses)
    for at, heading in table.columns.items():
        if one_response and not headings.SOUNDS_LIKE_A_COUNT.fullmatch(key(heading)):
            continue
        held = table.sampled(at)
        numeric = 2 * len(held) >= len(table.sample) and all(map(cells.is_number, set(held)))
        figures = table.figures(at) if numeric else []
        if any(figure % 1 or figure < 0 for figure in figures) or set(figures) <= {0, 1}:
            continue
        numbering = len(figures) > 2 and headings.counts_rows(figures)
        if not (numbering or headings.is_reserved(heading)):
            raise _doubtful_count(table, at)


def _check_no_hidden_place(table: Table, layout: Layout, in_questions: set[int]) -> None:
    """Refuse a column that goes on with the ballot under a heading like `Last choice`."""
    if len(layout["place"]) < 2 or any(map(table.figures, layout["place"])):
        return
    ballots = [{folded(row[at]) for at in layout["place"]} for row in table.sample]
    names = set[str]().union(*ballots)
    for at, heading in table.columns.items():
        if at in in_questions or headings.is_reserved(heading) or not (held := table.sampled(at)):
            continue
        own = [(folded(row[at]), ballot) for row, ballot in zip(table.sample, ballots, strict=True)]
        further = sum(cell in names and cell not in ballot for cell, ballot in own if cell)
        name, first = quoted(table.name(at)), layout["place"][0]
        later = (folded(row[at]) in names - {"", folded(row[first])} for row in table.sample)
        if key(heading) in BEST_HEADINGS and not further and any(later):
            raise ValueError(
                f"{name} seems to pick one of {listed(table, layout['place'])}. If so, name those "
                f"with --shown, and add --best {name}. If they are a ranking, add --ignore {name}"
            )
        if 2 * further > len(held):
            raise ValueError(
                f"{name} holds alternatives too. If it is a place, name them all, best first, "
                f"with --place. If not, add --ignore {name}"
            )
