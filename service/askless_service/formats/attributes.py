"""What a column says of the alternatives: numbers, categories or mere metadata."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from askless.v1.ballot_pb2 import Alternative
from askless.v1.poll_pb2 import Attribute
from askless_service.formats.errors import quoted
from askless_service.formats.names import folded
from askless_service.formats.source import Source
from askless_service.formats.tables import cells
from askless_service.formats.tables.table import key

# The fields of an Alternative that a column can go to.
KINDS = ("numbers", "categories", "metadata")

_METADATA_HEADING = re.compile(
    r"#|unnamed\d*|description|(note|comment|remark)s?|.*(url|link|image|photo|email)"
)
# A link, an address, a file name, a date, or prose.
_METADATA_TEXT = re.compile(
    r"\w+://|www\.|data:\w+/|\S+@\S+\.\w+$|.*\.(png|jpe?g|gif|svg|webp|pdf)$"
    r"|\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}\b|.{100}",
    re.IGNORECASE | re.DOTALL,
)
# Among this many alternatives, texts that never repeat are no categories.
_ENOUGH_TO_REPEAT = 10


class Cell(NamedTuple):
    alternative: Alternative
    line: int
    text: str


def fill_in(
    heading: str, column: list[Cell], kind: str | None, notation: cells.Notation, source: Source
) -> Attribute | None:
    """Put a column's values on their alternatives. Returns the attribute, if it is one."""
    column = [cell for cell in column if cells.is_number(cell.text) or not cells.no_name(cell.text)]
    kind = kind or _infer_kind(heading, [cell.text for cell in column])
    if kind == "numbers":
        return _fill_numbers(heading, column, notation, source)
    if kind == "categories":
        spellings: dict[str, str] = {}
        for alternative, _, text in column:
            alternative.categories[heading] = spellings.setdefault(folded(text), text)
        return Attribute(name=heading, categories=spellings.values()) if spellings else None
    if column:
        source.notes.append(f"{quoted(heading)} is kept as metadata, which no model reads.")
    for alternative, _, text in column:
        alternative.metadata[heading] = text
    return None


def fill_in_known(
    heading: str,
    column: list[Cell],
    known: Sequence[Attribute],
    notation: cells.Notation,
    source: Source,
) -> None:
    """As `fill_in`, with the kinds and the spellings of a poll's attributes."""
    alike = [one for one in known if key(one.name) == key(heading)]
    if not (attribute := min(alike, key=lambda one: one.name != heading, default=None)):
        fill_in(heading, column, "metadata", notation, source)
    elif not attribute.categories:
        fill_in(attribute.name, column, "numbers", notation, source)
    else:
        spellings = {folded(category): category for category in attribute.categories}
        for alternative, _, text in column:
            if text:
                exact = text in attribute.categories
                category = text if exact else spellings.get(folded(text), text)
                alternative.categories[attribute.name] = category


def _infer_kind(heading: str, texts: list[str]) -> str:
    if _METADATA_HEADING.fullmatch(key(heading)) or any(map(_METADATA_TEXT.match, texts)):
        return "metadata"
    numeric = [text for text in texts if cells.is_number(text)]
    words = [text for text in texts if not (cells.is_number(text) or cells.no_number(text))]
    codes = any(re.fullmatch(r"0\d+", text) for text in numeric)  # Postcodes and the like.
    if len(numeric) > len(words) and not codes:
        return "numbers"
    return "metadata" if len(set(texts)) == len(texts) >= _ENOUGH_TO_REPEAT else "categories"


def _fill_numbers(
    heading: str, column: list[Cell], notation: cells.Notation, source: Source
) -> Attribute | None:
    values = []
    for alternative, line, text in column:
        if cells.is_number(text) or not cells.no_number(text):
            try:
                values.append(cells.number(text, notation))
            except ValueError as error:
                cause = f"{quoted(heading)} of {quoted(alternative.id)} is in a column of numbers"
                raise source.error(f"{cause}, but {error}", line) from None
            alternative.numbers[heading] = values[-1]
    return Attribute(name=heading, min=min(values), max=max(values)) if values else None
