"""Tables with one comparison of two alternatives in each row."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache

from askless.v1.ballot_pb2 import Alternative
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.names import clean, folded
from askless_service.formats.orders import TIE
from askless_service.formats.tables import cells
from askless_service.formats.tables.table import Table, key

_SIDES = [
    ("left", "right"),
    *((f"{noun}a", f"{noun}b") for noun in ("model", "item", "option", "player", "")),
    *((f"{noun}1", f"{noun}2") for noun in ("model", "item", "option", "player")),
]
_OUTCOMES = [(f"winner{part}", f"loser{part}") for part in ("text", "name", "", "id")]
_PEOPLE = ("voter", "user", "judge", "respondent", "participant", "annotator", "worker", "session")
_TIES = {"tie", "tiebothbad", "bothbad", "draw", "equal"}
_MAX_REPEATS = 10_000

# From a row to the order of its two alternatives, or to "" if it holds no answer.
Comparison = Callable[[list[str]], str]


def find_comparison(table: Table, box: BallotBox) -> Comparison | None:
    """How to read this table's rows, if they are pairs."""
    for winner, loser in _OUTCOMES:
        if (first := table.find(winner)) is not None and (second := table.find(loser)) is not None:
            return _by_outcome(table, first, second, box)
    if (verdict := table.find("winner")) is None:
        return None
    for left, right in _SIDES:
        if (first := table.find(left)) is not None and (second := table.find(right)) is not None:
            return _by_side(table, first, second, verdict, box)
    return None


def read(table: Table, comparison: Comparison, box: BallotBox) -> None:
    voter_at = table.find(*(person + suffix for person in _PEOPLE for suffix in ("id", "")))
    count_at, valid_at = table.find("count", "weight"), table.find("valid")
    answers: defaultdict[str, list[str]] = defaultdict(list)
    skipped: Counter[str] = Counter()
    for row in table:
        if valid_at is not None and not cells.truth(row[valid_at]):
            skipped["marked as not valid"] += 1
            continue
        order, count = comparison(row), table.count(row, count_at)
        if order and order[0] == order[-1]:
            skipped["that compare an alternative with itself"] += 1
        elif order and count and voter_at is not None and not cells.no_name(row[voter_at]):
            if not 0 < count <= _MAX_REPEATS:
                raise ValueError(f"one voter cannot give an answer {count} times")
            answers[row[voter_at].strip()].append(order * count)
        else:
            box.add_pairs(order, count)
    for voter in list(answers):
        box.add_pairs("".join(answers.pop(voter)), voter=voter)
    table.source.notes += [f"Rows {why} are left out: {rows:,}." for why, rows in skipped.items()]


def _by_outcome(table: Table, winner_at: int, loser_at: int, box: BallotBox) -> Comparison:
    winner_id_at, loser_id_at = table.find("winnerid"), table.find("loserid")
    tie_at = table.find("tie", "draw")
    by_id: dict[str, str] = {}

    def code(row: list[str], name_at: int, id_at: int | None) -> str:
        """Where there are ids as well as names, they tell equal names apart."""
        if id_at is None or cells.no_name(id_ := row[id_at].strip()):
            return box.mention(row[name_at])
        if id_ not in by_id:
            by_id[id_] = box.declare(Alternative(id=clean(row[name_at]) or id_))
        return by_id[id_]

    def comparison(row: list[str]) -> str:
        if cells.no_name(row[winner_at]) and cells.no_name(row[loser_at]):
            return ""
        winner, loser = code(row, winner_at, winner_id_at), code(row, loser_at, loser_id_at)
        tied = tie_at is not None and not cells.no_name(row[tie_at]) and cells.truth(row[tie_at])
        return TIE.join(sorted((winner, loser))) if tied else winner + loser

    return comparison


def _by_side(
    table: Table, left_at: int, right_at: int, winner_at: int, box: BallotBox
) -> Comparison:
    sides = table.columns[left_at], table.columns[right_at]
    meanings = {key(sides[0]): "left", key(sides[1]): "right", "left": "left", "right": "right"}
    meanings |= dict.fromkeys(_TIES, "tie")
    meaning_of = lru_cache(maxsize=100_000)(lambda cell: meanings.get(key(cell)))
    spelling = lru_cache(maxsize=100_000)(folded)

    def comparison(row: list[str]) -> str:
        left, right = box.mention(row[left_at]), box.mention(row[right_at])
        cell = row[winner_at]
        names = {spelling(row[right_at]): "right", spelling(row[left_at]): "left"}
        named, meant = names.get(spelling(cell)), meaning_of(cell)
        if named and meant and named != meant:
            raise ValueError(f"the winner {quoted(cell)} is both a name and a verdict")
        match named or meant:
            case "left":
                return left + right
            case "right":
                return right + left
            case "tie":
                return TIE.join(sorted((left, right)))
        if cells.no_name(cell):
            return ""
        allowed = quoted(*sides, "tie", row[left_at], row[right_at])
        raise ValueError(f"the winner {quoted(cell)} is none of {allowed}")

    return comparison
