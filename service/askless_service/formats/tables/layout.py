"""The role of each column of a table. Flags name roles, presets find them, and readers use them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Literal

from askless_service.app.ballots.tags import checked_tags
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.runtime.limits import TAG_NAMES, TAG_VALUES
from askless_service.formats.errors import quoted
from askless_service.formats.file_ballots import Tags
from askless_service.formats.names import clean
from askless_service.formats.options import Role
from askless_service.formats.tables import cells
from askless_service.formats.tables.table import Table

# Besides those that a user can name, presets know of columns that say:
#   mark       whether one alternative was given one place
#   id         which of two alternatives with one name is meant
#   valid      whether a row counts; `status` says the same in the words of Qualtrics
#   answer     what kind of answer a row of an export holds, with its `ranks`, its `ballot`,
#              the number of its `question`, and which of those shown are `withdrawn`
#   unranked, elicited, fallible, amends, unfinished, sequence   what those fields of the ballot are
AnyRole = (
    Role
    | Literal[
        "mark",
        "id",
        "valid",
        "status",
        "ballot",
        "answer",
        "ranks",
        "unranked",
        "elicited",
        "fallible",
        "amends",
        "unfinished",
        "sequence",
        "question",
        "withdrawn",
    ]
)

_ONE_COLUMN = ("voter", "count", "best", "worst", "ties", "alternative", "task")
# A longer run of columns is told by its ends.
_LISTED = 6


@dataclass
class Layout:
    roles: dict[AnyRole, list[int]] = field(default_factory=dict)
    """The positions of each role's columns. Those of `place` are in order, best first."""
    labels: dict[int, str] = field(default_factory=dict)
    """What a column stands for, where that is not its heading: an alternative, or a tag's name."""
    places: dict[int, int] = field(default_factory=dict)
    """The place that each `mark` column gives."""
    title: str = ""
    """The question that was asked."""
    code: str = ""
    """What Qualtrics calls that question."""

    def __getitem__(self, role: AnyRole) -> list[int]:
        return self.roles.get(role, [])

    def one(self, role: AnyRole) -> int | None:
        return next(iter(self[role]), None)

    def has(self, *roles: AnyRole) -> bool:
        return any(self[role] for role in roles)

    def give(self, table: Table, role: AnyRole, positions: Iterable[int | None]) -> None:
        """Give a role to columns that have none, unless it has columns already."""
        if not self[role] and (found := [at for at in positions if at is not None]):
            self.roles[role] = found
            for at in found:
                table.columns.pop(at, None)

    def label(self, table: Table, at: int) -> str:
        return self.labels.get(at, table.headings[at]) or f"Column {at + 1}"


def named_layout(table: Table) -> Layout:
    """The roles that the user has named."""
    layout, named = Layout(), table.source.options.columns
    # A column like `tag [age]` is the tag of that name already.
    tags = tuple(name for name in named.pop("tag", ()) if f"tag [{name}]" not in table.headings)
    if tags:
        named["tag"] = tags
    # A pattern takes only what no other role names outright.
    for role in sorted(named, key=lambda role: "*" in "".join(named[role])):
        layout.roles[role] = table.claim(named[role], f"for --{role}")
        if role in _ONE_COLUMN and len(layout[role]) > 1:
            raise ValueError(f"--{role} takes one column, not {listed(table, layout[role])}")
    return layout


def listed(table: Table, positions: Iterable[int]) -> str:
    return quoted(*map(table.name, positions))


def described(table: Table, layout: Layout, kind: str) -> str:
    """What the table was read as, and what became of each column."""
    roles = {role: [*map(table.name, found)] for role, found in layout.roles.items()}
    if layout.title and layout.has("rank", "mark"):
        role: AnyRole = "rank" if layout.has("rank") else "mark"
        roles[role] = list(dict.fromkeys(layout.label(table, at) for at in layout[role]))
        kind += f", for {quoted(layout.title)}" * (layout.title != "rank")
    unused = [table.name(at) for at in table.columns if table.headings[at] or table.sampled(at)]
    origin = f", from a {table.header.tool}" if table.header.tool else ""
    if table.header.start:
        origin += f", below the header on line {table.header_line}"
    return how_read(kind + origin, roles, unused)


def how_read(kind: str, roles: dict[AnyRole, list[str]], unused: list[str]) -> str:
    parts = [
        f"{role} {quoted(*names)}"
        if len(names) <= _LISTED
        else f"{role} {quoted(names[0])} to {quoted(names[-1])} ({len(names)} in all)"
        for role, names in roles.items()
    ]
    return f"as {kind}: " + "; ".join(parts + [f"not used {quoted(*unused)}"] * bool(unused))


def tags_reader(table: Table, layout: Layout) -> Callable[[list[str]], Tags]:
    """From a row to its tags. An empty cell gives none."""
    names = {layout.label(table, at): at for at in layout["tag"]}
    if not names:
        return lambda _: ()
    if len(names) < len(layout["tag"]) or len(names) > TAG_NAMES:
        raise ValueError(f"tags need names of their own, and there may be up to {TAG_NAMES}")

    def tag(name: str, seen: set[str], cell: str) -> tuple[str, str] | None:
        if not (value := cell[1:] if cell.startswith("'") else clean(cell)):
            return None
        try:
            checked_tags({name: value})
        except InvalidError as error:
            raise ValueError(str(error)) from None
        seen.add(value)
        if len(seen) > TAG_VALUES:
            raise ValueError(f"the tag {quoted(name)} is past the limit of {TAG_VALUES:,} values")
        return name, value

    columns = [(at, cache(partial(tag, name, set()))) for name, at in sorted(names.items())]
    return lambda row: tuple([found for at, read in columns if (found := read(row[at]))])


def counted_rows(table: Table, layout: Layout) -> Iterable[list[str]]:
    """The rows, without those that the table itself says are no votes."""
    valid_at, status_at = layout.one("valid"), layout.one("status")
    if valid_at is None and status_at is None:
        yield from table
        return
    left_out = {"Rows marked as not valid": 0, "Previews, tests and spam": 0}
    for row in table:
        if valid_at is not None and not cells.truth(row[valid_at]):
            left_out["Rows marked as not valid"] += 1
        elif status_at is not None and _is_trial(row[status_at]):
            left_out["Previews, tests and spam"] += 1
        else:
            yield row
    table.source.notes += [f"{what} are left out: {n:,}." for what, n in left_out.items() if n]


def _is_trial(status: str) -> bool:
    """Qualtrics writes words, or a sum in which 1 is a preview, 2 a test and 8 spam."""
    if (number := cells.figure(status)) is not None:
        return bool(int(number) & (1 | 2 | 8))
    return any(word in status.lower() for word in ("preview", "test", "spam"))
