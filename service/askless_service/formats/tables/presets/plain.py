"""The plainest layout: each alternative's name over its ranks or scores, beside other columns.

Nothing marks which columns are which, so each one's numbers are held against its heading.
"""

import re
from collections import Counter
from itertools import pairwise
from operator import ne
from statistics import median

from askless_service.formats.errors import quoted
from askless_service.formats.names import folded
from askless_service.formats.tables import cells
from askless_service.formats.tables.layout import Layout, listed
from askless_service.formats.tables.numbers import are_strict_ranks, are_whole_rankings
from askless_service.formats.tables.presets import headings
from askless_service.formats.tables.table import Table, key

# What a table of questions calls its columns.
_ROLE_HEADING = re.compile(
    r"winner|loser|best|worst|chosen|choice|(left|right)\d*|outcome|result|label|item|rank|score|rating"
)
_RESULT_HEADING = re.compile(r"(wins?|won|score|goals|points)[12ab]")
_COMMON_WORDS = {"", "yes", "no", "true", "false", "other"}
# Fewer rows than this can be whole rankings by chance. So many more outweigh even a flag.
_FEW_ROWS, _MANY_ROWS = 3, 20
# A column with ranks among more kinds of words than this is free text.
_WORDS_FOR_UNRANKED = 3


def numeric_columns(table: Table) -> list[int]:
    """Those that hold ranks or scores, though many of their cells be words. An empty one may."""
    return [at for at in table.columns if _holds_numbers(table, at)]


def _holds_numbers(table: Table, at: int) -> bool:
    figures = table.figures(at)
    ranks = any(1 <= figure <= len(table.columns) for figure in figures)
    words = [cell for cell in set(table.sampled(at)) if cells.figure(cell) is None]
    return 2 * len(figures) >= len(table.sampled(at)) or (
        ranks and len(words) <= _WORDS_FOR_UNRANKED
    )


def find_plain(table: Table) -> Layout | None:
    """The alternatives' columns as `labels`, or None if under two. A doubt is a ValueError."""
    numeric = numeric_columns(table)
    reserved = [at for at in numeric if headings.is_reserved(table.headings[at])]
    chosen = [at for at in numeric if at not in reserved]
    for at in filter(table.figures, reserved):
        if _is_alternative(table, at, chosen):
            chosen = sorted([*chosen, at])
    if len(chosen) < 2 or (table.sample and not table.grid(chosen)):
        return None
    _check_header(table, chosen)
    _check_not_transposed(table, chosen)
    _check_not_questions(table, chosen)
    if not are_whole_rankings(table.grid(chosen), len(chosen)):
        _check_none_empty(table, chosen)
        chosen = _without_count(table, chosen)
    return Layout(labels={at: table.headings[at] for at in chosen})


def _is_alternative(table: Table, at: int, others: list[int]) -> bool:
    """Whether a column with a heading like `No` or `Frequency` is one of those ranked."""
    if key(table.headings[at]) in ("count", "voterid") or not (grid := table.grid(others)):
        return False
    own, alone = table.figures(at), len(others) > 1 and are_strict_ranks(grid, len(others))
    gaps = any(max(row) > len(row) - row.count(0) for row in grid)
    if (
        (gaps or not alone)
        and any(own)
        and are_strict_ranks(table.grid([*others, at]), len(others) + 1)
    ):
        return True
    if alone:
        return False
    within = min(map(min, grid)) <= min(own) and max(own) <= max(map(max, grid))
    numbering = headings.counts_rows(own) and key(table.headings[at]) not in headings.COUNTS
    if within and not (numbering or headings.is_id(table.headings[at])):
        name = quoted(table.name(at))
        raise ValueError(
            f"cannot tell whether {name} is an alternative. If it is, name them all with --rank. "
            f"If not, add --ignore {name}, or --count {name} if it says how many voters a row has"
        )
    return False


def _check_header(table: Table, chosen: list[int]) -> None:
    """Refuse a header that is a ballot, or whose names do not stand over their own columns."""
    names = [table.headings[at] for at in chosen]
    figures = [figure for name in names if cells.is_number(name) and (figure := cells.figure(name))]
    greatest = max(map(max, table.grid(chosen)), default=0)
    numbered = len(figures) >= len(names) - 1 and figures == sorted(set(figures))
    like_data = any(figure % 1 or figure <= greatest for figure in figures)
    suspect = like_data and (table.header.start or not numbered) and 2 * len(figures) >= len(names)
    if suspect and table.source.options.header is None:
        raise ValueError(
            "this line looks like a ballot, not a header. Give the header's line with --header N, "
            "or add a header, or add --header 0 to have the columns called 1, 2, 3"
        )
    if len(table.sample) > 1 and 0 < table.even_width <= chosen[-1]:
        raise ValueError(
            f"the header has {len(table.headings)} cells, and every row {table.even_width}. "
            "A name that holds the delimiter must be in quotes"
        )


def _check_not_questions(table: Table, chosen: list[int]) -> None:
    """Refuse to rank the numbers of a table whose alternatives are in its cells."""
    texts = {
        at: [folded(row[at]) for row in table.sample]
        for at in table.columns
        if at not in chosen and table.sampled(at)
    }
    names = {folded(table.headings[at]) for at in chosen}
    if len(table.sample) == len(names) and any(set(held) == names for held in texts.values()):
        raise ValueError(
            "the rows have the columns' names, as in a matrix of wins. Write that as rows of "
            "winner, loser and count. If each row is a ballot, name the alternatives with --rank"
        )
    found = [at for at in chosen if _RESULT_HEADING.fullmatch(key(table.headings[at]))]
    if not are_strict_ranks(table.grid(chosen), len(chosen)):
        found += [at for at in chosen if _ROLE_HEADING.fullmatch(key(table.headings[at]))]
        # The two sides of a pair draw on the same names, but never in one row.
        for (first, own), (second, other) in pairwise(texts.items()):
            if set(own) & set(other) - _COMMON_WORDS and all(map(ne, own, other)):
                found += [first, second]
    if found and 2 * len(found) + 2 >= len(chosen):
        raise ValueError(
            f"the columns {listed(table, sorted(set(found)))} look like those of questions, "
            f"and not like alternatives. {headings.NAME_THE_ROLES}"
        )


def _check_not_transposed(table: Table, chosen: list[int]) -> None:
    rows = len(table.sample)
    names = [at for at in table.columns if len(set(table.sampled(at))) == rows > 1]
    names = [at for at in names if at not in chosen and not table.figures(at)]
    voters = all(re.match("|".join(headings.PEOPLE), key(table.headings[at])) for at in chosen)
    down = are_whole_rankings([table.figures(at) for at in chosen], rows)
    if names and (voters or (down and not are_strict_ranks(table.grid(chosen), len(chosen)))):
        raise ValueError(
            "each column seems to be a voter, and each row an alternative. If so, add "
            f"--alternative {quoted(table.name(names[0]))}. "
            "If not, name the alternatives with --rank"
        )


def _check_none_empty(table: Table, chosen: list[int]) -> None:
    """An empty column beside whole rankings may be an optional question that nobody answered."""
    empty = [at for at in chosen if not table.figures(at)]
    whole = are_whole_rankings(table.grid(chosen), len(chosen) - len(empty))
    if empty and whole and len(table.sample) >= _FEW_ROWS and not table.source.options.unranked:
        raise ValueError(
            f"nothing stands under {listed(table, empty)}. If that is no alternative, add --ignore "
            f"{quoted(table.name(empty[0]))}. If nobody ranked it, add --unranked worse or "
            "--unranked unknown"
        )


def _without_count(table: Table, chosen: list[int]) -> list[int]:
    """The alternatives, if the only other numbers are plainly counts. Any others are refused."""
    odd = _out_of_scale(table, chosen) or _beside_rankings(table, chosen)
    if len(odd) == 1 and key(table.headings[odd[0]]) in headings.MAY_BE_COUNTS:
        return [at for at in chosen if at not in odd]
    if odd:
        name = quoted(table.name(odd[0]))
        raise ValueError(
            f"the numbers under {listed(table, odd)} are not like those of the alternatives. Add "
            f"--ignore {name}, or --tag {name} if it describes the voter, or --count {name} if it "
            "says how many voters a row has. If it is an alternative, name them all with --rank"
        )
    return chosen


def _out_of_scale(table: Table, chosen: list[int]) -> list[int]:
    """The few columns whose usual number is over twice the greatest of all the others."""
    usual = {at: median(found) for at in chosen if (found := table.figures(at))}
    ordered, greatest = sorted(usual, key=usual.__getitem__), 0.0
    for kept, at in enumerate(ordered):
        rest = ordered[:kept]
        if kept > 1 and usual[at] > 2 * greatest:
            least = min(table.figures(at))
            plainly = least > 2 * greatest and are_strict_ranks(table.grid(rest), kept)
            if plainly or (2 * kept >= len(ordered) and len(table.sample) >= _FEW_ROWS):
                return sorted(ordered[kept:])
        greatest = max(greatest, *table.figures(at))
    return []


def _beside_rankings(table: Table, chosen: list[int]) -> list[int]:
    """The column without which no row ties, if with it most do."""
    enough = _MANY_ROWS if table.source.options.values else _FEW_ROWS
    if len(chosen) < 3 or len(grid := table.grid(chosen)) < enough:
        return []
    tied = [row for row in grid if len(set(row)) < len(row)]
    if 2 * len(tied) <= len(grid):
        return []
    suspects = chosen
    for row in table.sample:
        figures = {at: cells.figure(row[at]) for at in chosen}
        seen = Counter(filter(None, figures.values()))
        if repeated := {figure for figure, times in seen.items() if times > 1}:
            suspects = [at for at in suspects if figures[at] in repeated]
            if len(repeated) > 1 or max(seen.values()) > 2 or not suspects:
                return []
    size = len(chosen) - 1
    odd = [at for at in suspects[:2] if are_strict_ranks(table.grid(set(chosen) - {at}), size)]
    return odd if suspects is not chosen else []
