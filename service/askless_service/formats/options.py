"""What a file cannot say for itself."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["preflib", "blt", "abif", "jsonl", "csv", "xlsx"]
LeftOut = Literal["worse", "unknown"]
Values = Literal["ranks", "scores", "names"]
DecimalMark = Literal["point", "comma"]

# What an export may also say of the rest: they are worse, and their own order was never asked.
End = LeftOut | Literal["unasked"]

ENDS: dict[str, End] = {"worse": "worse", "unknown": "unknown", "unasked": "unasked"}


@dataclass(frozen=True)
class Options:
    """One field for each command-line flag of the same name."""

    unranked: LeftOut | None = None
    question: str | None = None
    values: Values | None = None
    ignore: tuple[str, ...] = ()
    file_format: Format | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None
    encoding: str = "utf-8-sig"
