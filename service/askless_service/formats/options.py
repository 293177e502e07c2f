"""What a file cannot say for itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

from askless_service.formats.errors import quoted

Format = Literal["preflib", "blt", "abif", "jsonl", "json", "csv", "xlsx"]
LeftOut = Literal["worse", "unknown"]
Values = Literal["ranks", "ranks-from-0", "scores", "names", "positions"]
DecimalMark = Literal["point", "comma"]
Overvote = Literal["skip", "stop"]
Role = Literal[
    "voter",
    "count",
    "place",
    "rank",
    "shown",
    "best",
    "worst",
    "wins",
    "ties",
    "alternative",
    "task",
    "tag",
]

# What an export may also say of the rest: they are worse, and their own order was never asked.
End = LeftOut | Literal["unasked"]

ENDS: dict[str, End] = {"worse": "worse", "unknown": "unknown", "unasked": "unasked"}
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Options:
    """One field for each command-line flag of the same name. A role's field names its columns."""

    unranked: LeftOut | None = None
    question: str | None = None
    values: Values | None = None
    overvote: Overvote | None = None
    blank: tuple[str, ...] = ()
    header: int | None = None
    file_format: Format | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None
    encoding: str = "utf-8-sig"
    ignore: tuple[str, ...] = ()
    voter: tuple[str, ...] = ()
    count: tuple[str, ...] = ()
    place: tuple[str, ...] = ()
    rank: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    best: tuple[str, ...] = ()
    worst: tuple[str, ...] = ()
    wins: tuple[str, ...] = ()
    ties: tuple[str, ...] = ()
    alternative: tuple[str, ...] = ()
    task: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()

    @property
    def columns(self) -> dict[Role, tuple[str, ...]]:
        """The columns of each role that has any."""
        return {role: named for role in ROLES if (named := getattr(self, role))}

    def with_tags(self, names: Iterable[str]) -> Self:
        """These options, with a table's columns of these names as tags too."""
        return replace(self, tag=tuple(filter(None, dict.fromkeys([*self.tag, *sorted(names)]))))

    def with_columns(self, mapping: object) -> Self:
        """These options, and a mapping from roles to columns for the roles that they lack."""
        if not isinstance(mapping, Mapping):
            raise ValueError('the columns must be a mapping like {"best": "won", "worst": "lost"}')
        if unknown := [str(role) for role in mapping if role not in (*ROLES, "ignore")]:
            raise ValueError(f"{quoted(unknown[0])} is none of the roles {quoted(*ROLES)}")
        added: dict[str, Any] = {
            role: getattr(self, role) or as_texts(named) for role, named in mapping.items()
        }
        return replace(self, **added)


def as_texts(given: Any) -> tuple[str, ...]:
    """One heading or cell, or any number of them."""
    try:
        return (given,) if isinstance(given, str) else tuple(map(str, given))
    except TypeError:
        return (str(given),)
