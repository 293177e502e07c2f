"""Layouts with a question in each row: winner and loser, arenas, win counts, best and worst."""

import re
from string import ascii_lowercase

from askless_service.formats.tables.layout import Layout
from askless_service.formats.tables.long_form import RANK_HEADING, SCORE_HEADING
from askless_service.formats.tables.presets.headings import PEOPLE
from askless_service.formats.tables.table import Table, key

# In the order of preference, where a table has several sets of them.
_NOUNS = (
    *("model", "item", "option", "player", "team", "candidate", "alternative", "shown", "object"),
    *("stimulus", "system", "condition", "image", "idea", "name", ""),
)
_NOUN = f"(?:{'|'.join(_NOUNS)}|choice)"
_SIDES = (("left", "right"), ("home", "away"))
_OUTCOMES = (
    ("winner", "loser"),
    ("winning", "losing"),
    ("chosen", "notchosen"),
    ("chosen", "unchosen"),
    ("chosen", "rejected"),
    ("selected", "notselected"),
    ("preferred", "notpreferred"),
    ("better", "worse"),
)
BEST_HEADINGS = (
    "winner",
    "best",
    "most",
    "chosen",
    "selected",
    "preferred",
    "choice",
    "label",
    "vote",
)
_WORST_HEADINGS = ("worst", "least")


def find_comparisons(table: Table, layout: Layout) -> bool:
    """Whether the rows are questions. If they are, the layout gets the roles that it lacks."""
    shown = layout["shown"] or _shown(table)
    if layout.has("wins") or (not layout.has("best", "worst") and (wins := _wins(table, shown))):
        layout.give(table, "shown", shown)
        layout.give(table, "wins", layout["wins"] or wins)
    elif layout.has("best") and layout.has("worst") and len(shown) <= 2:
        pass
    elif layout.has("best", "worst") or layout.has("shown") or len(shown) > 2:
        if not (_picks(table, layout, shown) or _outcome(table, layout)):
            return False
    elif not (_outcome(table, layout) or _picks(table, layout, shown)):
        return False
    counts = ("ties", "draws", "winnertie", "winnermodeltie") if layout.has("wins") else ()
    layout.give(table, "ties", [table.find("tie", "draw", *counts)])
    layout.give(table, "valid", [table.find("valid")])
    return True


def _shown(table: Table) -> list[int]:
    """`left` and `right`, `model_a` and `model_b`, or `Item1` to `Item4`."""
    positions = {key(heading): at for at, heading in table.columns.items()}
    for noun in ("", *_NOUNS, "choicetext", "id"):
        for sides in _SIDES:
            for keys in ([side + noun for side in sides], [noun + side for side in sides]):
                if positions.keys() >= set(keys):
                    return [at for one in keys if (at := table.find(one)) is not None]
    for noun in _NOUNS:
        for ends in (ascii_lowercase, map(str, range(1, len(positions) + 1))):
            run = []
            for end in ends if noun or isinstance(ends, str) else ():
                if noun + end not in positions or (at := table.find(noun + end)) is None:
                    break
                run.append(at)
            if len(run) > 1:
                return run
    return []


def _wins(table: Table, shown: list[int]) -> list[int]:
    """`win1` beside `player1`, or `winner_model_a` beside `model_a`."""
    found = []
    for number, at in enumerate(shown, 1):
        own = re.escape(key(table.headings[at]))
        side = f"(?:{own}|{number}|{own[-1:]})"
        if len(own_wins := table.keyed(f"(?:wins?|winner|won){side}|{side}(?:wins?|won)")) != 1:
            return []
        found += own_wins
    return found if len(set(found)) == len(shown) > 1 else []


def _picks(table: Table, layout: Layout, shown: list[int]) -> bool:
    def first(words: tuple[str, ...]) -> int | None:
        patterns = (f"{_NOUN}{word}|{word}(?:{_NOUN}|preferred|important)" for word in words)
        found = next(filter(None, map(table.keyed, patterns)), [])
        return found[0] if len(found) == 1 else table.find(*words)

    best, worst = first(BEST_HEADINGS), first(_WORST_HEADINGS)
    if not shown or not (layout.has("best", "worst") or {best, worst} != {None}):
        return False
    layout.give(table, "shown", shown)
    layout.give(table, "best", [best])
    layout.give(table, "worst", [worst])
    return True


def _outcome(table: Table, layout: Layout) -> bool:
    """`Winner Text` and `Loser Text`, or `item_chosen` and `item_rejected`."""
    positions = {key(heading): at for at, heading in table.columns.items()}
    for good, bad in _OUTCOMES:
        # By what the columns hold: a text, a name, an id, or they do not say.
        pairs: dict[str, list[int | None]] = {}
        for heading in positions:
            found = re.fullmatch(f"({_NOUN}){good}({_NOUN}??)(text|name|id|)", heading)
            if found and (other := f"{found[1]}{bad}{found[2]}{found[3]}") in positions:
                pairs.setdefault(found[3], [table.find(heading), table.find(other)])
        for kind in filter(pairs.__contains__, ("text", "name", "", "id")):
            layout.give(table, "best", pairs[kind][:1])
            layout.give(table, "worst", pairs[kind][1:])
            layout.give(table, "id", pairs.get("id", []) if kind != "id" else [])
            return True
    return False


def find_long_form(table: Table, layout: Layout) -> bool:
    """Whether each row is one alternative of one voter, as in `voter,item,rank`."""
    named = layout.has("alternative")
    names = layout["alternative"] or table.keyed(f"(?=.){_NOUN}(?:id|name)?")
    names = [at for at in names if named or key(table.headings[at]) not in ("name", "id")]
    people = layout["voter"] or table.keyed(f"(?:{'|'.join(PEOPLE)}|ballot)(?:id)?")
    ranks = layout["rank"] or table.keyed(f"{RANK_HEADING}|{SCORE_HEADING}")
    if not named:
        if not len(names) == len(people) == len(ranks) == 1:
            return False
        # A survey may have such columns too, among others and with one row for each person.
        voters = table.sampled(people[0])
        if len(set(voters)) == len(voters) and len(table.columns) > 3:
            return False
    layout.give(table, "alternative", names)
    layout.give(table, "voter", people[:1])
    layout.give(table, "task", [table.find("task", "taskid", "set", "question", "questionid")])
    if not layout.has("best", "worst"):
        # With no voter, each column of numbers is one.
        numeric = [at for at in table.columns if table.figures(at) and not layout.has("voter")]
        layout.give(table, "rank", ranks if len(ranks) == 1 else numeric)
    if not layout.has("rank", "best", "worst"):
        raise ValueError("name what each alternative was given with --rank, --best or --worst")
    return True
