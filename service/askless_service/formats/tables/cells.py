"""What one cell says."""

import json
import math
import re
from typing import Literal

from askless_service.formats.errors import quoted
from askless_service.formats.names import folded
from askless_service.formats.options import DecimalMark

# With "either", 1.234 is as doubtful as 1,234 always is.
Notation = DecimalMark | Literal["either"] | None

NO_OPINION = "no opinion"
_NO_VALUE = {"", "-", "–", "—", "-99", "n/a", "#n/a", "undervote", "skipped", NO_OPINION}
# The lengths at which a cell may be one of those words, typed another way.
_LONG_WORDS = range(7, 13)
_NO_NUMBER = {"na", "nan", "null", "none", "\\n", ".", "unranked", "not ranked"}
_ORDINAL_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINALS = {word: place for place, word in enumerate(_ORDINAL_WORDS.split(), 1)}
_ORDINAL = rf"(?:(\d{{1,6}})(?:st|nd|rd|th)|({'|'.join(_ORDINALS)}))"
_PLACE_NOUN = "(?:choice|place|preference|pref|ranking|rank|priority)"
_PLACE = re.compile(
    rf"{_ORDINAL}(?:[ _]*{_PLACE_NOUN})?(?: \(.*\))?|(?:{_PLACE_NOUN}[ _.]*#?|#) ?(\d{{1,6}})"
)
_PLACE_IN_TEXT = re.compile(
    rf"(?<![^\W_])(?:{_ORDINAL}[ _-]*{_PLACE_NOUN}|{_PLACE_NOUN}[ _.]*#? ?(\d{{1,3}})(?: of \d+)?)"
    r"(?![^\W_])",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"(\d{1,6})\s*[-–—=:.)(]\s*([^\W\d]{2}.*?)\)?", re.DOTALL)
_POINT = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?(e[-+]?\d+)?")
_COMMA = re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[-+]?\d+)?")
_DECORATION = re.compile(r"^'|\s*[$€£¥₹%]\s*|(?<=\d)[\s'’](?=\d{3}(?!\d))")
_SUMMARY = re.compile(r"\s*((grand |sub)?totals?|sum|average|mean|median)\s*:?\s*", re.IGNORECASE)


def no_name(cell: str) -> bool:
    word = cell.strip().lower()
    return word in _NO_VALUE or (len(word) in _LONG_WORDS and folded(word) in _NO_VALUE)


def no_number(cell: str) -> bool:
    return no_name(cell) or cell.strip().lower() in _NO_NUMBER


def place(cell: str) -> int | None:
    """The place that `4th`, `First choice` or `Rank 2` names. A bare number names none."""
    found = _PLACE.fullmatch(cell.strip().lower())
    return None if not found else _ORDINALS.get(found[2]) or int(found[1] or found[3])


def place_within(heading: str) -> tuple[int, str] | None:
    """The place that `Chair Choice 2` or `Who is your second choice?` names, and what is left."""
    if (whole := place(heading)) is not None:
        return whole, ""
    if not (found := _PLACE_IN_TEXT.search(heading)):
        return None
    number = _ORDINALS.get((found[2] or "").lower()) or int(found[1] or found[3])
    # New York City numbers each column of a contest apart: `Mayor Choice 2 of 5 (226916)`.
    rest = re.sub(r"\(\d+\)\s*$", "", f"{heading[: found.start()]} {heading[found.end() :]}")
    return number, " ".join(rest.replace("[ ]", "").split()).strip(" _-:.")


def labelled(cell: str) -> tuple[int, str] | None:
    """The number and the words of `1 (favourite)` or `5 = worst`."""
    found = _LABELLED.fullmatch(cell.strip())
    return (int(found[1]), found[2]) if found else None


def figure(cell: str) -> float | None:
    """The rank or score that a cell seems to hold, for telling what a column is."""
    if (whole := place(cell)) is not None:
        return whole
    return found[0] if (found := labelled(cell)) else next(iter(_readings(cell).values()), None)


def as_cell(value: object, decimal: DecimalMark | None) -> str:
    """The text that a file would hold for a value of a workbook, a JSON record or a frame."""
    if isinstance(value, float):
        text = "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
        return text.replace(".", ",") if decimal == "comma" else text
    if isinstance(value, list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def is_number(cell: str) -> bool:
    return bool(_readings(cell))


def number(cell: str, notation: Notation) -> float:
    readings = _readings(cell)
    if notation in ("point", "comma"):
        readings = {mark: value for mark, value in readings.items() if mark == notation}
    if not readings:
        raise ValueError(f"{quoted(cell)} is not a number")
    if len(set(readings.values())) > 1 and (notation == "either" or "," in cell):
        raise ValueError(
            f"{quoted(cell)} is {readings['point']:g} with --decimal point "
            f"and {readings['comma']:g} with --decimal comma. Add one of them"
        )
    return next(iter(readings.values()))


def whole_number(cell: str, notation: Notation) -> int:
    if cell.isdecimal():
        return int(cell)
    if not (value := number(cell, notation)).is_integer():
        raise ValueError(f"{quoted(cell)} is not a whole number")
    return int(value)


def truth(cell: str) -> bool:
    word = cell.strip().lower()
    if word not in ("true", "t", "yes", "y", "1", "false", "f", "no", "n", "0"):
        raise ValueError(f"{quoted(cell)} is neither true nor false")
    return word[0] in "ty1"


def is_summary(row: list[str]) -> bool:
    """Whether a row is a word like `Total` and then nothing but numbers."""
    if not _SUMMARY.fullmatch(row[0]):
        return False
    return {is_number(cell) for cell in row[1:] if cell.strip()} == {True}


def guarded(text: str) -> str:
    """Text behind an apostrophe, where a spreadsheet would run it or a reader would alter it."""
    formula = text.startswith(tuple("=+-@＝＋－＠"))
    altered = text != unguarded(text) or _SUMMARY.fullmatch(text)
    return "'" + text if formula or altered else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") else cell.strip()


def _readings(cell: str) -> dict[DecimalMark, float]:
    """A cell's value under each decimal mark with which it is a number."""
    text = _DECORATION.sub("", cell.strip().lower()).replace("−", "-")
    text = re.sub(r"^\((.*)\)$", r"-\1", text)
    readings: dict[DecimalMark, float] = {}
    if re.match(r"[-+]?[.,]?\d", text):
        if _POINT.fullmatch(text):
            readings["point"] = float(text.replace(",", ""))
        if _COMMA.fullmatch(text):
            readings["comma"] = float(text.replace(".", "").replace(",", "."))
    return {mark: value for mark, value in readings.items() if math.isfinite(value)}
